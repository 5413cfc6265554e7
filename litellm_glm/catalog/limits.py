"""Bounds on what we read, each far above real use. docs/replies.md states them."""

MAX_EVENT_BYTES = 16 * 2**20  # one stream event, or one plain reply
MAX_TURN_CHARS = 16 * 2**20  # reasoning, text and arguments together
MAX_KEPT_BYTES = 16 * 2**20  # one reply that is kept for a capture
MAX_CALLS = 1024
MAX_NAME_CHARS = 2**16  # a tool's name that comes in pieces
MAX_CHOICES = 128
MAX_DEPTH = 200  # nesting of arguments, JSON answers and schemas; pydantic's parser stops there too
MAX_SCHEMA_REFS = 4096
MAX_INLINED_BYTES = 128 * 2**10  # what inlining references may add to one schema, and to all tools of a request
