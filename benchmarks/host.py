"""Replays the simulated host's replies from a process of its own, cheaply enough to pace hundreds of streams.

`/<workload>/chat/completions` gives that workload's turn, and `/<workload>/chat/completions` with the header
`x-remembered: N` the Nth of the turns that memory is to hold.
"""

import asyncio
import sys
from functools import cache

from aiohttp import web

from benchmarks.workloads import WORKLOADS
from litellm_glm.testing import CHARACTERS, Body, Pause, Usage
from litellm_glm.testing.raw import to_bytes, to_json
from litellm_glm.testing.wire import Answer

_WRITE = 16 * 1024  # bytes of a burst in each write, as in a TLS record


@cache
def _rendered(name, remembered):
    workload = WORKLOADS[name]
    turn = workload.turn if remembered is None else workload.remembered[int(remembered)]
    body = {"model": "glm-5.2", "stream": workload.streamed}
    reply = Answer(turn, Usage(4000, 350, 3000, 250), body, CHARACTERS["zai"], 1, splits_calls=True).lay_out()
    if isinstance(reply, Body):
        return to_bytes(to_json(reply.content))
    texts = [event if isinstance(event, str) else to_json(event) for event in reply.events if type(event) is not Pause]
    frames = [to_bytes(f"data: {text}\n\n") for text in texts]
    # Each event is an HTTP chunk of its own, as on a live stream.
    chunks = [b"%x\r\n%b\r\n" % (len(frame), frame) for frame in frames]
    if turn.pace:
        return chunks
    whole = b"".join(chunks)
    return [whole[start : start + _WRITE] for start in range(0, len(whole), _WRITE)]


async def _answer(request):
    await request.read()
    name = request.match_info["workload"]
    reply, pace = _rendered(name, request.headers.get("x-remembered")), WORKLOADS[name].turn.pace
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
