"""What `run` tells its private proxy of the host."""

import json

import pytest

from litellm_glm.cli.deployment import find_deployment
from litellm_glm.cli.run.proxy import setup_for
from litellm_glm.cli.screen import Screen


@pytest.mark.parametrize(
    ("host", "address", "settings"),
    [
        (None, "http://gpu-box:8000/v1", {}),
        (None, "https://ollama.com/v1", {}),
        ("generic", "http://gpu-box:8000/v1", {"host": "generic"}),
    ],
)
def test_only_a_host_that_is_known_is_named(tmp_path, host, address, settings):
    setup = setup_for(find_deployment(Screen(as_json=False), "glm-5.2", host, address, None), None, tmp_path)
    assert json.loads(setup.config.read_text())["model_list"][0]["model_info"] == {"glm": settings}
