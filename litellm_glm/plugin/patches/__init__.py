"""All that touches a private part of LiteLLM. `install.py` lists it, and `patch.py` has the rules."""
