"""What the Router does after a failure of GLM, on every API."""

import litellm
import pytest

import litellm_glm
from litellm_glm.testing import DROP, Call, Events, Refusal, Turn
from tests.plugin.routes import BROKEN, SOUND, both_ways, every_route, through
from tests.support.doors import deployment, sdk_target
from tests.support.processes import free_port
from tests.support.samples import MESSAGES

routed = through("proxy", "router")
LONG_TEXT = "word " * 200


def after_reasoning(code):
    return Turn(reasoning="Let me think.", ending=Refusal(code))


@routed
@every_route
@both_ways
@pytest.mark.parametrize(
    ("failure", "text"),
    [
        (Refusal(1302), "It builds."),
        (Refusal(1261), "from openai"),
        (Refusal(1301), "from anthropic"),
        (after_reasoning(1302), "It builds."),
        (after_reasoning(1301), "from anthropic"),
    ],
)
def test_each_kind_of_failure_takes_its_own_fallback(gateway, route, stream, failure, text):
    answer = gateway.ask(route, failure, SOUND, stream=stream, model="by-kind")

    assert (answer.error, answer.text, answer.finish) == (None, text, "stop")


@routed
@every_route
@pytest.mark.parametrize("group", ["then-gpt", "then-claude"])
def test_a_fallback_after_reasoning_continues_the_same_response(gateway, peers, route, group):
    # On Responses, Claude's own reasoning comes in the layout of LiteLLM's bridge, which strict clients reject.
    reasoning = "" if (route, group) == ("responses", "then-claude") else "My own."
    for peer in peers:
        peer.script(Turn(reasoning=reasoning, calls=[Call("read_file", {"path": "a"}, id="call_theirs")]))

    answer = gateway.ask(route, BROKEN, stream=True, model=group)

    assert (answer.calls, answer.finish) == ([("call_theirs", "read_file", {"path": "a"})], "tool_calls")
    assert answer.reasoning[0].startswith("Write it.")
    assert answer.tokens == (30, 0, 10), "usage describes the answer delivered"


@routed
@every_route
def test_a_fallback_that_fails_too_ends_in_an_error(gateway, route):
    answer = gateway.ask(route, after_reasoning(1302), stream=True, model="then-glm")

    assert "code 1302" in answer.error
    assert answer.finish is None


@routed
@every_route
@pytest.mark.parametrize("ending", [DROP, Refusal(1302), Refusal(1261), Refusal(1301)], ids=str)
def test_two_answers_are_never_joined(gateway, host, peers, route, ending):
    answer = gateway.ask(route, Turn(LONG_TEXT, reasoning="Hm.", ending=ending), SOUND, stream=True, model="by-kind")

    assert (answer.text, answer.finish) == (LONG_TEXT, None)
    assert answer.error
    assert [server.request_count for server in (host, *peers)] == [1, 0, 0]


@routed
@pytest.mark.parametrize("route", ["messages", "responses"])
def test_no_fallback_follows_a_previewed_call(gateway, peers, route):
    answer = gateway.ask(route, BROKEN, stream=True, model="previews")

    assert "MalformedToolArguments" in answer.error
    assert (answer.finish, peers[0].request_count) == (None, 0)


def test_a_fallbacks_frames_may_arrive_in_pieces(gateway, peers):
    _, claude = peers
    _, lay_out = claude.routes["/v1/messages"]
    whole = b"".join(lay_out(Turn("北京", reasoning="Mine."), {"model": "claude", "stream": True}).events)
    claude.script(Events([whole[at : at + 7] for at in range(0, len(whole), 7)]))

    answer = gateway.ask("messages", after_reasoning(1302), stream=True, model="then-claude")

    assert (answer.reasoning, answer.text) == (["Let me think.", "Mine."], "北京")


@pytest.mark.parametrize(("code", "text"), [(1302, "It builds."), (1301, "from anthropic")])
def test_a_sync_stream_falls_back_after_reasoning(router, host, peers, code, text):
    host.script(after_reasoning(code), SOUND)

    stream = router.completion(model="by-kind", messages=MESSAGES, stream=True)

    assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == text
    assert code == 1302 or litellm_glm.report(stream) is None, "another provider answered"


def test_the_sdks_own_fallbacks_cover_an_async_stream(host, peers, run):
    host.script(Refusal(1302))

    async def text():
        backup = peers[0].target()
        stream = await litellm.acompletion(**sdk_target(host), messages=MESSAGES, stream=True, fallbacks=[backup])
        return "".join([chunk.choices[0].delta.content or "" async for chunk in stream])

    assert run(text()) == "from openai"


@pytest.fixture
def make_router():
    made = []
    yield lambda models, **settings: made.append(litellm.Router(models, **settings)) or made[-1]
    for router in made:
        router.discard()


@pytest.mark.parametrize(
    ("code", "requests"),
    [(1302, 2), (1308, 1), (1234, 2), (1120, 2), (1000, 1), (1113, 1), (1210, 1), (1311, 1), (1301, 1)],
)
def test_only_what_may_pass_is_retried(make_router, host, run, code, requests):
    host.script(Refusal(code, headers={"retry-after": "0"}))
    router = make_router([deployment(host, name="glm")], num_retries=1, disable_cooldowns=True)

    with pytest.raises(Exception, match=f"code {code}"):
        run(router.acompletion(model="glm", messages=MESSAGES))
    assert host.request_count == requests


@pytest.mark.parametrize("failure", [1113, 1308, 1000, "unreachable"])
def test_a_deployment_that_cannot_serve_is_cooled_down(make_router, host, peers, run, failure):
    bad = deployment(host, name="group", order=1)
    if failure == "unreachable":
        bad["litellm_params"]["api_base"] = f"http://127.0.0.1:{free_port()}/v1"
    else:
        host.script(Refusal(failure))
    bad["model_info"]["id"] = "bad"
    router = make_router([bad, peers[0].deployment("group", order=2)], num_retries=0, allowed_fails=0)

    async def served_by():
        response = await router.acompletion(model="group", messages=MESSAGES)
        return response.choices[0].message.content, response._hidden_params["additional_headers"]

    assert run(served_by())[1]["x-litellm-attempted-fallbacks"] == 1
    text, headers = run(served_by())
    assert (text, headers["x-litellm-attempted-fallbacks"]) == ("from openai", 0)
