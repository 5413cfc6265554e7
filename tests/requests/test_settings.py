import pytest

from litellm_glm.errors import InvalidSettings
from litellm_glm.settings import Settings, read_settings
from tests.support.doors import SDK


@pytest.mark.parametrize("given", [{"reasks": 2}, {"reasks": "2"}, Settings(reasks=2)])
def test_settings_are_read(given):
    assert read_settings(given) == Settings(reasks=2) != read_settings(None)


@pytest.mark.parametrize(
    "given, named",
    [
        ({"preambel": "keep"}, "'preambel' is not a setting .*preamble"),
        ({"preamble": "drop"}, "preamble is 'drop'.*'keep'"),
        ({"host": "z.ai"}, "host is 'z.ai': it should be one of .*zai-coding"),
        ({"reasks": -1}, "reasks is '-1'"),
        ({"memory": "perhaps", "reasks": 11}, "reasks is '11'.*memory is 'perhaps'"),
        ("keep", "glm is 'keep'"),
    ],
)
def test_a_bad_setting_is_named(given, named):
    with pytest.raises(InvalidSettings, match=named):
        read_settings(given)


@pytest.mark.doors(*SDK)
def test_a_bad_setting_is_a_400_that_hides_its_value(door, host):
    error = door.ask(settings={"api_key": "misplaced-secret"}).error

    assert (error.status_code, host.request_count) == (400, 0)
    assert "'api_key' is not a setting" in str(error)
    assert "misplaced-secret" not in str(error) + str(error.__cause__)
