import pytest

from tests.clients.weather import Structured, ToolLoop

LOOP_FAULTS = (
    "cut_arguments",
    "cut_stream",
    "duplicate_ids",
    "markup_in_text",
    "missing_ids",
    "object_arguments",
    "reasoning_only",
    "stop_beside_calls",
    "think_tags",
    "values_as_strings",
)
JSON_FAULTS = ("fenced_json", "ignored_schema", "network_error", "think_tags")
TOOL_FAULTS = ("cut_arguments", "markup_in_text", "reasoning_only", "values_as_strings")


@pytest.fixture(params=[None, *LOOP_FAULTS], ids=lambda fault: fault or "sound")
def loop(request, host):
    yield from _played(ToolLoop(host, request.param))


@pytest.fixture(params=[None, *JSON_FAULTS], ids=lambda fault: fault or "sound")
def json_output(request, host):
    yield from _played(Structured(host, request.param))


@pytest.fixture(params=[None, *TOOL_FAULTS], ids=lambda fault: fault or "sound")
def tool_output(request, host):
    yield from _played(Structured(host, request.param))


def _played(scene):
    yield scene
    assert bool(scene.faults) == bool(scene.fault), "the fault never applied"


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def stream(request):
    return request.param
