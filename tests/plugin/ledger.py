"""A logging callback, for this process or a proxy's, that writes down what LiteLLM told it."""

import json
import os
import time
import uuid
from pathlib import Path

from litellm.integrations.custom_logger import CustomLogger

import litellm_glm

FILE_VARIABLE = "TEST_LEDGER_FILE"
_PATIENCE = 30  # seconds


class Ledger(CustomLogger):
    def __init__(self, path, pause=time.sleep):
        super().__init__()
        self.mark = uuid.uuid4().hex  # as the prompt, it tells a request from earlier ones that are logged late
        self._path, self._pause = Path(path), pause
        self._path.touch()

    def renew(self):
        self.mark = uuid.uuid4().hex

    @property
    def messages(self):
        return [{"role": "user", "content": self.mark}]

    def entries(self):
        return [json.loads(line) for line in self._path.read_text().split("\n")[:-1] if self.mark in line]

    def wait_for(self, status):
        """The last entry with this status. LiteLLM logs in the background."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            if found := [entry for entry in self.entries() if entry["status"] == status]:
                return found[-1]
            assert time.monotonic() < deadline, f"no {status} was logged"
            self._pause(0.01)

    def log_success_event(self, kwargs, response_obj, start_time, end_time):
        logged, report = kwargs["standard_logging_object"], litellm_glm.report(kwargs)
        entry = {
            "status": logged["status"],
            "cost": logged["response_cost"],
            "tokens": [logged["prompt_tokens"], logged["completion_tokens"]],
            "report": report and report.model_dump(),
            "logged": logged,
            "limited": getattr(getattr(response_obj, "usage", None), "total_tokens", None),  # what token limits count
            "everything": str([kwargs, response_obj]) if "everything" in logged["request_tags"] else None,
        }
        with self._path.open("a") as file:
            file.write(json.dumps(entry, default=str) + "\n")

    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        self.log_success_event(kwargs, response_obj, start_time, end_time)

    log_failure_event = log_success_event
    async_log_failure_event = async_log_success_event


IN_PROXY = Ledger(os.environ.get(FILE_VARIABLE, os.devnull))
