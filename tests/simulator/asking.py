"""Plain HTTP to the simulated host, with none of the provider in between."""

import json

import httpx

from tests.support.samples import KEY, MESSAGES

CLIENT = httpx.Client(headers={"authorization": f"Bearer {KEY}"}, timeout=60)


def request_with(**fields):
    return {"model": "glm-5.2", "messages": MESSAGES, **fields}


def post(host, **fields):
    return CLIENT.post(f"{host.url}/chat/completions", json=request_with(**fields))


def choice(host, **fields):
    return post(host, **fields).json()["choices"][0]


def events(host, **fields):
    lines = [line.removeprefix("data: ") for line in post(host, stream=True, **fields).text.split("\n\n") if line]
    return [line if line == "[DONE]" else json.loads(line) for line in lines]


def past_call(name="f", arguments="{}"):
    return {"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}}


def after(call, **fields):
    turn = {"role": "assistant", "content": "", "tool_calls": [call], **fields}
    return [*MESSAGES, turn, {"role": "tool", "tool_call_id": call["id"], "content": "done"}]
