"""`litellm-glm run`: a coding agent behind a private proxy, or a Python program that calls LiteLLM itself.

The proxy's process imports this package too, so it imports nothing.
"""
