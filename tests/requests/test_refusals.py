"""Other hosts' errors, written after their documents and public reports, are read for their real cause."""

import json

import pytest

from litellm_glm.catalog.refusals import Failure
from litellm_glm.core.reply.refusal import error_in_body, read_refusal


def read(body, status=400, secrets=()):
    return read_refusal(error_in_body(json.dumps(body).encode()), status, {}, [], secrets)


def routed(status=400, **metadata):
    return {"error": {"code": status, "message": "Provider returned error", "metadata": metadata}}


def worded(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize("status", [400, 422, 200])
@pytest.mark.parametrize(
    "body",
    [
        worded("Input validation error: `inputs` tokens + `max_new_tokens` must be <= 131073"),
        worded("prompt tokens (300000) exceed model maximum (203000)", code="validation_error"),
        {"message": "Input is too long for requested model."},
        worded("Range of input length should be [1, 202745]", code="invalid_parameter_error"),
        {"success": False, "errors": [{"code": 5021, "message": "Tokens exceeded this model context window limit"}]},
        routed(error_type="context_length_exceeded"),
        routed(raw=json.dumps(worded("Too much", code="1261"))),
        routed(raw=worded("Too much", code="context_length_exceeded")),
        routed(raw="This model's maximum context length is 8 tokens"),
    ],
    ids=str,
)
def test_a_full_context(body, status):
    assert read(body, status).failure is Failure.CONTEXT_OVERFLOW


@pytest.mark.parametrize(
    "body, status, failure",
    [
        (routed(403, error_type="content_policy_violation"), 403, Failure.MODERATION),
        (routed(403, reasons=["x"], flagged_input="private"), 403, Failure.MODERATION),
        (routed(raw=json.dumps(worded("Unsafe", code="1301"))), 400, Failure.MODERATION),
        (worded("Inappropriate content", code="data_inspection_failed"), 400, Failure.MODERATION),
        (routed(403), 403, Failure.FORBIDDEN),
        (routed(429, raw=json.dumps(worded("The router's own balance", code="1113"))), 429, Failure.RATE_LIMIT),
        ({"object": "error", "message": "Slow down", "type": "rate_limited", "code": "1300"}, 429, Failure.RATE_LIMIT),
        (worded("Input validation error: `top_p` must be > 0"), 400, Failure.BAD_REQUEST),
        (worded("Too many tokens a minute for this context window"), 429, Failure.RATE_LIMIT),
        (worded("context window is not a parameter", code="1210"), 400, Failure.BAD_REQUEST),
        (routed(raw=[1], error_type={}), 400, Failure.BAD_REQUEST),
        (worded("No", metadata="text"), 400, Failure.BAD_REQUEST),
    ],
    ids=str,
)
def test_other_causes(body, status, failure):
    error = read(body, status)
    assert error.failure is failure and "private" not in str(error)


def test_the_providers_words_are_kept_without_the_key_or_what_the_model_wrote():
    raw = json.dumps(worded("sk-123456 may not send this", failed_generation="private"))
    message = str(read(routed(raw=raw), secrets=["sk-123456"]))
    assert "[key] may not send this" in message and "private" not in message
