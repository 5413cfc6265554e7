"""The plugin's memory store, shared through the Redis that LiteLLM already has, if it has one."""

from collections.abc import Mapping
from typing import Any

import litellm
from litellm.caching.redis_cache import RedisCache

from litellm_glm.memory.store import Entries, Store
from litellm_glm.plugin.patches import proxy


class RedisBackend:
    def __init__(self, cache: RedisCache) -> None:
        # LiteLLM's own methods would parse the values and swallow the errors that tell us to stop waiting.
        self._client: Any = cache.redis_client
        self._namespaced = cache.check_and_fix_namespace

    def read(self, keys: list[str]) -> Entries:
        mget = getattr(self._client, "mget_nonatomic", self._client.mget)  # a cluster's keys lie in many slots
        values = mget([self._namespaced(key) for key in keys])
        found = zip(keys, values, strict=True)
        return {key: value.encode() if isinstance(value, str) else value for key, value in found if value}

    def write(self, entries: Mapping[str, bytes], seconds: int) -> None:
        pipeline = self._client.pipeline(transaction=False)
        for key, stored in entries.items():
            pipeline.set(self._namespaced(key), stored, ex=seconds)
        pipeline.execute()


def find_redis() -> RedisBackend | None:
    caches = (getattr(litellm.cache, "cache", None), *proxy.caches())
    return next((RedisBackend(cache) for cache in caches if isinstance(cache, RedisCache)), None)


STORE = Store(find_redis)
