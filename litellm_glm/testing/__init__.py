"""A simulated GLM host on loopback, for tests that need no key.

It shares no code with the provider, so that a mistake in one is not repeated in the other.
"""

from litellm_glm.testing.characters import CHARACTERS, Character
from litellm_glm.testing.faults import FAULT_SUMMARIES, FAULTS
from litellm_glm.testing.host import Reply, SimulatedHost
from litellm_glm.testing.player import Player
from litellm_glm.testing.raw import DONE, DROP, KEEP_ALIVE, Body, Events, Pause
from litellm_glm.testing.refusals import Refusal
from litellm_glm.testing.server import LoopbackServer, Request
from litellm_glm.testing.software import Software
from litellm_glm.testing.turns import Call, Turn, Usage
from litellm_glm.testing.wire import chunk, completion

__all__ = [
    "CHARACTERS",
    "DONE",
    "DROP",
    "FAULTS",
    "FAULT_SUMMARIES",
    "KEEP_ALIVE",
    "Body",
    "Call",
    "Character",
    "Events",
    "LoopbackServer",
    "Pause",
    "Player",
    "Refusal",
    "Reply",
    "Request",
    "SimulatedHost",
    "Software",
    "Turn",
    "Usage",
    "chunk",
    "completion",
]
