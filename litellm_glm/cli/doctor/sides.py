"""The two ways to ask the host: with an OpenAI request as it is, and through `wrap()`."""

import time
from dataclasses import dataclass

import httpx
import openai

from litellm_glm import jsontext
from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.doctor.line import Line
from litellm_glm.cli.fixtures import Fixture, Outcome
from litellm_glm.cli.tokens import Tokens
from litellm_glm.client.wrapping import wrap
from litellm_glm.jsontext import Json
from litellm_glm.reports import Report

RAW, NORMALIZED = "raw", "normalized"


@dataclass(frozen=True)
class Trial:
    """One request of a check. The core judges both sides alike, from the bytes that the host sent."""

    side: str
    outcome: Outcome
    seconds: float
    fixture: Fixture | None  # None if the host did not reply

    @property
    def message(self) -> Json:
        return self.outcome.completion["choices"][0]["message"] if self.outcome.completion else {}

    @property
    def tokens(self) -> Tokens:
        return Tokens.from_usage((self.outcome.completion or {}).get("usage") or {})


class Sides:
    def __init__(self, deployment: Deployment, line: Line) -> None:
        self._model, self._host, self._line = deployment.model, deployment.endpoint.host.name, line
        client = openai.OpenAI(
            base_url=deployment.address, api_key="unused", max_retries=0, http_client=httpx.Client(transport=line)
        )
        self._wrapped = wrap(client, {"host": self._host})

    def ask(self, side: str, fields: Json) -> Trial:
        request = {"model": self._model, **fields}
        first, started = len(self._line.replies), time.monotonic()
        if side == RAW:
            self._line.ask(jsontext.encode(request))
        else:
            self._ask_wrapped(request)
        seconds, replies = time.monotonic() - started, self._line.replies[first:]
        if self._line.failure:
            return Trial(side, Outcome(Report(), error=self._line.failure), seconds, None)
        settings = {"host": self._host, **({"reasks": 0} if side == RAW else {})}
        fixture = Fixture(settings=settings, request=request, replies=replies)
        return Trial(side, fixture.play(), seconds, fixture)

    def _ask_wrapped(self, request: Json) -> None:
        asked = self._line.request_count
        try:
            response = self._wrapped.chat.completions.create(**request)
            if request.get("stream"):
                list(response)
        except openai.OpenAIError:
            if self._line.request_count == asked:
                raise  # any other failure is in the replies, and comes out of their fixture
