"""The two ways to ask the host: with an OpenAI request as it is, and through `wrap()`."""

import time
import uuid
from dataclasses import dataclass
from typing import Any

import httpx
import openai

from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.doctor.line import Line
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.tokens import Tokens
from litellm_glm.client.wrapping import wrap
from litellm_glm.fixtures import Fixture, Outcome
from litellm_glm.reports import Report, report
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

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
        http_client: Any = httpx.Client(transport=line)  # newer SDKs take httpx, but are typed for its fork
        # The line has the real address and key.
        address = f"http://{uuid.uuid4().hex}.invalid"  # of which nothing has been learnt
        client = openai.OpenAI(base_url=address, api_key="unused", max_retries=0, http_client=http_client)
        self._wrapped = wrap(client, {"host": self._host})

    def ask(self, side: str, fields: Json) -> Trial:
        request = {"model": self._model, **fields}
        first, started, delivered = len(self._line.replies), time.monotonic(), None
        if side == RAW:
            self._line.ask(jsontext.encode(request))
        else:
            delivered = self._ask_wrapped(request)
        seconds, replies = time.monotonic() - started, self._line.replies[first:]
        if self._line.failure:
            return Trial(side, Outcome(Report(), error=self._line.failure), seconds, None)
        settings = {"host": self._host, **({"reasks": 0, "raw_text": False} if side == RAW else {})}
        fixture = Fixture(settings=settings, request=request, replies=replies)
        return Trial(side, delivered or fixture.play(), seconds, fixture)

    def _ask_wrapped(self, request: Json) -> Outcome | None:
        """None for a stream or a failure, which the replies tell of in full."""
        asked = self._line.request_count
        try:
            response = self._wrapped.chat.completions.create(**request)
            if not request.get("stream"):
                return Outcome(report(response) or Report(), response.to_dict())
            list(response)
        except openai.OpenAIError as error:
            if self._line.request_count == asked:
                raise Stop(f"The request could not be made: {error}", Exit.BAD_SETUP) from None
        return None
