"""A host's refusal as our error, and ours as LiteLLM's exception."""

import copy
import os
import pickle
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import litellm
import pytest

import litellm_glm
from litellm_glm.catalog.refusals import CODES, Failure
from litellm_glm.core.reply.refusal import error_in, error_in_body, read_refusal
from litellm_glm.testing import Body, Refusal, Turn
from tests.support.doors import SDK, sdk_target
from tests.support.processes import free_port
from tests.support.samples import KEY, MESSAGES

TYPES = {
    litellm.AuthenticationError: "1000 1001 1002 1003 1004 1005",
    litellm.PaymentRequiredError: "1113 1309 1314",
    litellm.PermissionDeniedError: "1110 1111 1112 1121 1220 1311 1313 1315",
    litellm.InternalServerError: "500 1100 1200 1230 1231 1234",
    litellm.ServiceUnavailableError: "1120",
    litellm.BadRequestError: "1210 1211 1212 1213 1214 1215 1221 1222",
    litellm.ContextWindowExceededError: "1261",
    litellm.ContentPolicyViolationError: "1300 1301",
    litellm.RateLimitError: "1302 1303 1304 1305 1308 1310 1312 1316 1317 1318 1319 1320 1321",
}
EXPECTED = {int(code): kind for kind, codes in TYPES.items() for code in codes.split()}


def refusal(error, status, headers=None, secret=None):
    return read_refusal(error, status, headers or {}, (), [secret] if secret else [])


def test_the_table_here_has_every_code():
    assert {int(code) for code in CODES if code.isdigit()} == EXPECTED.keys()


@pytest.mark.doors("sync", "async-stream")
@pytest.mark.parametrize("code", EXPECTED)
def test_each_code_has_its_exception(door, code):
    error = door.ask(Refusal(code)).error

    assert isinstance(error, EXPECTED[code]) and type(error).__name__ == EXPECTED[code].__name__
    assert (type(error.__cause__), error.__cause__.code) == (litellm_glm.HostError, str(code))


@pytest.mark.doors("sync-stream", "async-stream")
@pytest.mark.parametrize("code", [1113, 1261, 1301, 1302, 1234])
def test_the_type_holds_after_reasoning_has_streamed(door, code):
    outcome = door.ask(Turn(reasoning="Let me think.", ending=Refusal(code)))

    assert isinstance(outcome.error, EXPECTED[code])
    assert outcome.error.__cause__.code == str(code)
    assert outcome.report.asks == door.host.request_count


@pytest.mark.doors(*SDK)
@pytest.mark.parametrize("reply", [Refusal(1308), Turn(reasoning="Hm.", ending=Refusal(1308))], ids=["early", "late"])
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))])
def test_an_exception_can_be_copied_and_pickled(door, reply, clone):
    error = door.ask(reply).error

    twin = clone(error)

    assert isinstance(twin, litellm.RateLimitError)
    assert (twin.headers, twin.__cause__.code) == (error.headers, "1308")
    assert litellm_glm.report(twin).asks == 1


@pytest.mark.parametrize("kind", [litellm.APIConnectionError, litellm.InternalServerError])
def test_an_unreachable_host_is_a_connection_error_and_what_zai_raises(host, kind):
    with pytest.raises(kind, match="HostUnreachable"):
        litellm.completion(**sdk_target(host) | {"api_base": f"http://127.0.0.1:{free_port()}"}, messages=MESSAGES)


def test_messages_say_what_to_do(host):
    host.script(Refusal(1113))
    with pytest.raises(litellm.PaymentRequiredError, match=r"balance is empty.*Coding Plan key"):
        litellm.completion(**sdk_target(host), messages=MESSAGES)
    with pytest.raises(litellm.AuthenticationError, match=r"MissingKey.*GLM_API_KEY"):
        litellm.completion(**sdk_target(host) | {"api_key": None}, messages=MESSAGES)
    with pytest.raises(litellm.BadRequestError, match=r"InvalidSettings.*'reask' is not a setting"):
        litellm.completion(**sdk_target(host, settings={"reask": 1}), messages=MESSAGES)


@pytest.mark.parametrize("wording", ["Your limit will reset at {}", "您的限额将在 {} 重置。"])
def test_a_reset_time_is_read_as_chinas(wording):
    reset = f"{datetime.now(timezone(timedelta(hours=8))) + timedelta(hours=5):%Y-%m-%d %H:%M:%S}"

    error = refusal({"code": "1308", "message": wording.format(reset)}, 429)

    assert 4.5 * 3600 < int(error.retry_after) <= 5 * 3600
    assert f"resets at {reset} (UTC+8)" in str(error)


