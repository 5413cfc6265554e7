"""One call from LiteLLM: its arguments made into an exchange, and the outcome told to its loggers."""

from collections.abc import Awaitable
from dataclasses import replace

import httpx
import litellm
from litellm.litellm_core_utils.core_helpers import process_response_headers
from litellm.litellm_core_utils.redact_messages import should_redact_message_logging
from litellm.secret_managers.main import get_secret_str
from litellm.types.utils import Choices, ModelResponse, Usage

from litellm_glm.core.ask import Ask
from litellm_glm.core.caller import Caller
from litellm_glm.core.credentials import key_in, public_headers, secrets_in
from litellm_glm.core.endpoint import find_endpoint
from litellm_glm.core.exchange import Exchange
from litellm_glm.drive.job import Job
from litellm_glm.errors import GLMError
from litellm_glm.plugin import PROVIDER, callback, prices
from litellm_glm.plugin.billing import Bill
from litellm_glm.plugin.exceptions import as_litellm
from litellm_glm.plugin.shared import STORE
from litellm_glm.plugin.tenant import tenant_of
from litellm_glm.plugin.transport import Transport, address_and_key
from litellm_glm.reports import FAILED_KEY, LOG_KEY, RESPONSE_KEY
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import read_settings

_MESSAGES_ROUTES = ("anthropic_messages", "aanthropic_messages")
_RESPONSES_ROUTES = ("responses", "aresponses")
_BRIDGED_ROUTES = _MESSAGES_ROUTES + _RESPONSES_ROUTES
_LITELLM_ONLY = ("max_retries", "extra_headers", "cache_control_injection_points", "json_mode")


