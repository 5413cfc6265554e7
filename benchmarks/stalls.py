"""How long one request holds the event loop of a real proxy, with all that LiteLLM does for it.

It plays every dimension of `scaling` at its larger size, and replies that are just within a stated limit, plain and
streamed on each API. A row shows the worst of those ways. If that is over the goal, zai/ is given the same request.
Words on the command line pick cases by name.
"""

import asyncio
import json
import shutil
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

from aiohttp import web

from benchmarks.cpu import clock_of, once_idle
from benchmarks.dimensions import AT_THE_LIMITS, DIMENSIONS, USER
from benchmarks.lab import PROVIDERS, Lab, deployment
from benchmarks.routes import ROUTES
from tests.replies.playing import Said
from tests.support.processes import free_port
from tests.support.samples import TOOLS

GOAL = 100  # milliseconds
_TRIES = 3  # of a request that is over the goal: LiteLLM imports much on first use, and the machine may pause
_RIVALS_TIME = 90  # seconds. On Responses it sends an event for every ten characters of a call.
_APIS = ("proxy", "messages", "responses")
_OF_THE_DEPLOYMENT = ("settings", "host", "model")
_PIECE = 1024  # characters in a delta, where a case that was written as plain is streamed


def _cases(words):
    sized = [(name, each.build, each.usual * 10) for name, each in DIMENSIONS.items()]
    sized += [(name, each.build, each.usual) for name, each in AT_THE_LIMITS.items()]
    return {name: build(size) for name, build, size in sized if not words or any(word in name for word in words)}


def _deployment(provider, at, case, port):
    entry = deployment(f"{provider}-{at}", provider, f"http://127.0.0.1:{port}/{at}", case.request.get("host", "zai"))
    entry["litellm_params"]["model"] = f"{provider}/{case.request.get('model', 'glm-5.2')}"
    entry["model_info"].get("glm", {}).update(case.request.get("settings", {}))
    return entry


def _start_proxy(lab, cases, port):
    shutil.copy(Path(__file__).with_name("heartbeat.py"), lab.folder)
    models = [_deployment(provider, at, case, port) for provider in PROVIDERS for at, case in enumerate(cases)]
    routing = {"num_retries": 0, "disable_cooldowns": True}
    return lab.start_proxy(
        {"model_list": models, "router_settings": routing, "litellm_settings": {"callbacks": ["heartbeat.handler"]}}
    )


async def _start_host(cases, port):
    async def answer(request):
        case, body = cases[int(request.match_info["case"])], json.loads(await request.read())
        reply = case.reply
        if isinstance(reply, Said):
            reply = (reply if case.request.get("stream") else replace(reply, piece=_PIECE))(body)
        kind = "text/event-stream" if reply[0].startswith(b"data:") else "application/json"
        return web.Response(body=b"".join(reply), content_type=kind)

    app = web.Application(client_max_size=2**28)
    app.router.add_post("/{case}/chat/completions", answer)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    return runner


def _ways(case):
    given = {name: value for name, value in case.request.items() if name not in _OF_THE_DEPLOYMENT}
    modes = (False, True) if isinstance(case.reply, Said) else (bool(given.get("stream")),)
    for api, stream in product(_APIS, modes):
        path, translated, _ = ROUTES[api]
        yield path, translated({"messages": [USER], "tools": TOOLS} | given | {"stream": stream})


async def _held(session, proxy, path, body):
    """The milliseconds of each try, and how the last one ended."""
    content, pauses = json.dumps(body).encode(), []
    while len(pauses) < _TRIES and min(pauses, default=GOAL) >= GOAL:
        await (await session.get(f"{proxy.url}/held")).read()
        async with session.post(proxy.url + path, data=content) as response:
            ending = (await response.read())[-4096:]
        await once_idle(clock_of(proxy.process.pid), share=0.5)  # the heartbeat keeps it from being wholly idle
        pauses.append(1000 * await (await session.get(f"{proxy.url}/held")).json())
    return pauses, "error" if response.ok and b'"error":{' in ending.replace(b" ", b"") else str(response.status)


async def _held_by_rival(*request):
    try:
        pauses, outcome = await asyncio.wait_for(_held(*request), _RIVALS_TIME)
    except TimeoutError:
        return f"not done in {_RIVALS_TIME} s"
    return f"{min(pauses):,.0f} ({outcome})"


def main(words):
    cases, port = _cases(words), free_port()
    with Lab() as lab:
        host = lab.run(_start_host([*cases.values()], port))
        lab.callback(lambda: lab.run(host.cleanup()))
        proxy, session = _start_proxy(lab, cases.values(), port), lab.session
        print("| Case | Held, ms | On a first try | Outcomes | Worst on | zai/ there |\n|---|--:|--:|---|---|--:|")
        for at, (name, case) in enumerate(cases.items()):
            seen = [
                (*lab.run(_held(session, proxy, path, body | {"model": f"glm-{at}"})), path, body)
                for path, body in _ways(case)
            ]
            pauses, _, path, body = max(seen, key=lambda way: min(way[0]))
            first, outcomes = max(way[0][0] for way in seen), ", ".join(sorted({way[1] for way in seen}))
            where, rival = path + (", streamed" if body["stream"] else ""), ""
            if min(pauses) > GOAL:
                rival = lab.run(_held_by_rival(session, proxy, path, body | {"model": f"zai-{at}"}))
            print(f"| {name} | {min(pauses):,.0f} | {first:,.0f} | {outcomes} | {where} | {rival} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
