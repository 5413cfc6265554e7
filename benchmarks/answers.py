"""Reads what each API returned as reasoning, text and arguments, and checks that against what the host said."""

import json
from dataclasses import dataclass, field

from litellm_glm.core.reply.draft import SERVER_PARSED


@dataclass
class Answer:
    reasoning: list = field(default_factory=list)
    text: list = field(default_factory=list)
    arguments: list = field(default_factory=list)
    memory_hits: int = 0

    def take_object(self, response):
        """A response or a chunk of LiteLLM or the openai SDK."""
        self._take_report(response.model_extra or {})
        for choice in response.choices:
            part = getattr(choice, "delta", None) or choice.message
            self.reasoning.append(getattr(part, "reasoning_content", None) or "")
            self.text.append(part.content or "")
            self.arguments += [call.function.arguments or "" for call in part.tool_calls or ()]

    def take_chat(self, body):
        self._take_report(body)
        for choice in body["choices"]:
            part = choice.get("delta") or choice.get("message") or {}
            self.reasoning.append(part.get("reasoning_content") or "")
            self.text.append(part.get("content") or "")
            self.arguments += [call["function"].get("arguments") or "" for call in part.get("tool_calls") or ()]

    def take_messages(self, body):
        for block in body["content"] if body["type"] == "message" else [body.get("delta", {})]:
            self.reasoning.append(block.get("thinking", ""))
            self.text.append(block.get("text", ""))
            self.arguments.append(json.dumps(block["input"]) if "input" in block else block.get("partial_json", ""))

    def take_responses(self, body):
        if body.get("type", "response.completed") == "response.completed":
            for item in body.get("response", body)["output"]:
                parts = item.get("content") or item.get("summary") or ()
                said = self.reasoning if item["type"] == "reasoning" else self.text
                said += [part.get("text") or "" for part in parts]
                self.arguments.append(item.get("arguments", ""))

    def _take_report(self, fields):
        report = (fields.get("provider_specific_fields") or {}).get("glm", {})
        assert SERVER_PARSED not in report.get("request_changes", ()), "the model's own words were not read"
        self.memory_hits += report.get("memory_hits", 0)

    def check(self, turn):
        arguments = "".join(self.arguments)
        assert "".join(self.reasoning).strip() == turn.reasoning.strip(), "the reasoning differs"
        assert ([json.loads(arguments)] if arguments else []) == [call.arguments for call in turn.calls], "calls differ"
        # glm/ hides a preamble on chat.
        assert "".join(self.text) in (turn.text, "" if turn.calls else turn.text), "the text differs"


def events_in(content, streamed):
    if not streamed:
        return [json.loads(content)]
    return [json.loads(line[5:]) for line in content.splitlines() if line.startswith(b"data: {")]
