"""Real agent frameworks against a real proxy and the simulated host. `make test-clients` installs and runs them."""

import os
from pathlib import Path

# Set before any of them is imported: nothing here may report to its makers.
os.environ.update(
    ANTHROPIC_OPEN_TELEMETRY="false",
    DO_NOT_TRACK="1",
    DSPY_CACHEDIR=str(Path(__file__).parents[2] / ".pytest_cache" / "dspy"),
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    PYDANTIC_AI_NO_BANNER="1",
)
