"""Other vendors on loopback, strict about the history that they are sent.

    with OpenAIPeer() as openai, AnthropicPeer() as claude:
        claude.script(529, Turn("Done.", reasoning="Easy.", calls=[Call("run_tests")]))
        model_list = [openai.deployment("gpt"), claude.deployment("claude")]

A reply is a `Turn`, an HTTP status to fail with, or a raw `Body` or `Events`. The last one repeats. Without a script
the answer is "from openai" or "from anthropic". `refusals` has the reason for each 400 that a request earned.
"""

import hashlib
import json
import re
import uuid
from collections import deque

from litellm_glm.testing import DONE, Body, Events, Turn
from litellm_glm.testing.server import ChatServer

INPUT_TOKENS, OUTPUT_TOKENS = 30, 10


class _Invalid(Exception):
    pass


def _require(condition, reason):
    if not condition:
        raise _Invalid(reason)


def _only(fields, allowed, where):
    _require(not (unknown := sorted(fields.keys() - allowed)), f"{where}: unknown fields {unknown}")


def _id(prefix, given=True):
    return given if isinstance(given, str) else f"{prefix}_{uuid.uuid4().hex[:24]}"


def _typed_events(events):
    return Events([f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events])


def signature_of(thinking):
    """The signature, or encrypted content, that the peers give and demand for a reasoning text."""
    return "c2ln" + hashlib.sha256(thinking.encode()).hexdigest()


class _Peer(ChatServer):
    def __init__(self, *replies):
        super().__init__()
        self.refusals = []
        self.script(*replies)

    def script(self, *replies):
        self._replies = deque(replies or [Turn(f"from {self.provider}")])

    def reset(self):
        self.refusals = []
        self.script()
        super().reset()

    def target(self, model=None):
        """The arguments that point `litellm.completion` at this peer."""
        return {"model": f"{self.provider}/{model or self.model}", "api_base": self.url, "api_key": "peer-key"}

    def deployment(self, name, model=None, **params):
        return {"model_name": name, "litellm_params": self.target(model) | params}

    def respond(self, request):
        path = request.path.partition("?")[0]
        if path not in self.routes:
            return self.error(404, f"No route {path}")
        check, lay_out = self.routes[path]
        try:
            check(request.body)
        except _Invalid as invalid:
            self.refusals.append(str(invalid))
            return self.error(400, str(invalid))
        reply = self._replies.popleft() if len(self._replies) > 1 else self._replies[0]
        if isinstance(reply, int):
            return self.error(reply, "A scripted failure.")
        return lay_out(reply, request.body) if isinstance(reply, Turn) else reply


_CHAT_FIELDS = {
    "system": {"name"},
    "developer": {"name"},
    "user": {"name"},
    "assistant": {"name", "tool_calls", "refusal", "audio", "function_call", "annotations"},
    "tool": {"tool_call_id", "name"},
}
_CHAT_PARTS = ("text", "refusal", "image_url", "input_audio", "file")


def _check_chat(body):
    unanswered = []
    for at, message in enumerate(body["messages"]):
        where, role, content = f"messages[{at}]", message.get("role"), message.get("content")
        _require(role in _CHAT_FIELDS, f"{where}: unknown role")
        _only(message, {"role", "content", *_CHAT_FIELDS[role]}, where)
        _require(content is not None or message.get("tool_calls"), f"{where}: no content")
        _require(content != [], f"{where}: an empty list of parts")
        for part in content if isinstance(content, list) else ():
            _require(part.get("type") in _CHAT_PARTS, f"{where}: unknown part {part.get('type')}")
        if role == "tool":
            _require(message.get("tool_call_id") in unanswered, f"{where}: a result without a call")
            unanswered.remove(message["tool_call_id"])
            continue
        _require(not unanswered, f"{where}: no result for {unanswered}")
        for call in message.get("tool_calls") or ():
            _require(isinstance(call.get("id"), str) and 0 < len(call["id"]) <= 40, f"{where}: bad call id")
            _require(isinstance(call["function"].get("arguments"), str), f"{where}: arguments must be a string")
            unanswered.append(call["id"])
    _require(not unanswered, f"no result for {unanswered}")


