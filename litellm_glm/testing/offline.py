"""Keeps LiteLLM from fetching its tables from the network. Apply it before LiteLLM is imported."""

_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
OFFLINE = {f"LITELLM_LOCAL_{table}": "True" for table in _TABLES}
