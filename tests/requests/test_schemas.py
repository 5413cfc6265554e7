import json

import jsonschema_rs
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from litellm_glm.catalog.limits import MAX_INLINED_BYTES
from litellm_glm.errors import InvalidRequest, UnsupportedRequest
from litellm_glm.schema.budget import Budget
from litellm_glm.schema.schemas import schema_from
from litellm_glm.testing import Call, SimulatedHost, Turn
from tests.requests.lowering import PLACE, as_schema, lower, taking


class Tag(pydantic.BaseModel):
    label: str


class Node(pydantic.BaseModel):
    tag: Tag
    children: list[Node]


def ref(name, keyword="$ref"):
    return {keyword: f"#/$defs/{name}"}


def holding(member, **definitions):
    return {"type": "object", "properties": {"a": member}, **({"$defs": definitions} if definitions else {})}


def doubling(levels, combine, keyword="$ref"):
    definitions = {f"d{at}": combine(ref(f"d{at + 1}", keyword)) for at in range(levels)}
    return holding(ref("d0", keyword), **definitions, **{f"d{levels}": {"type": "string"}})


def twice(member):
    return {"type": "object", "properties": {"a": member, "b": member}}


def deep(levels, wrap, value):
    for _ in range(levels):
        value = wrap(value)
    return value


def compiled(schema, strict=False):
    return schema_from(json.dumps(schema).encode(), strict)


def parameters_sent(schema):
    return lower(tools=[taking(schema)]).body["tools"][0]["function"]["parameters"]


@pytest.mark.parametrize(
    "schema, sent",
    [
        (None, {"type": "object", "properties": {}}),
        ({"type": None, "properties": {}}, {"type": "object", "properties": {}}),
        (holding(ref("P"), P=PLACE, Unused=PLACE), holding(PLACE)),
        (holding(ref("P") | {"description": "Here"}, P=PLACE), holding(PLACE | {"description": "Here"})),
        (holding({"allOf": [ref("P")], "description": "Here"}, P=PLACE), holding(PLACE | {"description": "Here"})),
        (holding(ref("P") | {"required": ["x"]}, P=PLACE), holding({"allOf": [PLACE, {"required": ["x"]}]})),
        ({"$ref": "#/definitions/a~1b", "definitions": {"a/b": PLACE}}, PLACE),
        (
            {"type": "object", "properties": {"a": PLACE, "b": {"$ref": "#/properties/a"}}},
            {"type": "object", "properties": {"a": PLACE, "b": PLACE}},
        ),
        (holding({"default": ref("P")}, P=PLACE), holding({"default": ref("P")})),
        (holding({"properties": {"$ref": PLACE}}),) * 2,
        (holding(ref("Missing"), P=PLACE),) * 2,
        (holding({"$ref": "#place"}, P=PLACE | {"$anchor": "place"}),) * 2,
        (holding({"$ref": "#"}),) * 2,
    ],
)
def test_parameters_are_lowered(schema, sent):
    assert parameters_sent(schema) == sent


def test_only_the_recursive_references_remain():
    sent = parameters_sent(Node.model_json_schema())

    assert list(sent["$defs"]) == ["Node"]
    for node in (sent, sent["$defs"]["Node"]):
        assert node["properties"]["tag"] == Tag.model_json_schema()
        assert node["properties"]["children"]["items"] == ref("Node")