def _lay_out_chat(turn, body):
    head = {"id": _id("chatcmpl"), "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    calls = [
        {
            "id": _id("call", call.id),
            "type": "function",
            "function": {"name": call.name, "arguments": call.argument_text},
        }
        for call in turn.calls
    ]
    message, finish = {"role": "assistant", "content": turn.text or None}, "tool_calls" if calls else "stop"
    if not body.get("stream"):
        choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {}), "finish_reason": finish}
        return Body(head | {"object": "chat.completion", "choices": [choice], "usage": usage})
    head["object"] = "chat.completion.chunk"
    deltas = [message, *({"tool_calls": [call | {"index": at}]} for at, call in enumerate(calls))]
    choices = [*({"delta": delta, "finish_reason": None} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    chunks = [head | {"choices": [choice | {"index": 0}]} for choice in choices]
    return Events([*chunks, head | {"choices": [], "usage": usage}, DONE])


def _check_responses(body):
    unanswered = []
    for at, item in enumerate([] if isinstance(body["input"], str) else body["input"]):
        where, kind = f"input[{at}]", item.get("type", "message")
        if kind == "message":
            _only(item, {"type", "id", "role", "content", "status", "phase"}, where)
        elif kind == "reasoning":
            summary = "".join(part["text"] for part in item.get("summary") or ())
            signature = signature_of(summary)
            ours = item.get("encrypted_content") == signature or item.get("id") == f"rs_{signature[:32]}"
            _require(ours and not item.get("content"), f"{where}: a reasoning item that we did not write")
        elif kind == "function_call":
            _require(0 < len(item.get("call_id") or "") <= 64, f"{where}: bad call id")
            unanswered.append(item["call_id"])
        else:
            _require(kind == "function_call_output", f"{where}: unknown item {kind}")
            _require(item.get("call_id") in unanswered, f"{where}: a result without a call")
            unanswered.remove(item["call_id"])
    _require(not unanswered, f"no result for {unanswered}")


def _lay_out_responses(turn, body):
    output = []
    if turn.reasoning:
        signature, summary = signature_of(turn.reasoning), [{"type": "summary_text", "text": turn.reasoning}]
        item = {"type": "reasoning", "id": f"rs_{signature[:32]}", "summary": summary}
        output.append(item | {"encrypted_content": signature})
    if turn.text:
        text = [{"type": "output_text", "text": turn.text, "annotations": []}]
        output.append({"type": "message", "id": _id("msg"), "role": "assistant", "content": text})
    for call in turn.calls:
        item = {"type": "function_call", "id": _id("fc"), "call_id": _id("call", call.id)}
        output.append(item | {"name": call.name, "arguments": call.argument_text})
    output = [item | {"status": "completed"} for item in output]
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    response = {"id": _id("resp"), "object": "response", "created_at": 1, "model": body["model"], "output": output}
    response |= {"status": "completed", "usage": usage, "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    if not body.get("stream"):
        return Body(response)
    events = [{"type": "response.created", "response": response | {"status": "in_progress", "output": []}}]
    for at, item in enumerate(output):
        if item["type"] == "reasoning":
            empty, kind, delta = (
                {"summary": []},
                "reasoning_summary_text",
                {"delta": turn.reasoning, "summary_index": 0},
            )
        elif item["type"] == "message":
            empty, kind, delta = {"content": []}, "output_text", {"delta": turn.text, "content_index": 0}
        else:
            empty, kind, delta = {"arguments": ""}, "function_call_arguments", {"delta": item["arguments"]}
        events += [
            {"type": "response.output_item.added", "output_index": at, "item": item | empty},
            {"type": f"response.{kind}.delta", "output_index": at, "item_id": item["id"], **delta},
            {"type": "response.output_item.done", "output_index": at, "item": item},
        ]
    events.append({"type": "response.completed", "response": response})
    return _typed_events([event | {"sequence_number": at} for at, event in enumerate(events)])


class OpenAIPeer(_Peer):
    """Chat completions and Responses. LiteLLM sends it Messages requests as Responses."""

    provider, model = "openai", "gpt-4.1"
    routes = {  # noqa: RUF012
        "/v1/chat/completions": (_check_chat, _lay_out_chat),
        "/v1/responses": (_check_responses, _lay_out_responses),
    }

    @property
    def url(self):
        return f"{self.origin}/v1"

    def error(self, status, message):
        kind = "invalid_request_error" if status < 500 else "server_error"
        return Body({"error": {"message": message, "type": kind, "param": None, "code": None}}, status)


_BLOCK_FIELDS = {
    "text": {"text", "citations"},
    "image": {"source"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "tool_use": {"id", "name", "input", "caller"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}


def _check_messages(body):
    unanswered = []
    for at, message in enumerate(body["messages"]):
        where, content = f"messages[{at}]", message.get("content")
        _only(message, {"role", "content"}, where)
        _require(message.get("role") in ("user", "assistant"), f"{where}: unknown role")
        _require(content, f"{where}: empty content")
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        for block in blocks:
            _check_block(block, where)
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        _require(sorted(results) == sorted(unanswered), f"{where}: results {results} for the calls {unanswered}")
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
    _require(not unanswered, f"no result for {unanswered}")


def _check_block(block, where):
    kind = block.get("type")
    _require(kind in _BLOCK_FIELDS, f"{where}: unknown block {kind}")
    _only(block, {"type", "cache_control", *_BLOCK_FIELDS[kind]}, where)
    if kind == "text":
        _require(block["text"].strip(), f"{where}: a blank text block")
    elif kind == "thinking":
        _require(block.get("signature") == signature_of(block["thinking"]), f"{where}: Invalid signature in thinking")
    elif kind == "tool_use":
        _require(re.fullmatch(r"[A-Za-z0-9_-]+", block["id"]), f"{where}: bad tool id")
        _require(isinstance(block["input"], dict), f"{where}: input must be an object")


def _lay_out_messages(turn, body):
    blocks = []  # each: whole, as it starts in a stream, and its deltas
    if turn.reasoning:
        thinking, signature = {"thinking": turn.reasoning}, {"signature": signature_of(turn.reasoning)}
        deltas = [{"type": "thinking_delta", **thinking}, {"type": "signature_delta", **signature}]
        blocks.append(({"type": "thinking", **thinking, **signature}, {"thinking": "", "signature": ""}, deltas))
    if turn.text:
        blocks.append(({"type": "text", "text": turn.text}, {"text": ""}, [{"type": "text_delta", "text": turn.text}]))
    for call in turn.calls:
        use = {"type": "tool_use", "id": _id("toolu", call.id), "name": call.name}
        deltas = [{"type": "input_json_delta", "partial_json": call.argument_text}]
        blocks.append((use | {"input": json.loads(call.argument_text)}, {"input": {}}, deltas))
    head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
    head["usage"] = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    stop = {"stop_reason": "tool_use" if turn.calls else "end_turn", "stop_sequence": None}
    if not body.get("stream"):
        return Body(head | stop | {"content": [whole for whole, _, _ in blocks]})
    events = [{"type": "message_start", "message": head | {"content": [], "stop_reason": None}}]
    for at, (whole, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": at, "content_block": whole | empty})
        events += [{"type": "content_block_delta", "index": at, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": at})
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}})
    return _typed_events([*events, {"type": "message_stop"}])


class AnthropicPeer(_Peer):
    """Messages. It signs its thinking and takes no other back."""

    provider, model = "anthropic", "claude-sonnet-4-5"
    routes = {"/v1/messages": (_check_messages, _lay_out_messages)}  # noqa: RUF012

    @property
    def url(self):
        return self.origin

    def error(self, status, message):
        kind = "invalid_request_error" if status < 500 else "api_error"
        return Body({"type": "error", "error": {"type": kind, "message": message}}, status)
