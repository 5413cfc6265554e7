"""A GLM host's bytes, made into a checked turn."""
