"""`vllm serve`, with the scripted engine in place of its engine core. Detokenizing and stop strings stay vLLM's."""

import asyncio
from types import SimpleNamespace

import numpy
from engine import Engine
from vllm.entrypoints.launchers.api_server import entry
from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason
from vllm.v1.engine.core_client import EngineCoreClient
from vllm.v1.metrics.stats import PrefillStats
from vllm.v1.outputs import LogprobsLists


class CoreClient:
    """The part of `EngineCoreClient` that chat uses."""

    def __init__(self, **_):
        self.resources = SimpleNamespace(engine_dead=False)
        self._engine, self._written, self._tasks = Engine(), asyncio.Queue(), {}

    async def _write(self, request):
        sampling, prompt = request.sampling_params, request.prompt_token_ids
        prefill = PrefillStats()
        prefill.set(len(prompt), self._engine.prefill(prompt), 0)
        async for token, finish in self._engine.decode(sampling.max_tokens):
            output = EngineCoreOutput(request.request_id, [token], prefill_stats=prefill)
            output.finish_reason = finish and FinishReason[finish.upper()]
            output.stop_reason = token if finish == "stop" else None
            if sampling.logprobs is not None:
                row = numpy.array([[token] * (1 + sampling.logprobs)])  # the sampled token, then the likeliest
                output.new_logprobs = LogprobsLists(row, row * 0.0, numpy.array([1]))
            await self._written.put(EngineCoreOutputs(outputs=[output]))
            prefill = None

    async def add_request_async(self, request):
        self._tasks[request.request_id] = asyncio.create_task(self._write(request))

    async def abort_requests_async(self, request_ids):
        for request_id in request_ids:
            if task := self._tasks.pop(request_id, None):
                task.cancel()

    async def get_output_async(self):
        return await self._written.get()

    async def get_supported_tasks_async(self):
        return ("generate",)

    async def reset_mm_cache_async(self):
        """There are no images."""

    def shutdown(self, timeout=None):
        """There is no process."""


EngineCoreClient.make_async_mp_client = CoreClient
entry.main()
