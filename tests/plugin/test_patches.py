"""Each patch has its effect. Without it the effect is gone, requests are still served, and one warning says so."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace

import httpx
import litellm
import litellm.google_genai
import pytest

from litellm_glm.plugin.patches import (
    costs,
    deployments,
    gemini,
    install,
    messages,
    opening,
    patch,
    payload,
    responses,
    retries,
    stops,
    sync_calls,
    takeover,
)
from litellm_glm.plugin.patches.patch import Patch, Reliance, overwrite
from litellm_glm.testing import Call, Refusal, Turn
from tests.plugin.routes import BROKEN, COST, SOUND, Gateway
from tests.support.doors import deployment, sdk_target
from tests.support.processes import MASTER_KEY, proxy_process
from tests.support.samples import MESSAGES, TOOLS

WARNING = "has changed its internals"


def keeps_a_fifth_stop(gateway):
    return gateway.ask("chat", Turn("one E two"), stream=False, stop=list("ABCDE")).text == "one "


def raises_where_the_call_is_made(gateway):
    async def ask():
        try:
            stream = await litellm.acompletion(**sdk_target(gateway.host), messages=MESSAGES, stream=True)
        except litellm.RateLimitError:
            return True
        with pytest.raises(Exception, match="code 1302"):
            await anext(stream)
        return False

    gateway.host.script(Refusal(1302))
    return gateway.run(ask())


def shows_headers(gateway):
    chunk, *_ = litellm.completion(**sdk_target(gateway.host), messages=MESSAGES, stream=True)
    return "llm_provider-content-type" in chunk._hidden_params.get("additional_headers", {})


def forbids_parallel_calls(gateway):
    turn = Turn(calls=[Call("run_tests"), Call("read_file", {"path": "a"})])
    choice = {"type": "auto", "disable_parallel_tool_use": True}
    return len(gateway.ask("messages", turn, stream=False, tool_choice=choice).calls) == 1


def gives_a_summary(gateway):
    gateway.host.script(SOUND)
    return hasattr(litellm.responses(**sdk_target(gateway.host), input="Hello").output[0], "summary")


def reads_thinking_config(gateway):
    contents, config = [{"role": "user", "parts": [{"text": "Go."}]}], {"thinkingConfig": {"thinkingBudget": 0}}
    target = sdk_target(gateway.host)
    gateway.run(litellm.google_genai.agenerate_content(**target, contents=contents, config=config))
    return gateway.host.bodies[-1].get("thinking") == {"type": "disabled"}


def bills_a_wasted_ask(gateway):
    gateway.host.script(BROKEN, SOUND)
    response = litellm.completion(**sdk_target(gateway.host), messages=MESSAGES, tools=TOOLS)
    return response._hidden_params["response_cost"] == pytest.approx(2 * COST)


def logs_the_report(gateway):
    gateway.host.script(SOUND)
    heard = SimpleQueue()

    def note(kwargs, *_):
        heard.put(kwargs["standard_logging_object"]["metadata"])

    litellm.completion(**sdk_target(gateway.host), messages=MESSAGES, tools=TOOLS, success_callback=[note])
    return "glm_report" in heard.get(timeout=30)


def leaves_a_spent_quota_alone(gateway):
    gateway.host.reset()
    gateway.host.script(Refusal(1308))
    with pytest.raises(litellm.RateLimitError):
        litellm.completion(**sdk_target(gateway.host), messages=MESSAGES, num_retries=1)
    return gateway.host.request_count == 1


def cleans_a_sync_fallback(gateway):
    gateway.host.script(Turn("Hi.", reasoning="A private thought."), Refusal(1302))
    message = gateway.server.completion("alone", MESSAGES).choices[0].message
    with suppress(litellm.BadRequestError, litellm.RateLimitError):  # the peer refuses reasoning in a history
        return bool(gateway.server.completion("then-gpt", [*MESSAGES, message, MESSAGES[1]]))
    return False


def refuses_misplaced_settings(gateway):
    misplaced, misspelt = deployment(gateway.host, name="a"), deployment(gateway.host, settings={"x": 1}, name="b")
    misplaced["glm"] = misplaced.pop("model_info")["glm"]
    router, refused = litellm.Router([misplaced, misspelt], num_retries=0), []
    for name in "ab":
        try:
            router.completion(name, MESSAGES)
        except litellm.BadRequestError:
            refused.append(name)
    router.discard()
    return refused == ["a", "b"]


def takes_over(route):
    def probe(gateway):
        failure = Turn(reasoning="Hm.", ending=Refusal(1302))
        with suppress(AssertionError):  # the stream is not one well-formed response
            return gateway.ask(route, failure, stream=True, model="then-gpt").text == "from openai"
        return False

    return probe


EFFECTS = {
    "deployments": (deployments.CHECK, refuses_misplaced_settings),
    "stops": (stops.ALL_STOPS, keeps_a_fifth_stop),
    "opening": (opening.EARLY_OPENING, raises_where_the_call_is_made),
    "adoption": (opening.ADOPTION, shows_headers),
    "messages": (messages.BRIDGE, forbids_parallel_calls),
    "responses": (responses.BRIDGE, gives_a_summary),
    "gemini": (gemini.BRIDGE, reads_thinking_config),
    "costs": (costs.CALCULATOR, bills_a_wasted_ask),
    "payload": (payload.REPORT, logs_the_report),
    "retries": (retries.NO_RETRY, leaves_a_spent_quota_alone),
    "sync calls": (sync_calls.SIFTING, cleans_a_sync_fallback),
    "messages takeover": (takeover.ON_MESSAGES, takes_over("messages")),
    "responses takeover": (takeover.ON_RESPONSES, takes_over("responses")),
}


def test_every_patch_has_a_case():
    assert (len(install.EVERYWHERE), len(install.IN_PROXY)) == (len(EFFECTS), 3)


@pytest.mark.parametrize("name", EFFECTS)
def test_a_patch_has_its_effect_and_is_missed_without_it(name, router, host, peers, run, caplog, monkeypatch):
    (each, has_effect), gateway = EFFECTS[name], Gateway("router", host, run, router)
    monkeypatch.setattr(patch, "PATIENCE", 0.2)
    monkeypatch.setattr(each, "warned", False)

    def warnings():
        run(asyncio.sleep(0.3))
        return [record.message for record in caplog.records if WARNING in record.message]

    assert has_effect(gateway)
    assert warnings() == []

    each.remove()
    try:
        assert not has_effect(gateway) and not has_effect(gateway)
        (warning,) = warnings()
        assert each.loss in warning
    finally:
        each.install()


WITHOUT_THE_PROXYS_PATCHES = """
import litellm_glm
from litellm_glm.plugin.patches import install, patch
handler, patch.PATIENCE = litellm_glm.handler, 0
for each in install.IN_PROXY:
    each.remove()
