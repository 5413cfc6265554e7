"""A chat request, as a client of the Messages or the Responses API would write it."""

import json


def as_chat(request):
    return request


def as_messages(request):
    system, *messages = request["messages"]
    if system["role"] != "system":
        system, messages = {"content": ""}, request["messages"]
    tools = [tool["function"] for tool in request.get("tools", ())]
    return {
        "max_tokens": 100_000,
        "stream": bool(request.get("stream")),
        "system": system["content"],
        "messages": [_anthropic_message(message) for message in messages],
        "tools": [{"name": t["name"], "description": t["description"], "input_schema": t["parameters"]} for t in tools],
    } | ({"stop_sequences": stop if isinstance(stop, list) else [stop]} if (stop := request.get("stop")) else {})


def _anthropic_message(message):
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}
        return {"role": "user", "content": [result]}
    if "tool_calls" not in message:
        return message
    thinking = {"type": "thinking", "thinking": message.get("reasoning_content"), "signature": ""}
    uses = [
        {"type": "tool_use", "id": call["id"], "name": function["name"], "input": json.loads(function["arguments"])}
        for call in message["tool_calls"]
        for function in [call["function"]]
    ]
    return {"role": "assistant", "content": [thinking, *uses] if thinking["thinking"] else uses}


def as_responses(request):
    return {
        "stream": bool(request.get("stream")),
        "input": [item for message in request["messages"] for item in _responses_items(message)],
        "tools": [{"type": "function", **tool["function"]} for tool in request.get("tools", ())],
    }


def _responses_items(message):
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
    calls = message.get("tool_calls", ())
    return [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls] or [message]


# name: (path, the request in that API's form, the method of `Answer` that reads its replies)
ROUTES = {
    "proxy": ("/v1/chat/completions", as_chat, "take_chat"),
    "metrics": ("/v1/chat/completions", as_chat, "take_chat"),  # on a proxy with Prometheus
    "messages": ("/v1/messages", as_messages, "take_messages"),
    "responses": ("/v1/responses", as_responses, "take_responses"),
}
