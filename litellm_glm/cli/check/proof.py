"""Tries our guarantees on the installed LiteLLM, against the simulated host."""

import asyncio
import json
import warnings
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import litellm
from litellm.exceptions import RateLimitError
from litellm.router import Router

from litellm_glm.cli.check.view import Result
from litellm_glm.cli.proxies import has_proxy_extra
from litellm_glm.errors import MalformedToolArguments, quoted
from litellm_glm.plugin.frames import event_in
from litellm_glm.plugin.setup import register
from litellm_glm.testing import FAULTS, Call, Refusal, SimulatedHost, Turn

_SECONDS = 60
_QUESTION = "Read the Makefile."
_MESSAGES: Any = [{"role": "user", "content": _QUESTION}]
_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
_TOOLS = [{"type": "function", "function": {"name": "read_file", "parameters": _SCHEMA}}]
_ARGUMENTS = {"path": "Makefile"}
_SOUND = Turn(calls=[Call("read_file", _ARGUMENTS)])
_CUT = FAULTS["cut_arguments"](_SOUND)
_RATE_LIMIT = Refusal(1302)
_THOUGHT, _ANSWER = "Let me think.", "The fallback's answer."
_FAILS_THEN_ANSWERS = (Turn(reasoning=_THOUGHT, ending=_RATE_LIMIT), Turn(_ANSWER))


class _Broken(Exception):
    """A guarantee does not hold."""


def _expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise _Broken(f"{what}: {found!r} in place of {wanted!r}")


async def _expect_sound_call(router: Any) -> None:
    response = await router.acompletion("alone", _MESSAGES, tools=_TOOLS)
    calls = [
        (call.function.name, json.loads(call.function.arguments))
        for call in response.choices[0].message.tool_calls or ()
    ]
    _expect("calls", calls, [("read_file", _ARGUMENTS)])


async def _raised_by(call: Awaitable[object]) -> Exception:
    try:
        await call
    except Exception as error:
        return error
    raise _Broken("the call raised no error")


async def _repair(router: Any, host: SimulatedHost) -> None:
    host.script(FAULTS["markup_in_text"](_SOUND))
    await _expect_sound_call(router)
    _expect("asks", host.request_count, 1)


async def _second_ask(router: Any, host: SimulatedHost) -> None:
    host.script(_CUT, _SOUND)
    await _expect_sound_call(router)
    _expect("asks", host.request_count, 2)


async def _named_error(router: Any, host: SimulatedHost) -> None:
    host.script(_CUT)
    error = await _raised_by(router.acompletion("alone", _MESSAGES, tools=_TOOLS))
    if MalformedToolArguments.__name__ not in str(error):
        raise error


async def _early_refusal(router: Any, host: SimulatedHost) -> None:
    host.script(_RATE_LIMIT)
    # Past the Router, which opens a stream by itself and so would hide the loss.
    error = await _raised_by(litellm.acompletion(**_params(host), messages=_MESSAGES, stream=True))
    _expect("class", type(error).__name__, RateLimitError.__name__)


async def _fallback_on_chat(router: Any, host: SimulatedHost) -> None:
    host.script(*_FAILS_THEN_ANSWERS)
    stream = await router.acompletion("backed", _MESSAGES, stream=True)
    parts = [choice.delta async for chunk in stream for choice in chunk.choices]
    _expect("reasoning", "".join(getattr(part, "reasoning_content", None) or "" for part in parts), _THOUGHT)
    _expect("text", "".join(part.content or "" for part in parts), _ANSWER)


async def _fallback_on_messages(router: Any, host: SimulatedHost) -> None:
    host.script(*_FAILS_THEN_ANSWERS)
    thinking = {"type": "enabled", "budget_tokens": 1024}
    stream = await router.aanthropic_messages(
        model="backed", messages=_MESSAGES, max_tokens=2048, thinking=thinking, stream=True
    )
    events = list(map(event_in, b"".join([data async for data in stream]).split(b"\n\n")))
    kinds = [event.get("type") for event in events]
    blocks = [(event["index"], event["content_block"]["type"]) for event in events if "content_block" in event]
    _expect("starts and ends", (kinds.count("message_start"), kinds.count("message_stop")), (1, 1))
    _expect("blocks", blocks, [(0, "thinking"), (1, "text")])
    _expect("text", "".join(event.get("delta", {}).get("text", "") for event in events), _ANSWER)


async def _fallback_on_responses(router: Any, host: SimulatedHost) -> None:
    host.script(*_FAILS_THEN_ANSWERS)
    stream = await router.aresponses(model="backed", input=_QUESTION, stream=True)
    events = [event.model_dump(mode="json") async for event in stream]
    kinds = [event["type"] for event in events]
    items = [(event["output_index"], event["item"]["type"]) for event in events if event["type"].endswith("item.done")]
    _expect("starts and ends", (kinds.count("response.created"), kinds.count("response.completed")), (1, 1))
    _expect("items", items, [(0, "reasoning"), (1, "message")])
    _expect("text", "".join(event["delta"] for event in events if event["type"].endswith("output_text.delta")), _ANSWER)


_GUARANTEES: dict[str, Callable[[Any, SimulatedHost], Awaitable[None]]] = {
    "A call written as markup is repaired": _repair,
    "A cut call is asked for again": _second_ask,
    "A call that stays cut is a named error": _named_error,
    "An early 429 on an async stream keeps its class": _early_refusal,
    "A fallback follows reasoning on chat": _fallback_on_chat,
    # LiteLLM's Messages bridge imports the proxy's packages.
    **({"A fallback follows reasoning on Messages": _fallback_on_messages} if has_proxy_extra() else {}),
    "A fallback follows reasoning on Responses": _fallback_on_responses,
}


def prove() -> list[Result]:
    litellm.suppress_debug_info, litellm.telemetry = True, False
    with warnings.catch_warnings(), SimulatedHost() as host:
        warnings.simplefilter("ignore")  # pydantic's, about LiteLLM's own objects
        if has_proxy_extra():
            import_module("litellm.proxy.proxy_server")  # so that the proxy's patches are installed too
        register()
        return asyncio.run(_try_each(host))


async def _try_each(host: SimulatedHost) -> list[Result]:
    results = []
    for guarantee, attempt in _GUARANTEES.items():
        host.reset()
        failure = None
        try:
            with _router(host) as router:
                async with asyncio.timeout(_SECONDS):
                    await attempt(router, host)
        except _Broken as error:
            failure = str(error)
        except Exception as error:  # a changed LiteLLM may raise anything
            failure = f"{type(error).__name__}: {quoted(error, 200)}"
        results.append(Result(guarantee, failure))
    return results


def _params(host: SimulatedHost) -> dict[str, Any]:
    return {"model": "glm/glm-5.2", "api_base": host.url, "api_key": "simulated-key"}


@contextmanager
def _router(host: SimulatedHost) -> Iterator[Any]:
    deployments: Any = [
        {"model_name": name, "litellm_params": _params(host), "model_info": {"glm": {"host": "zai"}}}
        for name in ("alone", "backed")
    ]
    router = Router(deployments, fallbacks=[{"backed": ["alone"]}], num_retries=0, disable_cooldowns=True)
    try:
        yield router
    finally:
        router.discard()
