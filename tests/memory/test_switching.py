"""A conversation moves between GLM and other vendors, and each gets only its own reasoning."""

import copy
import itertools
import json

import litellm
import pytest

from litellm_glm import clean_history
from litellm_glm.testing import DROP, Call, Refusal, Turn
from tests.memory.routes import Chat, Messages, Responses, both_ways, every_api
from tests.memory.turns import fresh_turn, replayed, whole
from tests.support.doors import deployment, sdk_target
from tests.support.peers import signature_of
from tests.support.samples import MESSAGES, TOOLS

THEIRS = Turn("My turn.", reasoning="Their own thought.", calls=[Call("run_tests")])
by_choice_or_fallback = pytest.mark.parametrize("fallback", [False, True], ids=["chosen", "fallback"])


def sent(server):
    """The last request that had a body: a starting proxy also asks for the list of models."""
    return json.dumps([body for body in server.bodies if body][-1], ensure_ascii=False)


@every_api
@both_ways
@by_choice_or_fallback
def test_glms_reasoning_stays_behind(gateway, host, peer, api, stream, fallback):
    host.script(fresh_turn(), Turn("Read it.", reasoning="A private thought, to close."), Refusal(1305))
    talk = api(gateway, stream=stream).ask("glm").ask("glm")
    assert json.dumps(talk.history).count("A private thought") >= 2

    talk.ask(f"glm-then-{peer.provider}" if fallback else peer.provider)

    assert peer.refusals == []
    assert "A private thought" not in sent(peer)
    assert "北京.txt" in sent(peer).replace("\\\\u5317\\\\u4eac", "北京") and "Read it." in sent(peer)


@every_api
@both_ways
@by_choice_or_fallback
def test_signed_thinking_is_not_passed_off_as_glms(gateway, host, peer, api, stream, fallback):
    host.script(turn := fresh_turn(), Turn("Done."))
    peer.script(THEIRS, 500)
    talk = api(gateway, stream=stream).ask("glm").ask(peer.provider)

    talk.ask(f"{peer.provider}-then-glm" if fallback else "glm")

    assert replayed(host) == [whole(turn), ("", "My turn.", ["{}"])]
    assert "Their own thought" not in sent(host)


@both_ways
@pytest.mark.parametrize(
    "api, peer",  # OpenAI's chat API has no reasoning to give back
    [(Chat, "anthropic"), *itertools.product([Messages, Responses], ["openai", "anthropic"])],
    indirect=["peer"],
)
def test_signed_thinking_goes_back_to_its_signer(gateway, host, peer, api, stream):
    host.script(fresh_turn())
    peer.script(THEIRS, Turn("Done."))
    api(gateway, stream=stream).ask(peer.provider).ask("glm").ask(peer.provider)

    assert signature_of(THEIRS.reasoning) in sent(peer)
    assert "A private thought" not in sent(peer)


def test_reasoning_items_are_known_without_their_ids(gateway, host, peer):
    host.script(fresh_turn())
    talk = Responses(gateway).ask("glm")
    talk.history = [{name: value for name, value in item.items() if name != "id"} for item in talk.history]
    talk.ask(peer.provider)

    assert "A private thought" not in sent(peer)


def test_reasoning_from_before_a_fallback_stays_behind(gateway, host, peer):
    host.script(Turn(reasoning=fresh_turn().reasoning, ending=DROP))
    talk = Chat(gateway, stream=True).ask(f"glm-then-{peer.provider}")
    assert "A private thought" in talk.history[1]["reasoning_content"]

    talk.ask(peer.provider)
    assert "A private thought" not in sent(peer)


@every_api
def test_after_a_fallback_to_glm_only_the_delivered_reasoning_is_replayed(gateway, host, api):
    failed = Turn(reasoning=fresh_turn().reasoning, ending=DROP)
    host.script(failed, failed, turn := fresh_turn(), Turn("Done."))
    talk = api(gateway, stream=True).ask("glm", fallbacks=["glm-then-openai"])
    assert failed.reasoning.split()[3] in json.dumps(talk.history)

    talk.ask("glm")
    assert replayed(host) == [whole(turn)]


@pytest.fixture
def history(host):
    """GLM's tool turn and its answer, as the objects that the SDK gave."""
    host.script(fresh_turn(), Turn("Read it.", reasoning="A private thought, to close."), Turn("Done."))
    first = litellm.completion(**sdk_target(host), messages=MESSAGES, tools=TOOLS).choices[0].message
    history = [*MESSAGES, first, {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "ok"}]
    second = litellm.completion(**sdk_target(host), messages=history, tools=TOOLS).choices[0].message
    return [*history, second, {"role": "user", "content": "Go on."}]


@pytest.mark.parametrize("clean", [list, clean_history], ids=["as it is", "cleaned by the caller"])
def test_a_sync_call_is_cleaned_too(history, peer, clean):
    before = copy.deepcopy(history)
    answer = litellm.completion(**peer.target(), messages=clean(history), tools=TOOLS)

    assert answer.choices[0].message.content == f"from {peer.provider}"
    assert "A private thought" not in sent(peer)
    assert history == before


def test_the_async_sdk_sends_what_the_cleaner_gives(history, peer, run):
    before = copy.deepcopy(history)
    run(litellm.acompletion(**peer.target(), messages=history, tools=TOOLS))
    litellm.completion(**peer.target(), messages=clean_history(history), tools=TOOLS)

    assert peer.bodies[0] == peer.bodies[1]
    assert history == before


def test_sync_responses_gives_each_vendor_only_its_own_reasoning(host, running_peers):
    gpt = running_peers["openai"]
    models = [deployment(host, name="glm"), gpt.deployment("gpt")]
    router = litellm.Router(models, num_retries=0, disable_cooldowns=True)
    host.script(Turn("Mine.", reasoning="A private thought."))
    gpt.script(Turn("Theirs.", reasoning="Their own thought."))
    items = [MESSAGES[1]]
    try:
        for model in ("glm", "gpt", "glm"):
            output = router.responses(model=model, input=items).output
            items = [*items, *(item.model_dump(exclude_none=True) for item in output), MESSAGES[1]]
        assert "A private thought" not in sent(gpt) and "Mine." in sent(gpt)
        assert "Their own thought" not in sent(host) and "Theirs." in sent(host)
    finally:
        router.discard()
        gpt.reset()


@pytest.mark.parametrize("way", ["position", "alias", "provider", "fallback", "zai"])
def test_glm_keeps_its_reasoning_however_it_is_named(history, host, running_peers, run, monkeypatch, way):
    target, names = sdk_target(host), ()
    if way == "position":
        names = (target.pop("model"),)
    elif way == "alias":
        monkeypatch.setattr(litellm, "model_alias_map", {"openai/house": target["model"]})
        target["model"] = "openai/house"
    elif way == "provider":
        target |= {"model": "glm-5.2", "custom_llm_provider": "glm"}
    elif way == "fallback":
        target = running_peers["openai"].target() | {"fallbacks": [target]}
        target |= {"api_base": running_peers["openai"].origin + "/nowhere", "max_retries": 0}
    else:
        target["model"] = "zai/glm-5.2"
    run(litellm.acompletion(*names, **target, messages=history, tools=TOOLS))
    running_peers["openai"].reset()

    assert (host.request_count, replayed(host)[1]) == (3, ("A private thought, to close.", "Read it.", []))