@pytest.mark.parametrize(
    ("code", "message", "headers", "retry_after"),
    [
        ("1308", "Resets at 2001-01-01 00:00:00", {}, "1"),
        ("1308", "Resets at 2001-13-45 00:00:00", {}, None),
        ("1302", "Too many at 2999-01-01 00:00:00", {}, None),
        ("1302", "", {"retry-after": "7"}, "7"),
        ("1302", "", {"retry-after": "7\r\nx: y"}, None),
    ],
)
def test_retry_after(code, message, headers, retry_after):
    assert refusal({"code": code, "message": message}, 429, headers).retry_after == retry_after


@pytest.mark.parametrize(
    ("status", "body", "failure"),
    [
        (404, b'{"status": 404, "error": "Not Found"}', Failure.NOT_FOUND),
        (302, b"", Failure.NOT_FOUND),
        (502, b"<html>Bad gateway</html>", Failure.BAD_GATEWAY),
        (503, b"\xff\xfe", Failure.UNAVAILABLE),
        (529, b"[]", Failure.SERVER),
        (422, b'{"detail": [{"msg": "field required"}]}', Failure.BAD_REQUEST),
        (200, b'{"error": {"code": 429, "message": "Slow down"}}', Failure.RATE_LIMIT),
        (429, b'data: {"error": {"code": 1113}}', Failure.NO_BALANCE),
        (429, b'{"error": {"code": "insufficient_quota"}}', Failure.NO_BALANCE),
        (400, b'{"object": "error", "message": "The maximum context length is 8"}', Failure.CONTEXT_OVERFLOW),
        (400, b'{"error": {"code": 400, "type": "exceed_context_size_error"}}', Failure.CONTEXT_OVERFLOW),
        (400, b'{"error": {"code": "1210", "message": "maximum context length"}}', Failure.BAD_REQUEST),
    ],
)
def test_other_hosts_are_read_by_code_and_then_by_status(status, body, failure):
    assert refusal(error_in_body(body), status).failure is failure


@pytest.mark.parametrize("code", [0, "0", 200, "200"])
def test_a_gateways_code_for_success_is_no_error(code):
    assert error_in({"code": code, "choices": [], "usage": {}}) is None


def test_a_stand_in_key_does_not_garble_the_hosts_words():
    error = refusal({"message": "The maximum context length is 8"}, 400, secret="x")

    assert error.failure is Failure.CONTEXT_OVERFLOW
    assert "maximum context" in str(error)


def test_the_hosts_words_stay_one_short_line():
    message = str(refusal({"code": "9\n9", "message": "a\n\x1b[31m" * 10_000}, 400))

    assert message.isprintable() and len(message) < 1500


@pytest.mark.doors(*SDK, "proxy")
def test_a_key_that_the_host_echoes_goes_no_further(door):
    outcome = door.ask(Body({"error": {"code": "1000", "message": f"Bad key {KEY}"}}, 401, {"x-echo": KEY}))

    assert "Bad key [key]" in str(outcome.error)
    seen = [outcome.error, vars(outcome.error), outcome.error.response.headers.items(), outcome.report]
    assert KEY not in repr(seen)


DEBUGGED = """
import asyncio, litellm, litellm_glm
from litellm_glm.testing import Refusal, SimulatedHost, Turn
litellm_glm.register()
litellm._turn_on_debug()
with SimulatedHost(Turn("Fine."), Turn("Fine."), Refusal(1000, "Bad key " + {key!r})) as host:
    request = dict(model="glm/glm-5.2", api_base=host.url, messages=[dict(role="user", content="Hello")])
    litellm.completion(**request)
    list(litellm.completion(**request, stream=True))
    asyncio.run(litellm.acompletion(**request))
"""


def test_debug_logging_shows_no_key():
    command = [sys.executable, "-c", DEBUGGED.format(key=KEY)]
    env = os.environ | {"GLM_API_KEY": KEY}

    output = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

    assert "POST Request Sent" in output and "Bad key [key]" in output
    assert KEY[-6:] not in output


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_direct_call_can_be_retried(host, run, asynchronous):
    host.script(Refusal(1234), Turn("Second time lucky."))
    arguments = sdk_target(host) | {"messages": MESSAGES, "num_retries": 1}
    response = run(litellm.acompletion(**arguments)) if asynchronous else litellm.completion(**arguments)
    assert (response.choices[0].message.content, host.request_count) == ("Second time lucky.", 2)


def test_a_gateways_own_secrets_are_kept_out_of_errors_too(host):
    secrets = ("query-secret-1", "header-secret-2")
    host.script(Refusal(1000, f"Refused {secrets}", headers={"x-seen": secrets[1], "x-ratelimit-limit-tokens": "9"}))
    arguments = sdk_target(host) | {"api_base": f"{host.url}?code={secrets[0]}", "messages": MESSAGES}
    with pytest.raises(litellm.AuthenticationError) as raised:
        litellm.completion(**arguments, extra_headers={"X-Gateway-Token": secrets[1]})
    assert str(raised.value).count("[key]") == 2
    assert litellm_glm.report(raised.value).headers.keys() & {"x-seen", "x-ratelimit-limit-tokens"} == {
        "x-ratelimit-limit-tokens"
    }