class Invocation:
    def __init__(self, arguments: Json, *, stream: bool) -> None:
        self.model: str = arguments["model"]
        self._arguments, self._logging = arguments, arguments["logging_obj"]
        # A Messages or Responses request, which LiteLLM translates to chat and back.
        self.bridged = self._logging.call_type in _BRIDGED_ROUTES
        self.bill = Bill(self._logging, f"{PROVIDER}/{self.model}")
        callback.install()
        try:
            self._prepare(arguments, stream)
        except GLMError as error:
            raise as_litellm(error, self.model) from error

    def job(self) -> Job[httpx.Response]:
        return Job(self.exchange, lambda ask: self._transport.send(self._announced(ask)), self._transport.http, STORE)

    def async_job(self) -> Job[Awaitable[httpx.Response]]:
        return Job(self.exchange, lambda ask: self._transport.asend(self._announced(ask)), self._transport.http, STORE)

    def succeeded(self) -> Json:
        """The completion, once the loggers have been told of it."""
        assert self.exchange.completion
        completion: Json = self.exchange.completion | {"provider_specific_fields": {RESPONSE_KEY: self.log_report()}}
        self._logging.post_call(
            original_response=(self.exchange.asks[-1].plain_reply or jsontext.encode(completion)).decode(),
            input=self._arguments["messages"],
            api_key="",
            additional_args=self._logged_request,
        )
        if completion["choices"][0]["finish_reason"] == "content_filter":
            self.bill.hand_over()  # to a content policy fallback
        return completion

    def response(self) -> ModelResponse:
        # LiteLLM reports the rest of the time as its overhead.
        self._logging.model_call_details["llm_api_duration_ms"] = self.exchange.journal.elapsed * 1000
        completion = self.succeeded()
        # With the prefix, as on `zai/`, `completion_cost` can price a response that was stored and read back.
        completion["model"] = f"{PROVIDER}/{completion['model']}"
        # LiteLLM's own object, whose hidden parameters the cost calculation needs.
        response: ModelResponse = self._arguments["model_response"]
        response.choices = [_choice(choice) for choice in completion.pop("choices")]
        completion["usage"] = Usage(**completion["usage"] or {})
        for name, value in completion.items():
            setattr(response, name, value)
        response._hidden_params["additional_headers"] = self.provider_headers
        response._response_headers = self.exchange.headers
        return response

    def failed(self, error: GLMError) -> Exception:
        self.bill.enter_failure(self.wasted)
        return self.exception(error)

    def exception(self, error: GLMError) -> Exception:
        report = self._logging.model_call_details[FAILED_KEY] = self.log_report()
        return as_litellm(error, self.model, report)

    def let_router_see_failure(self) -> None:
        """The Messages bridge turns a failure into an event unless this hook is set, as the proxy sets it."""
        routed = "model_group" in (self._arguments["litellm_params"].get("litellm_metadata") or {})
        hook = getattr(self._logging, "on_detached_stream_failure", None)
        if routed and hook is None and self._logging.call_type in _MESSAGES_ROUTES:
            self._logging.on_detached_stream_failure = _ignore

    @property
    def wasted(self) -> list[Json]:
        return [usage.tokens for usage in self.exchange.wasted]

    @property
    def provider_headers(self) -> Json:
        """The host's headers, under the names that LiteLLM shows them by."""
        return process_response_headers(self.exchange.headers)

    def log_report(self) -> Json:
        details, report = self._logging.model_call_details, self.exchange.report()
        # The report goes wherever the response is logged, and LiteLLM would not know to redact it.
        if (report.get("preamble") or report.get("dropped_calls")) and should_redact_message_logging(details):
            report |= {"preamble": None, "dropped_calls": []}
        details[LOG_KEY] = report
        return report

    def _prepare(self, arguments: Json, stream: bool) -> None:
        params: Json = arguments["litellm_params"] or {}
        settings = read_settings((params.get("model_info") or {}).get(PROVIDER))
        endpoint = find_endpoint(settings.host, *address_and_key(arguments), get_secret_str)
        self._transport = Transport(
            endpoint,
            arguments["headers"] or {},
            arguments["timeout"],
            params.get("ssl_verify"),
            arguments["client"],
            asynchronous=bool(arguments["acompletion"]),
        )
        endpoint = replace(endpoint, key=key_in(self._transport.headers))
        self._secrets = secrets_in(endpoint.url, self._transport.headers)
        prices.prepare_model(self.model, params)
        request = {name: value for name, value in arguments["optional_params"].items() if name not in _LITELLM_ONLY}
        request |= {"model": self.model, "messages": arguments["messages"], "stream": stream}
        drop_params = litellm.drop_params is True or params.get("drop_params") is True
        # LiteLLM derives this from a Responses tool that coding agents offer by default, and drops it for `zai/` too.
        search = request.pop("web_search_options", None) if self._logging.call_type in _RESPONSES_ROUTES else None
        caller = Caller(
            tenant_of(params, endpoint),
            self._transport.timeout.read,
            drop_params=drop_params,
            native_preamble=self.bridged,
            secrets=self._secrets,
        )
        self.exchange = Exchange(request, endpoint.host, settings, caller)
        if search is not None:
            self.exchange.journal.changed("web_search: dropped")

    def _announced(self, ask: Ask) -> bytes:
        self.bill.enter(self.wasted)
        # LiteLLM's masking leaves the ends of a key readable, so the key is not given to it at all.
        headers = public_headers(self._transport.headers, self._secrets)
        self._logged_request = {"complete_input_dict": ask.body, "api_base": self._transport.url, "headers": headers}
        self._logging.pre_call(input=self._arguments["messages"], api_key="", additional_args=self._logged_request)
        return ask.content


def _choice(fields: Json) -> Choices:
    """LiteLLM's message refuses every annotation but OpenAI's own, and OpenRouter has others."""
    message = dict(fields["message"])
    annotations = message.pop("annotations", None)
    choice = Choices(**fields | {"message": message})
    if annotations:
        choice.message.annotations = annotations
    return choice


async def _ignore(_failure: Exception) -> None:
    """LiteLLM's stream wrapper has logged the failure already."""
