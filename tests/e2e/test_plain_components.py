"""A component with no Corral interface is served, with schemas from its WIT types."""

import json

import jsonschema
import pytest

from support.results import error, structured, text

CITY = {
    "city_name": "Windhoek",
    "population": 486_000,
    "climate": "semi-arid",
    "old_name": "Windhuk",
}
LOWEST = {f"a_u{n}": 0 for n in (8, 16, 32, 64)} | {
    f"a_s{n}": -(2 ** (n - 1)) for n in (8, 16, 32, 64)
}
HIGHEST = {f"a_u{n}": 2**n - 1 for n in (8, 16, 32, 64)} | {
    f"a_s{n}": 2 ** (n - 1) - 1 for n in (8, 16, 32, 64)
}


@pytest.fixture
def client(corral, guest):
    return corral.serve(guest("plain"))


def checked_call(client, tool, **arguments):
    """The structured result, checked against the tool's own schemas and its text."""
    definition = client.tools()[tool]
    jsonschema.validate(arguments, definition["inputSchema"])
    result = client.call(tool, **arguments)
    jsonschema.validate(structured(result), definition["outputSchema"])
    assert json.loads(text(result)) == structured(result)
    return structured(result)


def test_a_function_in_an_interface_is_named_without_it(corral, guest, era):
    client = corral.serve(guest("plain"), era=era)
    assert checked_call(client, "plain_find_city", city_name="Windhoek") == CITY


def test_the_interface_is_added_on_a_clash(client):
    assert "plain_status" not in client.tools()
    assert text(client.call("plain_lookup_status")) == "lookup is up"
    assert text(client.call("plain_routes_status")) == "routes is up"


def test_a_function_that_takes_a_handle_is_left_out_with_a_reason(client):
    assert [name for name in client.tools() if "trip" in name] == []
    assert "resource" in client.transport.wait_for_stderr("length")


def test_a_string_is_text(client):
    result = client.call("plain_echo", text='say "é🐎"')
    assert text(result) == 'say "é🐎"'
    assert "structuredContent" not in result


def test_an_err_is_a_tool_error(client):
    assert checked_call(client, "plain_divide", dividend=-7, divisor=2) == {"result": -3}
    assert "cannot divide 7 by 0" in error(client.call("plain_divide", dividend=7, divisor=0))


def test_a_function_may_take_and_return_nothing(client):
    assert not client.request("tools/call", {"name": "plain_do_nothing"}).get("isError")


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bool", True),
        ("single", 1.5),
        ("double", 0.1),
        ("double", -1.7976931348623157e308),
        ("double", 3),
        ("char", "🐎"),
        ("bytes", [0, 127, 255]),
        ("list", [["a", "b"], []]),
        ("tuple", ["a", -1, False]),
        ("option", 7),
        ("option", None),
        ("enum", "semi-arid"),
        ("variant", {"point": None}),
        ("variant", {"circle": 2.5}),
        ("variant", {"box-of": [2, 3]}),
        ("flags", []),
        ("flags", ["read", "run-as"]),
    ],
    ids=str,
)
def test_a_value_survives_a_round_trip(client, kind, value):
    assert checked_call(client, f"plain_same_{kind}", value=value) == {"result": value}


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("integers", LOWEST),
        ("integers", HIGHEST),
        ("record", CITY),
        ("results", {"outcome": {"ok": 1}, "bare": {"err": None}}),
        ("results", {"outcome": {"err": "lame"}, "bare": {"ok": None}}),
    ],
)
def test_a_record_is_the_structured_result(client, kind, value):
    assert checked_call(client, f"plain_same_{kind}", value=value) == value


def test_an_option_may_be_omitted(client):
    assert checked_call(client, "plain_same_option") == {"result": None}
    city = {key: value for key, value in CITY.items() if key != "old_name"}
    assert checked_call(client, "plain_same_record", value=city).get("old_name") is None


def test_the_guest_gets_the_values_that_were_meant(client):
    arguments = {"shape": {"circle": 2.5}, "access": ["write"], "climate": "polar", "count": 4}
    shown = text(client.call("plain_show", **arguments))
    assert shown == "Shape::Circle(2.5) 010 Climate::Polar Some(4)"


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bool", "true"),
        ("integers", HIGHEST | {"a_u8": 256}),
        ("integers", LOWEST | {"a_u64": -1}),
        ("integers", HIGHEST | {"a_u64": 2**64}),
        ("integers", HIGHEST | {"a_s64": 2**63}),
        ("integers", LOWEST | {"a_s32": 1.5}),
        ("char", "ab"),
        ("char", ""),
        ("bytes", [256]),
        ("tuple", ["a", 1]),
        ("tuple", ["a", 1, True, 2]),
        ("enum", "semi_arid"),
        ("variant", {}),
        ("variant", {"point": None, "circle": 1}),
        ("variant", {"square": 1}),
        ("flags", ["fly"]),
        ("record", {"city_name": "Windhoek"}),
        ("results", {"outcome": 1, "bare": {"ok": None}}),
    ],
)
def test_a_value_that_does_not_fit_its_type_is_refused(client, kind, value):
    assert "value" in error(client.call(f"plain_same_{kind}", value=value))
    assert text(client.call("plain_echo", text="next")) == "next"


def test_a_refusal_quotes_the_value_and_lists_the_cases(client):
    message = error(client.call("plain_same_enum", value="balmy"))
    for word in ("balmy", "tropical", "semi-arid", "polar"):
        assert word in message