REFERENCES = st.sampled_from([*map(ref, "ABC"), {"$ref": "#"}])
LEAVES = st.sampled_from([{"type": "string"}, {"type": "integer"}, {"enum": [1, "x"]}]) | REFERENCES
SHAPES = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds(lambda a, b: {"properties": {"a": a, "b": b}, "required": ["a"]}, inner, inner)
        | st.builds(lambda item: {"type": "array", "items": item}, inner)
        | st.builds(lambda a, b: {"anyOf": [a, b]}, inner, inner)
        | st.builds(lambda a: {"allOf": [a], "description": "d"}, inner)
    ),
    max_leaves=4,
)
VALUES = st.recursive(
    st.sampled_from([1, 2, "x", None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


@given(
    SHAPES, st.fixed_dictionaries(dict.fromkeys("ABC", SHAPES.map(holding))), st.lists(VALUES, min_size=5, max_size=5)
)
def test_inlining_keeps_the_meaning(member, definitions, values):
    original = compiled(holding(member, **definitions))
    inlined = compiled(original.inlined)
    for value in values:
        assert inlined.fits({"a": value}) is original.fits({"a": value}) is not None


@pytest.mark.parametrize(
    "schema",
    [
        doubling(60, twice),
        doubling(60, lambda member: {"allOf": [member, member]}),
        doubling(60, lambda member: {"anyOf": [member, member]}),
        doubling(60, lambda member: {"anyOf": [member, member]}, "$dynamicRef"),
        doubling(3000, lambda member: member),
        {"type": "object", "anyOf": [holding({"$ref": "#"})] * 40},
    ],
    ids=["properties", "allOf", "anyOf", "dynamic", "chain", "recursive-union"],
)
def test_a_schema_that_explodes_is_sent_as_it_is_and_still_checked(schema):
    wrong = deep(5, lambda value: {"a": value}, 1)

    assert parameters_sent(schema) == schema
    assert compiled(schema).fits(wrong) is False
    assert compiled(schema).explain(wrong).startswith("at '/")


def test_a_miss_inside_a_recursive_schema_is_explained():
    value = deep(3, lambda child: {"tag": {"label": "x"}, "children": [child]}, {"tag": {"label": 1}, "children": []})
    assert "/children/0/tag/label" in compiled(Node.model_json_schema()).explain(value)


def test_the_bound_on_inlining_holds_for_all_tools_together():
    tools = [taking(doubling(10, twice), f"tool_{at}") for at in range(100)]
    sent = lower(tools=tools).body["tools"]

    assert "$ref" not in json.dumps(sent[0])
    assert len(json.dumps(sent)) < len(json.dumps(tools)) + 2 * MAX_INLINED_BYTES


def test_large_schemas_are_lowered_and_refused_like_small_ones():
    padding = {"description": "d" * 100_000}

    assert parameters_sent(holding(ref("P"), P=PLACE) | padding) == holding(PLACE) | padding
    schema = holding(ref("Missing")) | padding
    for request in ({"tools": [taking(schema, strict=True)]}, {"response_format": as_schema(schema)}):
        with pytest.raises(InvalidRequest, match="cannot be checked"):
            lower(**request)


def test_a_very_deep_schema_is_passed_on_but_never_promised():
    schema = deep(100, holding, ref("Missing"))

    assert parameters_sent(schema) == schema
    for request in ({"tools": [taking(schema, strict=True)]}, {"response_format": as_schema(schema)}):
        with pytest.raises(InvalidRequest, match="levels deep"):
            lower(**request)


def test_a_schema_that_cannot_be_written_is_a_named_error():
    circular = {"type": "object"}
    circular["properties"] = {"a": circular}
    for schema in (deep(20_000, holding, {}), circular, holding(object())):
        for request in ({"tools": [taking(schema)]}, {"response_format": as_schema(schema)}):
            with pytest.raises(InvalidRequest, match="schema"):
                lower(**request)


@pytest.mark.doors("sync", "proxy-stream")
def test_a_remote_reference_is_never_fetched(door, tmp_path):
    (file := tmp_path / "place.json").write_text(json.dumps(PLACE))
    with SimulatedHost() as elsewhere:
        for address in (f"{elsewhere.origin}/place.json", file.as_uri()):
            schema = holding({"$ref": address})
            assert door.ask(Turn(calls=[Call("plan", {"a": 1})]), tools=[taking(schema)]).calls == [("plan", {"a": 1})]
            for request in ({"tools": [taking(schema, strict=True)]}, {"response_format": as_schema(schema)}):
                error = door.ask(**request).error
                assert error.status_code == 400 and "never fetched" in str(error)
        with_dialect = PLACE | {"$schema": f"{elsewhere.origin}/dialect.json"}
        assert compiled(with_dialect).fits({"city": 1}) is False

        assert elsewhere.connections == 0


@pytest.mark.parametrize(
    "member, good, bad",
    [
        ({"type": "array", "items": [{"type": "integer"}]}, [1], ["x"]),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 1, 0),
        ({"type": "string", "pattern": r"^(?!x)\w+$"}, "a", "x"),
        ({"type": "string", "format": "date"}, "2027-01-31", "tomorrow"),
        ({"type": "string", "format": "date-time"}, "2027-01-31T10:00:00", "2027-01-31T25:00:00"),
        ({"type": "string", "format": "time"}, "10:00:00+01:00", "ten"),
        ({"type": "string", "format": "duration"}, "-P1DT0.5S", "PT"),
        ({"type": "string", "format": "uri"}, "https://example.com/北京", "北 京"),
        ({"type": "array", "items": [{"type": "string", "contentEncoding": "base64url"}]}, ["YWI"], [1]),
        ({"type": "string", "format": "path"}, "a.py", 1),
    ],
)
def test_what_a_strict_schema_checks(member, good, bad):
    schema = compiled(holding(member), strict=True)
    assert (schema.fits({"a": good}), schema.fits({"a": bad})) == (True, False)


@pytest.mark.parametrize(
    "member",
    [
        {"type": ["string", "null"], "enum": ["c"]},
        {"type": "string", "enum": ["c"], "nullable": True},
        {"const": "c", "nullable": True},
        {"anyOf": [{"const": "c"}, {"type": "integer"}], "nullable": True},
        {"allOf": [ref("Unit")], "nullable": True},
        ref("Unit") | {"nullable": True},
    ],
    ids=str,
)
def test_an_optional_value_may_be_null_at_any_depth(member):
    schema = compiled(holding({"type": "array", "items": holding(member)}, Unit={"enum": ["c"]}), strict=True)
    assert [schema.fits({"a": [{"a": value}]}) for value in (None, "c", "k")] == [True, True, False]


@pytest.mark.parametrize("member", [{"type": "string", "enum": ["c"]}, {"type": "string", "nullable": False}])
def test_no_other_value_may_be_null(member):
    assert compiled(holding(member), strict=True).fits({"a": None}) is False


@pytest.mark.parametrize(
    "member, rule",
    [
        ({"additionalProperties": False}, "additionalProperties"),
        ({"properties": {"b": {}}, "additionalProperties": False}, "additionalProperties"),
        ({"additionalProperties": {"type": "integer"}}, "additionalProperties/type"),
        ({"patternProperties": {"^s": {"enum": [1]}}}, "patternProperties/^s/enum"),
        ({"propertyNames": {"maxLength": 1}}, "propertyNames/maxLength"),
        ({"unevaluatedProperties": False}, "unevaluatedProperties"),
    ],
)
def test_a_broken_rule_is_named_without_the_models_words(member, rule):
    schema, value = compiled(holding(member)), {"a": {"secret key": "secret value"}}

    assert schema.broken_rule(value) == f"it breaks the rule at '/properties/a/{rule}'"
    assert "secret" in schema.explain(value)


@pytest.mark.parametrize(
    "pattern, good, bad",
    [
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"^[.-\d\s-\p{Lu}]+$", "1.- A", "a"),
        (r"^[\w\-]+$", "a-b", "a.b"),
        (r"^[+-9]$", ",", "a"),
        (r"^{.*}$", "{a}", "a"),
        (r"^{{\w+}}{}$", "{{a}}{}", "a"),
        (r"^a{2}b{1,}c{1,2}d{,2}$", "aabc", "aabcddd"),
        (r"\A[a-z]+\Z", "abc", "abc1"),
        (r"^\\Z\\w$", r"\Z\w", "Zw"),
        (r"^\w{1,255}$", "北京", "北 京"),
        (r"^[^\W\d]\w*$", "北1", "1北"),
        (r"^[\w\W]\W$", "北 ", "北a"),
        (r"^(?P<q>['`]).*(?P=q)$", "'a'", "'a`"),
        (r"^\<b\>$", "<b>", "b"),
        (r"^[\p{L}\u{1F600}]\p{N}{2}$", "😀12", "a1"),
        (r"^[[:alpha:][:punct:]]+$", "ab[", "a1"),
        (r"^\北\ [\é\_]", "北 é", "北 e"),
    ],
)
def test_a_pattern_may_be_written_for_javascript_python_or_pydantic(pattern, good, bad):
    schema = compiled(holding({"type": "string", "pattern": pattern}), strict=True)
    assert (schema.fits({"a": good}), schema.fits({"a": bad})) == (True, False)
    keyed = compiled({"patternProperties": {pattern: {}}, "additionalProperties": False}, strict=True)
    assert (keyed.fits({good: 1}), keyed.fits({bad: 1})) == (True, False)


@pytest.mark.parametrize("pattern", ["(", "[a", "[" * 100_000], ids=len)
def test_a_pattern_that_no_language_takes_is_a_named_error(pattern):
    with pytest.raises(InvalidRequest, match="cannot be checked"):
        lower(tools=[taking(holding({"pattern": pattern}), strict=True)])


@pytest.mark.parametrize("name", ["用户", "Page[Item]", "a b", "Map<K,V>", "50%", "A|B"])
def test_a_reference_may_hold_any_name(name):
    schema = compiled(holding(ref(name), **{name: {"enum": ["yes"]}}), strict=True)
    assert (schema.fits({"a": "yes"}), schema.fits({"a": "no"})) == (True, False)


LABEL = {"type": "string", "pattern": r"^[^\p{Cc}]+$"}


@pytest.mark.parametrize("host, kept", [("zai", False), ("bigmodel-coding", False), ("generic", False), ("vllm", True)])
def test_a_unicode_class_is_kept_from_the_vendor(host, kept):
    by_key = {"patternProperties": {r"^\P{L}": {}}, "additionalProperties": False}
    plain = {"pattern": {"pattern": "^a$", "default": {"pattern": r"\p{L}"}}}
    schema = {"type": "object", "properties": {"a": {"items": LABEL}, "b": by_key, **plain}}

    lowered = lower(host, tools=[taking(schema)])

    sent = lowered.body["tools"][0]["function"]["parameters"]["properties"]
    assert sent == (schema["properties"] if kept else {"a": {"items": {"type": "string"}}, "b": {}, **plain})
    assert len(lowered.changes) == (0 if kept else 1) and "pattern" in LABEL


@pytest.mark.doors("sync", "async-stream")
def test_a_unicode_class_is_still_checked(door):
    wrong, right = (Turn(calls=[Call("plan", {"a": label})]) for label in ("a\tb", "ab"))
    assert door.ask(wrong, right, tools=[taking(holding(LABEL), strict=True)]).calls == [("plan", {"a": "ab"})]


def test_a_default_that_json_lacks_is_left_out():
    schema = pydantic.create_model("Search", radius=(float, float("inf"))).model_json_schema()
    body = lower("vllm", tools=[taking(schema)], tool_choice="none", response_format=as_schema(schema)).body
    assert json.dumps(body, allow_nan=False).count('"radius"') == 2


def test_a_format_is_only_a_remark_without_strict():
    assert compiled(holding({"type": "string", "format": "date"})).fits({"a": "tomorrow"}) is True


def test_equal_schemas_are_compiled_once():
    assert compiled(PLACE) is compiled(dict(PLACE)) is not compiled(PLACE, strict=True)


def test_forbidden_names_are_mapped_to_distinct_ones():
    names = ["fs.read", "fs/read", "fs_read", "读", "写", "x" * 65, "x" * 66]
    sent = [tool["function"]["name"] for tool in lower(tools=[taking(PLACE, name) for name in names]).body["tools"]]

    assert len(set(sent)) == len(names) and sent[2] == "fs_read"
    with pytest.raises(InvalidRequest, match="one name"):
        lower(tools=[taking(PLACE, "fs.read"), taking(PLACE, sent[0])])


@pytest.mark.parametrize(
    "host, tool",
    [
        ("zai", {"type": "web_search"}),
        ("zai", {"type": "custom", "custom": {"name": "sh"}}),
        ("zai", {"type": "mcp", "mcp": {"server_label": "docs"}}),
        ("vllm", {"type": "web_search", "web_search": {"enable": True}}),
    ],
)
def test_a_tool_that_the_host_lacks_is_refused_or_dropped_on_request(host, tool):
    with pytest.raises(UnsupportedRequest, match=tool["type"]):
        lower(host, tools=[tool])
    assert lower(host, tools=[tool], tool_choice="auto", drop=True).without() == {}


def test_too_many_tools_are_refused():
    tools = [taking(PLACE, f"tool_{at}") for at in range(129)]
    assert len(lower(tools=tools[:128]).body["tools"]) == 128
    with pytest.raises(UnsupportedRequest, match="129"):
        lower(tools=tools)


@pytest.mark.parametrize("step", [1, 3, 0.1, 0.01, 2.5, 1e-8, 10**20])
def test_multiples_are_those_of_the_validators_own_keyword(step):
    ours, theirs = compiled({"multipleOf": step}, strict=True), jsonschema_rs.validator_for({"multipleOf": step})
    values = [0, -6, 7, 7.5, 0.3, 19.99, 0.075, 1e-9, 3 * 10**20, 10**20 + 1, True, "1", None]
    assert [ours.fits(value) for value in values] == [theirs.is_valid(value) for value in values]


def test_one_multiple_does_not_slow_the_check_of_all_else(monkeypatch):
    looks = []
    monkeypatch.setattr(Budget, "checkpoint", lambda budget: looks.append(budget))
    schema = compiled({"properties": {"step": {"multipleOf": 0.01}, "rows": {"items": {"type": "integer"}}}})
    assert (schema.fits({"step": 1, "rows": [1] * 20_000}), len(looks)) == (True, 1)
