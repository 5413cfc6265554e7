"""What LiteLLM asks a provider about parameters. Ours takes them all: the core lowers, reports or refuses each."""

from typing import Any, NoReturn

from litellm.constants import DEFAULT_CHAT_COMPLETION_PARAM_VALUES
from litellm.llms.base_llm.chat.transformation import BaseConfig, BaseLLMException

from litellm_glm.core.request.parameters import DEMANDS, ELSEWHERE, HINTS
from litellm_glm.plugin.patches import stops
from litellm_glm.schema.jsontext import Json

_TAKEN = {*ELSEWHERE, *HINTS, *DEMANDS, "temperature", "top_p", "max_tokens", "max_completion_tokens"}
_TAKEN |= {"extra_headers", "max_retries"}
_SUPPORTED = sorted((_TAKEN & DEFAULT_CHAT_COMPLETION_PARAM_VALUES.keys()) - {"model", "messages", "drop_params"})


class ChatConfig(BaseConfig):
    def get_supported_openai_params(self, model: str) -> list[str]:
        return list(_SUPPORTED)  # LiteLLM extends the list that it is given

    def map_openai_params(self, non_default_params: Json, optional_params: Json, *_: Any, **__: Any) -> Json:
        params = optional_params | non_default_params
        return params | {"stop": stops.as_given(params["stop"])} if "stop" in params else params

    def translate_developer_role_to_system_role(self, messages: Any, *_: Any, **__: Any) -> Any:
        return messages  # the core does this, and reports it

    def get_error_class(self, error_message: str, status_code: int, headers: Any) -> BaseLLMException:
        return BaseLLMException(status_code, error_message, headers)

    def _not_ours(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("glm/* is served by its custom handler. Is it missing from custom_provider_map?")

    # LiteLLM's own HTTP handler would call these.
    validate_environment = transform_request = transform_response = _not_ours
