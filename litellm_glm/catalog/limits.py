"""Bounds on what we read, each far above real use. docs/replies.md states them."""

MAX_EVENT_BYTES = 16 * 2**20  # one stream event, or one plain reply
MAX_TURN_CHARS = 16 * 2**20  # reasoning, text and arguments together
MAX_KEPT_BYTES = 16 * 2**20  # one reply that is kept for a capture
MAX_CALLS = 1024
MAX_NAME_CHARS = 2**16  # a tool's name that comes in pieces, or a call's id
MAX_CHOICES = 128
MAX_DEPTH = 200  # nesting of arguments, JSON answers and schemas; pydantic's parser stops there too
MAX_JSON_MARKS = 2**21  # commas, colons and opening brackets of one JSON text, outside its strings
MAX_JSON_KEYS_IN_A_ROW = 2**17  # with no object among their values
MAX_STOPS = 256
MAX_STOP_CHARS = 1024  # of one stop string

# A schema past one of these is sent, but not checked.
MAX_SCHEMA_BYTES = 2**20
MAX_SCHEMA_PARTS = 16_384  # objects and lists
MAX_SCHEMA_PATH_CHARS = 8 * 2**20  # the paths to all of those, together
MAX_SCHEMA_REFS = 4096
MAX_PATTERN_CHARS = 8192
MAX_PATTERN_SIZE = 32_768  # characters, with each count such as {3} written out

# The CPU time for checking one reply against its schemas: a fixed part, and more for all beyond a short reply.
CHECK_SECONDS = 0.04
CHECK_SECONDS_PER_CHAR = 2e-6
SHORT_REPLY_CHARS = 48 * 2**10

MAX_INLINED_BYTES = 128 * 2**10  # what inlining references may add to one schema, and to all tools of a request
