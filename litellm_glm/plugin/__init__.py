"""The door into LiteLLM, and the only package that imports it."""

PROVIDER = "glm"
