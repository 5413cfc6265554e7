"""A check that would take for ever is given up and never passes in silence. Ordinary ones are far from that."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from litellm_glm.catalog import limits
from litellm_glm.errors import ConstraintViolation, InvalidRequest, LimitExceeded
from litellm_glm.schema import validation
from litellm_glm.schema.budget import Budget
from litellm_glm.schema.schemas import schema_from
from tests.replies.playing import Said, call, markup, play
from tests.requests.lowering import as_schema, taking

ENDLESS = {"type": "string", "pattern": r"^(a|aa)+\1$"}
BAIT = "a" * 200 + "!"
NEVER_CHECKED = {
    "a pattern": (ENDLESS, BAIT),
    "a pattern under not": ({"not": ENDLESS}, BAIT),
    "a pattern beside a branch that fits": ({"oneOf": [ENDLESS, {}]}, BAIT),
    "a pattern for keys": ({"patternProperties": {ENDLESS["pattern"]: False}}, {BAIT: 1}),
    "many patterns": ({"anyOf": [{"pattern": rf"^(a|aa)+\1(?!{at})$"} for at in range(100)]}, BAIT),
    "branches times values": ({"items": {"anyOf": [{"minimum": 5000 - at} for at in range(5000)]}}, [1] * 20_000),
}


def holding(member):
    return {"type": "object", "properties": {"a": member}}


def fits(schema, value):
    with Budget(60).in_force():
        return schema_from(json.dumps(schema).encode()).fits(value)


def calling(value):
    return Said(calls=[call("plan", json.dumps({"a": value}))])


@pytest.mark.parametrize("member, value", NEVER_CHECKED.values(), ids=NEVER_CHECKED)
def test_a_check_that_is_given_up_is_reported_or_is_an_error(member, value):
    schema = holding(member)
    lenient = play(calling(value), tools=[taking(schema)])
    assert (lenient.calls, lenient.deltas) == ([("plan", {"a": value})], ["schema_unchecked"])

    strict = play(calling(value), tools=[taking(schema, strict=True)])
    answer = play(Said(json.dumps({"a": value})), tools=None, response_format=as_schema(schema))
    for played in (strict, answer):
        assert (type(played.error), len(played.sent)) == (LimitExceeded, 1)
        assert "takes too long" in str(played.error) and "aaa" not in str(played.error)


def test_markup_that_cannot_be_checked_is_reported():
    played = play(Said(markup("plan", a=BAIT)), tools=[taking(holding(ENDLESS))])
    assert (played.calls, played.deltas) == ([("plan", {"a": BAIT})], ["markup_in_text", "schema_unchecked"])


def test_all_calls_of_a_reply_share_one_budget_and_the_next_reply_has_its_own():
    tools = [taking(holding(ENDLESS))]
    calls = [call("plan", json.dumps({"a": "a" * 60 + f"{at}"}), f"call_{at}") for at in range(500)]
    played = play(Said(calls=[*calls, call("plan", '{"a": "b"}', "last")]), tools=tools)

    assert played.deltas == ["schema_unchecked"]  # not even the last, which plainly misses, was looked at
    assert play(calling("b"), tools=tools).deltas == ["schema_missed"]


def test_a_budget_belongs_to_its_thread():
    schema = schema_from(json.dumps(ENDLESS).encode())

    def check(seconds):
        with Budget(seconds).in_force():
            return [schema.fits("aaa") for _ in range(500)]

    with ThreadPoolExecutor(4) as pool:
        assert list(map(set, pool.map(check, [0, 60] * 4))) == [{None}, {True}] * 4


@pytest.mark.parametrize(
    "pattern, good, bad",
    [
        (r"^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[^\w\s]).{8,64}$", "Tr0ub4dor&3", "Troub٤dor&x"),
        (
            r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$",
            "ada.l@example.co.uk",
            "ada@example.com\n",
        ),
        (r"^(?!\/)(?!.*(?:^|\/)\.\.(?:\/|$))[^\x00]+$", "src/a..b/main.py", "src/../main.py"),
        (
            r"^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-((?!0\d)[\w-]+(?:\.(?!0\d)[\w-]+)*))?$",
            "1.2.3-rc.1",
            "1.2.3-01",
        ),
        (r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", "-1.50", "-."),
        (
            r"^(?=.{1,253}\.?$)[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?(?:\.[a-z0-9](?:[-0-9a-z]{0,61}[0-9a-z])?)*$",
            "a.b",
            "a-",
        ),
        (r"^(?<!x)[^]\u{1F600}\cJ\D\W$", "\n😀\n٤北", "\n😀\n4北"),
        (r"(?i)^[a-f]+$", "aB", "g"),
        (r"^(a+)+$", "a" * 5000, "a" * 5000 + "!"),
        (r"^(a|aa)+$", "a" * 5000, "a" * 5000 + "!"),
        (r"^(?!.*\.\.).{1,100000}$", "a." * 25_000, "a." * 25_000 + "."),
        (r"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==)?$", "QUJD" * 10_000 + "QQ==", "QUJD" * 10_000 + "Q"),
    ],
    ids=lambda text: text[:12],
)
def test_ordinary_patterns_are_checked(pattern, good, bad):
    tools = [taking(holding({"type": "string", "pattern": pattern}), strict=True)]
    assert play(calling(good), tools=tools, settings={"stop_loops": False}).deltas == []
    error = play(calling(bad), tools=tools, settings={"stop_loops": False}).error
    assert type(error) is ConstraintViolation and "'/properties/a/pattern'" in str(error)


def test_keys_are_matched_by_a_look_ahead_without_being_named_in_an_error():
    schema = {"patternProperties": {"^(?!x-)": {"type": "integer"}, "^(?=.)(?!x)": {"minimum": 1}}}
    values = [{"a.b": 1, "x-a": "s", "北 😀": 2}, {"a.b": "s"}, {"a.b": 0}, {"x-a": 0}, {"": "s"}]
    assert [fits(schema, value) for value in values] == [True, False, False, True, False]
    assert "secret" not in schema_from(json.dumps(schema).encode()).broken_rule({"secret": "s"})


@pytest.mark.parametrize(
    "items, unique",
    [
        ([1, True, "1", [1], None], True),
        ([10**30, 10**30 + 1], True),
        ([1, 1.0], False),
        ([{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}], False),
    ],
)
def test_unique_items(items, unique):
    assert fits({"uniqueItems": True}, items) is unique


def test_a_missed_union_is_explained_without_each_complaint_of_each_branch():
    union = {"anyOf": [{"items": {"type": "string"}}] * 200}
    schema = schema_from(json.dumps({"properties": {"a": union, "b": {"$ref": "#/properties/a/anyOf/0"}}}).encode())
    with Budget(60).in_force():
        assert schema.broken_rule({"a": [1] * 10_000}) == "it breaks the rule at '/properties/a/anyOf'"
        assert "at '/a', '[1] fits none of" in schema.explain({"a": [1]})
        assert "at '/b/0'" in schema.explain({"b": [1]})


def test_what_multiplies_inside_the_validator_is_given_up():
    twice = {f"d{at}": {"allOf": [{"$ref": f"#/$defs/d{at + 1}"}] * 2} for at in range(60)}
    doubling = {"properties": {"a": {"$ref": "#/$defs/d0"}, "b": False}, "$defs": twice | {"d60": {"type": "string"}}}
    assert schema_from(json.dumps(doubling).encode()).explain({"a": "", "b": 1}) == "it breaks a rule of the schema"

    schema, value = {}, {}
    for _ in range(40):
        schema, value = {"anyOf": [{"properties": {"a": schema}}], "unevaluatedProperties": False}, {"a": value}
    assert schema_from(json.dumps(schema).encode()).fits(value) is None


def test_watching_a_check_does_not_change_its_result(monkeypatch):
    schema = {
        "properties": {
            "a": {"allOf": [{"type": "integer"}, {"minimum": 2}]},
            "b": {"$ref": "#/properties/a/allOf/0"},
            "c": {"enum": [[1], 2]},
        },
        "dependentRequired": {"c": ["a"]},
        "unevaluatedProperties": False,
    }
    values = [{"a": 2, "b": 1, "c": [1]}, {"a": 1}, {"b": "x"}, {"a": 2, "c": 3}, {"c": 2}, {"d": 1}]
    for most in (10**9, 0):
        monkeypatch.setattr(validation, "_MOST_UNWATCHED_STEPS", most)
        assert [fits(schema, value) for value in values] == [True, False, False, False, False, False]


@pytest.mark.parametrize(
    "member",
    [
        {"anyOf": [{}] * limits.MAX_SCHEMA_PARTS},
        {"properties": {"n" * 10_000: {"anyOf": [{}] * 1000}}},
        {"description": "d" * limits.MAX_SCHEMA_BYTES},
        {"pattern": "a" * (limits.MAX_PATTERN_CHARS + 1)},
        {"pattern": "((a{1000}){1000}){1000}"},
    ],
    ids=["parts", "paths", "bytes", "a long pattern", "a pattern with counts"],
)
def test_a_schema_past_a_limit_is_sent_but_never_promised(member):
    assert play(calling("a"), tools=[taking(holding(member))]).deltas == ["schema_unchecked"]
    with pytest.raises(InvalidRequest, match="cannot be checked"):
        play(tools=[taking(holding(member), strict=True)])
