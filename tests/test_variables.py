"""Settings from `GLM_` variables, for programs that cannot pass `model_info`."""

import pytest

from litellm_glm.errors import InvalidSettings
from litellm_glm.settings import Settings, read_settings
from litellm_glm.testing import Call, Turn

VARIABLES = {"GLM_PREAMBLE": "keep", "GLM_REASKS": "3", "GLM_STOP_LOOPS": "false ", "GLM_HOST": ""}


@pytest.mark.parametrize("given", [{"reasks": 2}, Settings(reasks=2)])
def test_they_fill_in_what_was_not_given(given):
    assert read_settings(given, VARIABLES.get) == Settings(preamble="keep", reasks=2, stop_loops=False)


def test_a_bad_one_is_named_without_its_value():
    with pytest.raises(InvalidSettings, match="the variable GLM_HOST cannot be used: it should be one of") as raised:
        read_settings(None, {"GLM_HOST": "misplaced-secret"}.get)
    assert "misplaced-secret" not in str(raised.value)


@pytest.mark.doors("wrap")
def test_a_door_reads_them(door, monkeypatch):
    monkeypatch.setenv("GLM_PREAMBLE", "keep")
    assert door.ask(Turn("One moment.", calls=[Call("run_tests")])).text == "One moment."
