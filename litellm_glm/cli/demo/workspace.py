"""The demo's task and tools: a service with a wrong port. All of it is in memory, and nothing is executed."""

import re

from litellm_glm.schema.jsontext import Json

TASK = "The shop's health check fails. Find the cause and fix it."
_DATABASE_PORT = 5432


def _tool(name: str, description: str, /, **types: str) -> Json:
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = [
    _tool("check_health", "Restart the shop and run its health check."),
    _tool("tail_log", "Show the last lines of the shop's log.", lines="integer"),
    _tool("read_file", "Read shop.ini or db.ini.", path="string"),
    _tool("write_file", "Replace the text of shop.ini.", path="string", text="string"),
]


class Workspace:
    def __init__(self) -> None:
        self._files = {"shop.ini": "port=5423\n", "db.ini": f"listen_port={_DATABASE_PORT}\n"}
        self._log = ["INFO starting", "INFO reading shop.ini", "ERROR database: connection refused on port 5423"]

    @property
    def healthy(self) -> bool:
        return bool(re.search(rf"^port *= *{_DATABASE_PORT}\b", self._files["shop.ini"], re.MULTILINE))

    def check_health(self) -> str:
        return "passed" if self.healthy else "failed: no database"

    def tail_log(self, lines: int) -> str:
        if not isinstance(lines, int):
            raise TypeError("lines must be an integer")
        return "\n".join(self._log[-lines:])

    def read_file(self, path: str) -> str:
        return self._files[path]

    def write_file(self, path: str, text: str) -> str:
        if path != "shop.ini":
            raise PermissionError("only shop.ini can be written")
        self._files[path] = str(text)
        return "written"
