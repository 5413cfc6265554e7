"""One call from LiteLLM: its arguments made into an exchange, and the outcome told to its loggers."""

import asyncio
from dataclasses import replace
from typing import Any

import litellm
from litellm.litellm_core_utils.core_helpers import process_response_headers
from litellm.litellm_core_utils.redact_messages import should_redact_message_logging
from litellm.secret_managers.main import get_secret_str
from litellm.types.utils import Choices, ModelResponse, Usage

from litellm_glm.catalog.refusals import Failure
from litellm_glm.core.ask import Ask
from litellm_glm.core.caller import Caller
from litellm_glm.core.credentials import public_headers, secrets_in
from litellm_glm.core.endpoint import find_endpoint
from litellm_glm.core.exchange import Exchange
from litellm_glm.drive.job import Job
from litellm_glm.errors import GLMError, redacted
from litellm_glm.plugin import PROVIDER, callback, capture, models, monitoring, prices, search
from litellm_glm.plugin.billing import Bill
from litellm_glm.plugin.deployment import settings_of
from litellm_glm.plugin.exceptions import OVERFLOW_CODE, as_litellm
from litellm_glm.plugin.patches import costs, internals, proxy
from litellm_glm.plugin.request import raw_input_tools, request_in
from litellm_glm.plugin.route import bridge_for, check_patches
from litellm_glm.plugin.shared import STORE
from litellm_glm.plugin.tenant import tenant_of
from litellm_glm.plugin.transport import Transport, address_and_key
from litellm_glm.reports import FAILED_KEY, LOG_KEY, RESPONSE_KEY, for_client
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_PULSE = 3.0  # seconds. Until the stream opens, a proxy neither pings its client nor sees it leave.
_CAP = "max_output_tokens"


