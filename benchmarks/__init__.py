"""`glm/` against LiteLLM's `zai/`, on a simulated host. docs/performance.md gives the method."""

import tests  # noqa: F401  It keeps LiteLLM offline and the developer's keys out.
