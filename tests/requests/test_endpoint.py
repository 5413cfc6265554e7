"""Addresses are compared as values. Only the simulated host is ever connected to."""

import litellm
import pytest

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.core.endpoint import find_endpoint
from litellm_glm.errors import InvalidSettings, MissingKey
from litellm_glm.testing import SimulatedHost, Turn
from tests.support.samples import MESSAGES

ZAI, PLAN, ROUTER = (HOSTS[name].address for name in ("zai", "zai-coding", "openrouter"))
A, B, C = (f"https://{name}.example.com/v1" for name in "abc")


def find(host=None, api_base=None, api_key=None, **variables):
    return find_endpoint(host, api_base, api_key, variables.get)


@pytest.mark.parametrize(
    "given, address, host",
    [
        ({"api_base": A, "GLM_API_BASE": B, "ZAI_API_BASE": C}, A, "generic"),
        ({"GLM_API_BASE": B, "ZAI_API_BASE": C}, B, "generic"),
        ({"GLM_API_BASE": "", "ZAI_API_BASE": PLAN}, PLAN, "zai-coding"),
        ({}, ZAI, "zai"),
        ({"host": "zai-coding"}, PLAN, "zai-coding"),
        ({"ZAI_API_BASE": C}, C, "zai"),
        ({"host": "generic", "ZAI_API_BASE": C}, C, "generic"),
        ({"host": "openrouter", "ZAI_API_BASE": ZAI}, ROUTER, "openrouter"),
        ({"host": "vllm", "api_base": A}, A, "vllm"),
        ({"api_base": f" {A}/\n"}, A, "generic"),
        ({"api_base": f"{A}/chat/completions"}, A, "generic"),
    ],
    ids=str,
)
def test_the_address(given, address, host):
    endpoint = find(api_key="k", **given)
    assert (endpoint.url, endpoint.host.name) == (f"{address}/chat/completions", host)


def test_a_query_stays_at_the_end():
    assert find(api_base=f"{A}?version=2").url == f"{A}/chat/completions?version=2"


@pytest.mark.parametrize(
    "given, key",
    [
        ({"api_key": " given\n", "GLM_API_KEY": "glm"}, "given"),
        ({"GLM_API_KEY": "glm"}, "glm"),
        ({"GLM_API_KEY": "glm", "api_base": A}, "glm"),
        ({"GLM_API_KEY": ""}, "zai"),
        *[({"host": name}, "zai") for name, row in HOSTS.items() if row.vendor],
        ({"ZAI_API_BASE": A}, "zai"),
        ({"ZAI_API_BASE": A, "api_base": f"{A}/"}, "zai"),
    ],
    ids=str,
)
def test_the_key(given, key):
    assert find(ZAI_API_KEY="zai", **given).key == key


@pytest.mark.parametrize(
    "given",
    [
        *[{"host": name} for name, row in HOSTS.items() if row.address and not row.vendor],
        {"api_base": A},
        {"GLM_API_BASE": A},
        {"api_base": A, "host": "zai"},
        {"api_base": A, "ZAI_API_BASE": B},
        {"api_base": A, "ZAI_API_BASE": "not an address"},
        {"api_base": "https://a.example.com/other", "ZAI_API_BASE": A},
        {"api_base": ZAI.replace("https", "http")},
        {"api_base": "https://api.z.ai.example.com/api/paas/v4"},
        {"api_base": "https://api.z.ai@example.com/api/paas/v4"},
        {"api_base": "https://example.com/#@api.z.ai/"},
    ],
    ids=str,
)
def test_a_zai_key_never_drifts(given):
    if HOSTS[find(api_key="k", **given).host.name].needs_key:
        with pytest.raises(MissingKey, match="GLM_API_KEY"):
            find(ZAI_API_KEY="zai", **given)
    else:
        assert find(ZAI_API_KEY="zai", **given).key is None


def test_no_other_key_reaches_a_local_server(monkeypatch):
    for name in ("ZAI_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "not-for-this-host")
    with SimulatedHost(Turn("ok"), character="generic") as local:
        litellm.completion(model="glm/glm-5.2", api_base=local.url, messages=MESSAGES)
        monkeypatch.setenv("ZAI_API_BASE", local.url)
        litellm.completion(model="glm/glm-5.2", api_base=local.url, messages=MESSAGES)

    assert [request.headers.get("authorization") for request in local.requests] == [None, "Bearer not-for-this-host"]


@pytest.mark.parametrize(
    "given, named",
    [
        ({"api_base": "secret.example.com/v1"}, "api_base"),
        ({"api_base": "ftp://secret.example.com"}, "api_base"),
        ({"api_base": "http://example.com:secret"}, "api_base"),
        ({"api_base": "http://secret .example.com"}, "api_base"),
        ({"api_base": "http://example.com/secret\0"}, "api_base"),
        ({"host": "generic"}, "api_base"),
        ({"api_key": "secret\nx"}, "key"),
        ({"api_key": "secret…"}, "key"),
        ({"api_key": b"secret"}, "key"),
    ],
    ids=repr,
)
def test_a_bad_address_or_key_is_named_but_not_shown(given, named):
    with pytest.raises(InvalidSettings, match=named) as raised:
        find(**given)
    assert "secret" not in str(raised.value)


def test_an_endpoint_does_not_print_its_secrets():
    assert "secret" not in repr(find(api_base="https://me:secret@example.com", api_key="secret"))
