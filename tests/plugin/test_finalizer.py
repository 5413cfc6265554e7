"""A context variable that is set during a garbage collection can crash Python 3.11 and older."""

import contextvars
import sys

import litellm
import pytest
from litellm._logging import trace_id_var

from tests.support.doors import sdk_target
from tests.support.samples import MESSAGES


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the patch is not needed, and not installed")
@pytest.mark.parametrize("correlated", [False, True])
def test_a_streams_finalizer_sets_context_variables_only_to_change_them(host, run, monkeypatch, correlated):
    async def opened():
        stream = await litellm.acompletion(**sdk_target(host), messages=MESSAGES, stream=True)
        context = contextvars.copy_context() if correlated else contextvars.Context()
        await stream.aclose()
        return stream, context

    monkeypatch.setattr(litellm, "request_correlation_in_logs", correlated)
    stream, context = run(opened())
    assert bool(context.get(trace_id_var)) == correlated

    context.run(stream.__del__)

    assert context.get(trace_id_var) == ("" if correlated else None)
