# litellm --config proxy_config.yaml
# Needs ZAI_API_KEY, OPENAI_API_KEY, ANTHROPIC_API_KEY and LITELLM_MASTER_KEY in the environment.

model_list:
  - model_name: glm-5.2
    litellm_params:
      model: glm/glm-5.2
      api_key: os.environ/ZAI_API_KEY
      keepalive_seconds: 10 # for when the host itself is silent: load balancers drop idle streams
  - model_name: glm-5.3
    litellm_params:
      model: glm/glm-5.3
      api_key: os.environ/ZAI_API_KEY
      keepalive_seconds: 10
  - model_name: glm-4.7
    litellm_params:
      model: glm/glm-4.7
      api_key: os.environ/ZAI_API_KEY
      keepalive_seconds: 10
  - model_name: gpt-4.1
    litellm_params:
      model: openai/gpt-4.1
      api_key: os.environ/OPENAI_API_KEY
      drop_params: true # a request written for GLM may carry thinking or reasoning_effort
  - model_name: claude-sonnet
    litellm_params:
      model: anthropic/claude-sonnet-4-5
      api_key: os.environ/ANTHROPIC_API_KEY
      drop_params: true

router_settings:
  num_retries: 1 # each try may ask the host twice: see `reasks`
  fallbacks:
    - glm-5.2: [gpt-4.1, claude-sonnet]
    - glm-5.3: [gpt-4.1, claude-sonnet]
    - glm-4.7: [gpt-4.1, claude-sonnet]
  context_window_fallbacks:
    - glm-4.7: [glm-5.2] # from 200K tokens to 1M
    - glm-5.2: [gpt-4.1]
    - glm-5.3: [gpt-4.1]
  content_policy_fallbacks:
    - glm-5.2: [claude-sonnet]
    - glm-5.3: [claude-sonnet]
    - glm-4.7: [claude-sonnet]

litellm_settings:
  custom_provider_map: [{provider: glm, custom_handler: litellm_glm.handler}]
  # With several workers or machines, let them share GLM's memory. This caches no responses.
  # cache: true
  # cache_params: {type: redis, url: os.environ/REDIS_URL, supported_call_types: [], socket_timeout: 0.5}

general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY
