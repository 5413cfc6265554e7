"""Lowering without I/O, and the pieces of a conversation."""

import json
from dataclasses import dataclass

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.core.caller import Caller
from litellm_glm.core.exchange import Exchange
from litellm_glm.settings import Settings
from tests.support.samples import MESSAGES

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
PLACE = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "temp_c": {"type": "integer"}},
    "required": ["city", "temp_c"],
    "additionalProperties": False,
}


@dataclass
class Lowered:
    body: dict
    changes: list

    def without(self, *names):
        """The body, less the model, the messages and `names`."""
        return {name: value for name, value in self.body.items() if name not in ("model", "messages", *names)}


def lower(host="zai", model="glm-5.2", *, drop=False, **request):
    request = {"model": model, "messages": MESSAGES, **request}
    exchange = Exchange(request, HOSTS[host], Settings(memory=False, raw_text=False), Caller(drop_params=drop))
    return Lowered(json.loads(exchange.next_ask().content), exchange.report()["request_changes"])


def as_schema(schema, **fields):
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, **fields}}


def named(name):
    return {"type": "function", "function": {"name": name}}


def allowed(mode, *names):
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": [named(name) for name in names]}}


def taking(schema, name="plan", **fields):
    return {"type": "function", "function": {"name": name, "parameters": schema, **fields}}


def text(words):
    return {"type": "text", "text": words}


def user(content):
    return {"role": "user", "content": content}


def call(id, name="run_tests", arguments="{}"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def calling(*calls, **fields):
    return {"role": "assistant", "content": None, "tool_calls": list(calls), **fields}


def result(id, content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}
