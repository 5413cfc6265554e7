"""The door into the openai SDK: `wrap()` works at a client's HTTP layer, beneath all of the SDK's ways to ask."""
