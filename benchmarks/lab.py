"""The processes that a benchmark runs against, each started when it is first needed."""

import asyncio
import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import aiohttp
import litellm

import litellm_glm
from benchmarks.workloads import WORKLOADS
from tests.support.processes import MASTER_KEY, free_port, proxy_process, serving
from tests.support.samples import KEY

PROVIDERS = ("zai", "glm")
_ROOT = Path(__file__).parent.parent


def target(provider, address, host="zai"):
    """The arguments that send a request to an address through a provider."""
    params = {"model": f"{provider}/glm-5.2", "api_base": address, "api_key": KEY}
    # Without it, zai/ refuses `response_format`.
    return params | ({"model_info": {"glm": {"host": host}}} if provider == "glm" else {"drop_params": True})


def deployment(name, provider, address, host="zai"):
    params = target(provider, address, host)
    return {"model_name": name, "model_info": params.pop("model_info", {}), "litellm_params": params}


class Lab(ExitStack):
    def __init__(self):
        super().__init__()
        litellm.suppress_debug_info = True
        litellm.telemetry = False
        litellm_glm.register()
        self.folder = self.enter_context(tempfile.TemporaryDirectory())
        self.run = asyncio.new_event_loop().run_until_complete

    @cached_property
    def host(self):
        port = free_port()
        command = [sys.executable, "-m", "benchmarks.host", str(port)]
        return self.enter_context(serving(command, port, self.folder, {"PYTHONPATH": str(_ROOT)}))

    def address(self, workload):
        return f"{self.host.url}/{workload.name}"

    def target(self, provider, workload):
        return target(provider, self.address(workload), workload.host)

    @cached_property
    def proxy(self):
        """One worker that serves both providers, under the names `<provider>-<workload>`."""
        return self.start_proxy({"model_list": self._deployments()})

    @cached_property
    def _metered_proxy(self):
        return self.start_proxy({"model_list": self._deployments(), "litellm_settings": {"callbacks": ["prometheus"]}})

    def proxy_for(self, interface):
        return self._metered_proxy if interface == "metrics" else self.proxy

    def _deployments(self):
        return [
            deployment(f"{provider}-{workload.name}", provider, self.address(workload), workload.host)
            for provider in PROVIDERS
            for workload in WORKLOADS.values()
        ]

    def start_proxy(self, config):
        # By default the proxy closes an idle connection after 5 s, which can be just as a client reuses it.
        return self.enter_context(proxy_process(config, self.folder, {"KEEPALIVE_TIMEOUT": "600"}))

    @cached_property
    def session(self):
        """An HTTP client for the proxy. Read it outside the event loop first."""

        async def opened():
            headers = {"authorization": f"Bearer {MASTER_KEY}", "content-type": "application/json"}
            return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers, read_bufsize=2**22)

        session = self.run(opened())
        self.callback(lambda: self.run(session.close()))
        return session
