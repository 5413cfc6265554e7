"""The servers still do what the simulated host says of them."""

from tests.hosts.cases import CASES
from tests.hosts.damage import DAMAGE, as_parsed


def test_a_client_that_trusts_the_parser_gets_the_damage(server, relay):
    expected, found = {key: damage for key, damage in DAMAGE.items() if key[0] == server.name}, {}
    for key in expected:
        _, name, stream = key
        relay.script(*CASES[name].scripts)
        found[key] = as_parsed(
            relay.url, {"model": server.model, "stream": stream, **CASES[name].fields(server.tokens_of)}
        )
    assert found == expected
