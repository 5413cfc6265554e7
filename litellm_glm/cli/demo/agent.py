"""An ordinary agent loop, written for OpenAI. It knows nothing of GLM."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from litellm_glm.cli.demo.workspace import TASK, TOOLS, Workspace
from litellm_glm.schema.jsontext import Json

ERROR = "error: "
MAX_TURNS = 12


def agent_loop(complete: Callable[..., Any], workspace: Workspace) -> Iterator[tuple[Any, list[str]]]:
    """Yields each response with the results of its calls. A response without calls is the answer."""
    messages: list[Json] = [
        {"role": "system", "content": "You look after a web shop. Use the tools, and end with one short sentence."},
        {"role": "user", "content": TASK},
    ]
    for _ in range(MAX_TURNS):
        response = complete(messages=messages, tools=TOOLS)
        if response.choices[0].finish_reason == "length":
            yield response, []
            continue  # a cut turn is worth another try
        message = response.choices[0].message
        messages.append(message.model_dump(exclude_none=True))
        results = []
        for call in message.tool_calls or []:
            results.append(_run_tool(workspace, call.function.name, call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": results[-1]})
        yield response, results
        if not results:
            return


def _run_tool(workspace: Workspace, name: str, arguments: str) -> str:
    """The model is told of a failure, so that it can try again."""
    tools = {tool["function"]["name"]: tool["function"] for tool in TOOLS}
    try:
        values = json.loads(arguments)
        if missing := [key for key in tools[name]["parameters"]["required"] if key not in values]:
            return f"{ERROR}{missing[0]} is missing"
        return str(getattr(workspace, name)(**values))
    except KeyError as error:
        return f"{ERROR}there is no {error}"
    except (TypeError, ValueError, OSError) as error:
        return f"{ERROR}{error}"