"""


def test_the_proxys_patches_are_missed_and_no_key_goes_astray(host, tmp_path):
    """Here the default address is the simulated host, so a check that ignored `host` would arrive there."""
    (tmp_path / "without.py").write_text(WITHOUT_THE_PROXYS_PATCHES)
    elsewhere = deployment(host, settings={"host": "openrouter"}, name="elsewhere", api_key="another-companys-key")
    del elsewhere["litellm_params"]["api_base"]
    entry = {"custom_provider_map": [{"provider": "glm", "custom_handler": "without.handler"}]}
    config = {"model_list": [deployment(host), elsewhere], "litellm_settings": entry}
    config["router_settings"] = {"num_retries": 0}
    env = {"GLM_API_BASE": host.url, "PYTHONPATH": str(Path(__file__).parents[2])}
    with (
        proxy_process(config, tmp_path, env) as proxy,
        httpx.Client(base_url=proxy.url, headers={"authorization": f"Bearer {MASTER_KEY}"}, timeout=60) as client,
    ):
        health = client.get("/health?model=elsewhere")
        assert "left out model_info.glm" in health.text and host.request_count == 0

        request = {"model": "glm-5.2", "messages": MESSAGES[1:], "max_tokens": 9}
        host.script(Turn("Hi"), Refusal(1308))
        assert client.post("/v1/messages", json=request).status_code == 200
        refusal = client.post("/v1/messages", json=request)
        assert (refusal.status_code, refusal.headers.get("retry-after")) == (429, None)

        client.get("/health/liveliness")  # by then the proxy's loop has come round
        assert [proxy.log.read_text().count(each.loss) for each in install.IN_PROXY] == [1, 1, 1]


def target(first, second=None, *, third=None):
    return first, second, third


@pytest.fixture
def make_patch():
    made = []

    def make(place="target", **fields):
        around = lambda call: call.proceed(second="patched")  # noqa: E731
        defaults = {"needs": ("second",), "applies": lambda call: call["first"] == "glm", "around": around}
        made.append(Patch(f"{__name__}:{place}", loss="something is lost", **defaults | fields))
        made[-1].install()

    yield make
    for each in made:
        each.remove()


def test_arguments_are_found_however_they_are_passed(make_patch):
    make_patch()

    assert target("glm", 2) == target(first="glm") == target("glm", second=2) == ("glm", "patched", None)
    assert target("zai", 2, third=3) == ("zai", 2, 3)


def test_a_function_with_two_paths_is_wrapped_once():
    crossings = []
    twice = Patch(
        *[f"{__name__}:target"] * 2,
        needs=(),
        applies=lambda call: True,
        around=lambda call: crossings.append(call.proceed()),
        loss="something is lost",
    )
    twice.install()
    try:
        target("glm", 2)
    finally:
        twice.remove()

    assert crossings == [("glm", 2, None)]


@pytest.mark.parametrize(
    "change",
    [{"place": "gone"}, {"needs": ("renamed",)}, {"applies": lambda call: call["first"].renamed}],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_internal_costs_one_warning_and_no_call(make_patch, caplog, change):
    make_patch(**change)

    assert [target("zai", 2), target("zai", 2)] == [("zai", 2, None)] * 2
    assert caplog.text.count("something is lost") == 1


def test_writing_a_private_name_that_is_gone_is_noticed(caplog):
    with caplog.at_level(logging.WARNING), Reliance("something is lost").guard():
        overwrite(SimpleNamespace(), "_renamed", 1)

    assert "something is lost" in caplog.text
