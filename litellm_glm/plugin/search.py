"""The web search tools of Messages and Responses, as Z.ai's own."""

from dataclasses import dataclass
from typing import NamedTuple

from litellm_glm.catalog.hosts import Host
from litellm_glm.errors import UnsupportedRequest
from litellm_glm.schema.jsontext import Json

_TOOL = "web_search"


class Source(NamedTuple):
    url: str
    title: str


@dataclass(frozen=True)
class Search:
    required: bool  # the request exists to search: it has no other tool, or forces this one
    domain: str | None  # the only one to be searched
    obstacle: str | None  # a restriction that Z.ai's search cannot keep to

    def tool_for(self, host: Host) -> Json | None:
        """None if it is merely offered and cannot be had. `drop_params` is no excuse: agents always have it on."""
        obstacle = self.obstacle if _TOOL in (host.tool_types or ()) else "this host has no web search"
        if obstacle and self.required:
            raise UnsupportedRequest(f"The web_search tool cannot be honoured: {obstacle}.")
        if obstacle:
            return None
        engine = "search_std" if host.name.startswith("bigmodel") else "search-prime"
        options: Json = {"enable": True, "search_engine": engine, "search_result": True}
        options |= {"require_search": True} if self.required else {}
        options |= {"search_domain_filter": self.domain} if self.domain else {}
        return {"type": _TOOL, _TOOL: options}


def search_in(tools: list[Json], choice: object) -> Search | None:
    """In either API's layout."""
    tool = next(filter(_is_search, tools), None)
    mode = choice.get("type") if isinstance(choice, dict) else choice
    if tool is None or mode == "none":
        return None
    is_forced = str(mode).startswith(_TOOL) or (
        isinstance(choice, dict) and mode == "tool" and choice.get("name") == _TOOL
    )
    filters = given if isinstance(given := tool.get("filters"), dict) else tool
    allowed = filters.get("allowed_domains") or []
    obstacle = None
    if tool.get("external_web_access") is False:
        obstacle = "Z.ai has no offline search"
    elif filters.get("blocked_domains") or not isinstance(allowed, list) or len(allowed) > 1:
        obstacle = "Z.ai can keep a search to one allowed domain, and cannot block any"
    return Search(
        is_forced or all(map(_is_search, tools)), str(allowed[0]) if allowed and not obstacle else None, obstacle
    )


def sources_in(completion: Json) -> list[Source]:
    results = found if isinstance(found := completion.get(_TOOL), list) else []
    linked = [result for result in results if isinstance(result, dict) and result.get("link")]
    return [Source(str(result["link"]), str(result.get("title") or result["link"])) for result in linked]


def _is_search(tool: Json) -> bool:
    return str(tool.get("type")).startswith(_TOOL)
