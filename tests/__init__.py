import os

from litellm_glm.testing.offline import OFFLINE

os.environ.update(OFFLINE)
os.environ["LITELLM_MODE"] = "PRODUCTION"  # otherwise LiteLLM loads a developer's .env, keys and all
for name in list(os.environ):
    if name.startswith(("GLM_", "ZAI_", "OPENAI_", "ANTHROPIC_", "REDIS_")):
        del os.environ[name]
