"""The real coding agents, through `litellm-glm run`. `make test-agents` installs them and cuts off the network."""
