"""Each code and status that hosts refuse with: the kind of failure that it is, and what the user can do."""

from enum import Enum


class Failure(Enum):
    """A kind of failure, with the HTTP status that stands for it."""

    BAD_REQUEST = ("bad_request", 400)
    UNSUPPORTED = ("unsupported", 400)
    CONTEXT_OVERFLOW = ("context_overflow", 400)
    MODERATION = ("moderation", 400)
    AUTHENTICATION = ("authentication", 401)
    NO_BALANCE = ("no_balance", 402)
    FORBIDDEN = ("forbidden", 403)
    NOT_FOUND = ("not_found", 404)
    TIMEOUT = ("timeout", 408)
    RATE_LIMIT = ("rate_limit", 429)
    QUOTA = ("quota", 429)
    SERVER = ("server", 500)
    CONNECTION = ("connection", 500)
    BAD_GATEWAY = ("bad_gateway", 502)
    UNAVAILABLE = ("unavailable", 503)

    @property
    def status(self) -> int:
        return self.value[1]


_CHECK_KEY = "Check api_key, GLM_API_KEY or ZAI_API_KEY, and that the key belongs to this address."
_TOP_UP = "Top up the account's balance."
_MODERATED = "The host's moderation stopped this."
_NO_BALANCE = (
    "Either the account's balance is empty, or this is a Coding Plan key on the pay-as-you-go address. "
    "Top up, or set the host to zai-coding (bigmodel-coding in China)."
)

_ROWS = (
    ("1000 1001 1002 1004", Failure.AUTHENTICATION, _CHECK_KEY),
    ("1003", Failure.AUTHENTICATION, "The key has expired: make a new one."),
    ("1005", Failure.AUTHENTICATION, "The account needs its second factor: sign in to the host's console."),
    ("1110 1111 1112 1121", Failure.FORBIDDEN, "The account is inactive, missing or locked: contact the host."),
    ("1113", Failure.NO_BALANCE, _NO_BALANCE),
    ("insufficient_quota", Failure.NO_BALANCE, _TOP_UP),
    ("1309 1314", Failure.NO_BALANCE, "The plan has expired: renew it."),
    ("1220", Failure.FORBIDDEN, "The key has no permission for this API."),
    ("1311", Failure.FORBIDDEN, "The plan does not include this model: choose another."),
    ("1313", Failure.FORBIDDEN, "The account is under a fair-use restriction: ask the host to lift it."),
    ("1315", Failure.FORBIDDEN, "The key is limited to enterprise coding use: use another."),
    ("500 1100 1200 1230 1234", Failure.SERVER, "Try again."),
    ("1120", Failure.UNAVAILABLE, "Try again."),
    ("1231", Failure.SERVER, "The request id is in use: try again with a new one."),
    ("1210 1213 1214 1215", Failure.BAD_REQUEST, ""),
    ("1211", Failure.BAD_REQUEST, "Check the model name. The prefix glm/ is for LiteLLM alone."),
    ("1212", Failure.BAD_REQUEST, "This model does not take chat completions."),
    ("1221 1222", Failure.BAD_REQUEST, "Check api_base: this API is retired or does not exist."),
    ("1261 context_length_exceeded exceed_context_size_error", Failure.CONTEXT_OVERFLOW, "Shorten the conversation."),
    ("1300 1301 content_filter content_policy_violation", Failure.MODERATION, _MODERATED),
    ("data_inspection_failed", Failure.MODERATION, _MODERATED),  # Alibaba
    ("1302 1303", Failure.RATE_LIMIT, "Send fewer requests at once."),
    ("1305 1312", Failure.RATE_LIMIT, "The host is overloaded: try again, or use another model."),
    ("1304", Failure.QUOTA, "The day's allowance is spent."),
    ("1308 1310", Failure.QUOTA, "The quota is spent."),
    ("1316 1317", Failure.QUOTA, "The quota is spent, and there is no balance for extra use."),
    ("1318 1319 1320 1321", Failure.QUOTA, "The quota is spent, and the monthly spending limit blocks extra use."),
)
CODES = {code: (failure, advice) for codes, failure, advice in _ROWS for code in codes.split()}

# Hosts with no code for a full context, in lower case. A wording never overrules a code.
OVERFLOW_WORDINGS = (
    "maximum context length",  # vLLM, Fireworks, OpenRouter, Mistral
    "longer than the model's context length",  # SGLang
    "context window",
    "`inputs` tokens + `max_new_tokens` must be",  # Together
    "exceed model maximum",  # Bedrock Mantle
    "input is too long",  # Bedrock
    "prompt is too long",
    "range of input length should be",  # Alibaba
)

STATUSES = {
    401: (Failure.AUTHENTICATION, _CHECK_KEY),
    402: (Failure.NO_BALANCE, _TOP_UP),
    403: (Failure.FORBIDDEN, "Check that the key may use this model and address."),
    404: (Failure.NOT_FOUND, "Check api_base and the model name."),
    408: (Failure.TIMEOUT, ""),
    429: (Failure.RATE_LIMIT, "Wait, or send fewer requests at once."),
    502: (Failure.BAD_GATEWAY, ""),
    503: (Failure.UNAVAILABLE, ""),
    504: (Failure.BAD_GATEWAY, ""),
}
