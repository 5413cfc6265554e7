"""An address that nothing has named is asked, once, what server it is."""

import json
import time

import pytest

from litellm_glm.core.servers import Listing, Server, server_at
from litellm_glm.testing import Body, LoopbackServer, completion
from tests.support.samples import MESSAGES


class OwnServer(LoopbackServer):
    def __init__(self, listing):
        super().__init__()
        self.listing = listing

    def respond(self, request):
        return self.listing if request.path == "/v1/models" else Body(completion(content="Hi"))


def listing(**owners):
    return Body({"data": [{"id": name, "owned_by": owner} for name, owner in owners.items()]})


def asked(door, reply, settings=None):
    """The paths of two requests, and the first one's body."""
    server_at.cache_clear()
    with OwnServer(reply) as server:
        server.url, server.character = f"{server.origin}/v1", type("Unnamed", (), {"name": None})
        door.host = server
        request = {"messages": MESSAGES, "tools": None, "reasoning_effort": "none", "settings": settings}
        assert [door.ask(model="glm", **request).text for _ in range(2)] == ["Hi", "Hi"]
        chats = [each for each in server.requests if each.path != "/v1/models"]
        return len(server.requests) - len(chats), chats[0].body


@pytest.mark.doors("wrap", "async-wrap-stream")
def test_the_first_request_is_already_fitted_to_the_server(door):
    listings, body = asked(door, listing(other="sglang", glm="vllm"))
    assert (listings, body["chat_template_kwargs"]["enable_thinking"]) == (1, False)


@pytest.mark.doors("wrap", "async-wrap")
@pytest.mark.parametrize(
    "reply",
    [
        listing(glm="openai"),
        Body("<html>", 404),
        Body({"data": [1]}),
        Body({}, 503),
        Body({}, 403),
        Body({}, dropped=True),
    ],
)
def test_any_other_answer_means_a_generic_host(door, reply):
    listings, body = asked(door, reply)
    assert (listings, body["reasoning_effort"]) == (1, "none")


@pytest.mark.doors("wrap")
def test_a_named_host_is_not_asked(door):
    assert asked(door, listing(glm="vllm"), {"host": "generic"})[0] == 0


@pytest.mark.parametrize(
    ("address", "own"), [("http://gpu-box:8000", True), ("http://10.0.0.7", True), ("https://api.example.com", False)]
)
def test_only_a_private_address_is_taken_to_cost_nothing(address, own):
    host = Server({"glm:latest": "library"}).host_for("glm", address)
    assert (host.name, host.own_hardware) == ("ollama", own)


@pytest.mark.parametrize(
    ("model", "owner", "name"), [("hf.co/unsloth/glm:Q4", "unsloth", "ollama"), ("z-ai/glm:free", "z-ai", None)]
)
def test_ollama_is_known_by_a_model_from_hugging_face(model, owner, name):
    server = Server()
    asking = Listing(server, "http://gpu-box:8000/v1/chat/completions")
    asking.feed(json.dumps({"data": [{"id": model, "owned_by": owner}]}).encode())
    asking.close()
    assert getattr(server.host_for(model, "http://gpu-box:8000"), "name", None) == name


@pytest.mark.parametrize(("status", "body", "wait"), [(401, b"{}", 0), (503, b"{}", 30), (200, b'{"data": [', 30)])
def test_a_listing_that_fails_leaves_what_was_known(status, body, wait):
    server = Server({"glm": "vllm"})
    asking = Listing(server, "http://gpu-box:8000/v1/chat/completions")
    asking.status = status
    asking.feed(body)
    asking.close()
    assert server.host_for("glm", "http://gpu-box:8000").name == "vllm"
    assert server.listing_due <= time.monotonic() + wait


def test_what_replies_showed_is_forgotten_and_the_list_is_not():
    server = Server({"glm": "vllm"}, gives_raw_text=False, forgets_at=0).current()
    assert (server.owners, server.gives_raw_text) == ({"glm": "vllm"}, True)
