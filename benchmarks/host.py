"""Replays the simulated host's replies from a process of its own, cheaply enough to pace hundreds of streams.

`/<workload>/chat/completions` gives that workload's turn, and `/<workload>/chat/completions` with the header
`x-remembered: N` the Nth of the turns that memory is to hold.
"""

import asyncio
import json
import sys
from dataclasses import replace

from aiohttp import web

from benchmarks.workloads import WORKLOADS
from litellm_glm.testing import Body, SimulatedHost
from litellm_glm.testing.raw import to_bytes, to_json
from litellm_glm.testing.server import Request

_WRITE = 16 * 1024  # bytes of a burst in each write, as in a TLS record
_replies = {}


def _rendered(workload, remembered, content):
    turn = workload.turn if remembered is None else workload.remembered[int(remembered)]
    host = SimulatedHost(replace(turn, pace=0), character=workload.host)
    reply = host.respond(Request(f"{host.character.path}/chat/completions", {}, _asked(content), content))
    if isinstance(reply, Body):
        return to_bytes(to_json(reply.content))
    texts = [event if isinstance(event, str) else to_json(event) for event in reply.events]
    frames = [to_bytes(f"data: {text}\n\n") for text in texts]
    # Each event is an HTTP chunk of its own, as on a live stream.
    chunks = [b"%x\r\n%b\r\n" % (len(frame), frame) for frame in frames]
    if turn.pace:
        return chunks
    whole = b"".join(chunks)
    return [whole[start : start + _WRITE] for start in range(0, len(whole), _WRITE)]


def _asked(content):
    """Only what shapes the reply, and calls are streamed in pieces for both providers, whatever they ask."""
    shaping = ("model", "stream", "stream_options", "tools", "tool_choice", "logprobs")
    body = {name: value for name, value in json.loads(content).items() if name in shaping}
    return body | {"messages": [{"role": "user", "content": "Go on."}], "tool_stream": bool(body.get("stream"))}


async def _answer(request):
    content, workload = await request.read(), WORKLOADS[request.match_info["workload"]]
    remembered, pace = request.headers.get("x-remembered"), workload.turn.pace
    if (key := (workload.name, remembered, len(content))) not in _replies:  # the two providers ask differently
        _replies[key] = _rendered(workload, remembered, content)
    reply = _replies[key]
    if isinstance(reply, bytes):
        return web.Response(body=reply, content_type="application/json")
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    writer = await response.prepare(request)
    writer.send_headers()
    loop = asyncio.get_running_loop()
    start = loop.time()
    for count, data in enumerate(reply, 1):
        if request.transport is None or request.transport.is_closing():
            break
        request.transport.write(data)
        if pace:
            await asyncio.sleep(start + count * pace - loop.time())
    return response


if __name__ == "__main__":
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/{workload}/chat/completions", _answer)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=2048, access_log=None)
