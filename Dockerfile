# LiteLLM's proxy with the glm/* provider. See docs/production.md.
ARG LITELLM_IMAGE
FROM astral/uv:0.14.0 AS uv
FROM ${LITELLM_IMAGE}

# The image has no pip. uv is lent to this one step, and leaves the image's LiteLLM as it is.
RUN --mount=from=uv,source=/uv,target=/tmp/uv --mount=target=/tmp/litellm-glm \
    /tmp/uv pip install --no-cache --python "$(command -v python)" /tmp/litellm-glm && litellm-glm --help >/dev/null