class Invocation:
    def __init__(self, arguments: Json, *, stream: bool) -> None:
        callback.install()
        self._arguments, self._params, self.logging = arguments, arguments["litellm_params"], arguments["logging_obj"]
        check_patches(arguments)
        self._bridge = bridge_for(self.logging)
        self.api = self._bridge.api
        self.bridged = self.api != "chat"
        self.routed = "model_group" in (self._params.get("litellm_metadata") or {})  # by a Router, on those APIs
        self.merges_reasoning = bool(self._params.get("merge_reasoning_content_in_choices"))
        self.in_proxy = proxy.router() is not None or bool(self._params.get("proxy_server_request"))
        self._logged_request: Json = {}  # the last ask, as the loggers were told of it
        try:
            settings = settings_of(arguments, self._bridge)
            if self._bridge.keeps_thinking:
                settings = settings.model_copy(update={"keep_thinking": True})
            endpoint = find_endpoint(settings.host, *address_and_key(arguments), get_secret_str)
            host = endpoint.host
            self.model = models.resolved(
                arguments["model"], "zai" if host.vendor or not host.listed_as else host.listed_as
            )
            self._transport = Transport(endpoint, arguments)
            self._secrets = secrets_in(endpoint.url, self._transport.headers)
            models.prepare_model(self.model)
            request = request_in(arguments, self._bridge, host) | {"model": self.model, "stream": stream}
            self._request, self._capture_folder = request, capture.folder(self.logging.model_call_details)
            caller = Caller(
                tenant_of(self._params, replace(endpoint, key=self._transport.key)),
                self._transport.timeout.read,
                drop_params=litellm.drop_params is True or self._params.get("drop_params") is True,
                native_preamble=self.bridged,
                pulse=_PULSE if self.in_proxy else None,
                secrets=self._secrets,
                names_stop=self.api == "messages",
                raw_input_tools=raw_input_tools(request, self._bridge),
                never_refuses_history=self.api in ("messages", "responses"),
                keeps_replies=self._capture_folder is not None,
                address=endpoint.url,
                # For Z.ai's own API our table is better than LiteLLM's.
                max_output=None if host.vendor else prices.row_on(host, self.model).get(_CAP),
            )
            self.exchange = Exchange(request, host, settings, caller)
        except GLMError as error:
            monitoring.log(self.logging, arguments["model"], None, {}, error)
            raise as_litellm(error, arguments["model"]) from error
        self.account = costs.Account(self.logging, Bill(self.exchange, self.model))
        for change in self._bridge.changes:
            self.exchange.journal.changed(change)

    def job(self) -> Job[Any]:
        """Its responses are awaitables if the call is async."""
        transport = self._transport

        def send(ask: Ask) -> Any:
            return transport.post(self._announced(ask))

        return Job(self.exchange, send, transport.http, STORE, transport.get, internals.socket_of)

    def output_begins(self) -> None:
        details = self.logging.model_call_details
        details["llm_api_duration_ms"] = self.exchange.journal.elapsed * 1000  # the rest is LiteLLM's overhead
        details["response_headers"] = self.exchange.headers

    def succeeded(self) -> Json:
        """The completion, once the loggers have been told of it."""
        assert self.exchange.completion
        if self._bridge.sources is not None:
            self._bridge.sources = search.sources_in(self.exchange.completion)
            if not self._bridge.sources and self._bridge.search and self._bridge.search.required:
                self.exchange.journal.changed("web_search: the host gave no results")
        report = self._ended(None)
        self._bridge.report = for_client(report) if self.in_proxy else report
        completion: Json = self.exchange.completion | {"provider_specific_fields": {RESPONSE_KEY: self._bridge.report}}
        self._bridge.matched_stop = self.exchange.matched_stop
        if self.bridged:
            completion.pop("web_search", None)  # the bridge drops it, and LiteLLM's log redaction would miss it
        self._log_reply(self.exchange.asks[-1].plain_reply or jsontext.encode(completion))
        if completion["choices"][0]["finish_reason"] == "content_filter":
            self.account.hand_over()  # to a content policy fallback
        return completion

    def response(self) -> ModelResponse:
        self.output_begins()
        completion = self.succeeded()
        # With the prefix, as on `zai/`, `completion_cost` can price a response that was stored and read back.
        completion["model"] = f"{PROVIDER}/{completion['model']}"
        # LiteLLM's own object, whose hidden parameters the cost calculation needs.
        response: ModelResponse = self._arguments["model_response"]
        response.choices = [_choice(choice) for choice in completion.pop("choices")]
        completion["usage"] = Usage(**completion["usage"] or {})
        for name, value in completion.items():
            setattr(response, name, value)
        internals.show_headers(response, self.exchange.headers, self.provider_headers)
        return response

    def failed(self, error: GLMError) -> Exception:
        self.account.enter_failure()
        return self.exception(error)

    def abandoned(self, loop: asyncio.AbstractEventLoop) -> None:
        """The caller has left a stream before its end."""
        if self.in_proxy and (tokens := self.account.bill.tokens):
            self.account.log_if_nobody_does(loop, ModelResponse(model=self.model, usage=Usage(**tokens)))

    def exception(self, error: GLMError) -> Exception:
        if self.exchange.asks:
            self._log_reply(_evidence(self.exchange.asks[-1]))
        report = self.logging.model_call_details[FAILED_KEY] = self._ended(error)
        exception = as_litellm(error, self.model, report)
        if self.must_fail_in_stream(error):
            vars(exception).update(code=OVERFLOW_CODE, body=None)  # the proxy puts this code in `response.failed`
        return exception

    def must_fail_in_stream(self, error: GLMError) -> bool:
        return self._bridge.wants_overflow_event and error.failure is Failure.CONTEXT_OVERFLOW

    @property
    def provider_headers(self) -> Json:
        """The host's headers, under the names that LiteLLM shows them by."""
        return process_response_headers(self.exchange.headers)

    def log_report(self) -> Json:
        details, report = self.logging.model_call_details, self.exchange.report()
        # The report goes wherever the response is logged, and LiteLLM would not know to redact it.
        if (report.get("preamble") or report.get("dropped_calls")) and should_redact_message_logging(details):
            report |= {"preamble": None, "dropped_calls": []}
        details[LOG_KEY] = report
        return report

    def _ended(self, error: GLMError | None) -> Json:
        """The report, once the operator has been told how the exchange ended."""
        report = self.log_report()
        monitoring.count(self.exchange, self.model, self.account, error)
        monitoring.log(self.logging, self.model, self.exchange.host.name, report, error)
        if self._capture_folder:
            capture.save(self._capture_folder, self.exchange, self._request, error, self._secrets)
        return report

    def _log_reply(self, body: bytes | None) -> None:
        if body:
            text, messages = redacted(body.decode(errors="replace"), self._secrets), self._arguments["messages"]
            if should_redact_message_logging(self.logging.model_call_details):
                text = "redacted-by-litellm"  # LiteLLM would keep the text where every callback can read it
            self.logging.post_call(text, input=messages, api_key="", additional_args=self._logged_request)

    def _announced(self, ask: Ask) -> bytes:
        for previous in self.exchange.asks[-2:-1]:
            self._log_reply(_evidence(previous))
        # LiteLLM's masking leaves the ends of a key readable, so the key is not given to it at all.
        headers = public_headers(self._transport.headers, self._secrets)
        self._logged_request = {
            "complete_input_dict": ask.body,
            "api_base": self._transport.shown_url,
            "headers": headers,
        }
        self.logging.pre_call(input=self._arguments["messages"], api_key="", additional_args=self._logged_request)
        return ask.content


def _evidence(ask: Ask) -> bytes | None:
    """A failed ask's reply. A stream is not kept, so of one there is only the part that was wrong."""
    fragment = ask.error and ask.error.fragment
    if ask.plain_reply or not fragment:
        return ask.plain_reply
    return fragment if isinstance(fragment, bytes) else str(fragment).encode(errors="replace")


def _choice(fields: Json) -> Choices:
    """LiteLLM's message refuses every annotation but OpenAI's own, and OpenRouter has others."""
    message = dict(fields["message"])
    annotations = message.pop("annotations", None)
    choice = Choices(**fields | {"message": message})
    if annotations:
        choice.message.annotations = annotations
    return choice
