"""What a client that follows OpenAI's rules is left with after one request."""

import json
from dataclasses import dataclass, field

import litellm_glm


@dataclass
class Outcome:
    content: str | None = None
    reasoning: str = ""
    tool_calls: list = field(default_factory=list)
    finish: str | None = None
    usage: dict | None = None
    error: Exception | None = None
    bodies: list = field(default_factory=list)  # the response, or each chunk

    def take(self, response):
        body = response.model_dump(exclude_none=True)
        self.bodies.append(body)
        self.usage = body.get("usage") or self.usage
        for choice in body["choices"][:1]:
            part = choice.get("message") or choice.get("delta") or {}
            if part.get("content") or ("message" in choice and "content" in part):
                self.content = (self.content or "") + part["content"]
            self.reasoning += part.get("reasoning_content", "")
            self.finish = choice.get("finish_reason", self.finish)
            for piece in part.get("tool_calls", ()):
                self._take_call(piece, piece["index"] if "delta" in choice else len(self.tool_calls))

    def _take_call(self, piece, index):
        if index == len(self.tool_calls):
            self.tool_calls.append({"id": "", "type": "function", "function": {"name": "", "arguments": ""}})
        call = self.tool_calls[index]
        call["id"] += piece.get("id", "")
        for name in call["function"]:
            call["function"][name] += piece["function"].get(name, "")

    @property
    def calls(self):
        """Each call's name and parsed arguments. A failed request raises its error here."""
        if self.error:
            raise self.error
        return [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in self.tool_calls]

    @property
    def text(self):
        if self.error:
            raise self.error
        return self.content

    @property
    def message(self):
        """The turn as a careful client sends it back."""
        fields = {"reasoning_content": self.reasoning, "tool_calls": self.tool_calls}
        return {"role": "assistant", "content": self.text} | {name: value for name, value in fields.items() if value}

    @property
    def report(self):
        return litellm_glm.report(self.bodies) or litellm_glm.report(self.error)
