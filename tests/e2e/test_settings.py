"""Settings reach the plugin with their types, and bad ones stop it from loading."""

import json

import pytest

from support.results import error, text

DEFAULTS = {"greeting": "hello", "retries": 3}


def serve(corral, **plugins):
    corral.configure({"plugins": plugins})
    return corral.serve()


def settings_of(client, plugin="keeper"):
    values = json.loads(text(client.call(f"{plugin}_settings")))
    return {name: value for name, value in values.items() if value is not None}


def test_defaults_apply_and_the_rest_have_no_value(corral, guest):
    client = corral.serve(guest("keeper"))
    assert "`ratio` has no value" in error(client.call("keeper_text_of", name="ratio"))
    assert "`other` has no value" in error(client.call("keeper_text_of", name="other"))
    assert settings_of(client) == DEFAULTS


def test_values_keep_their_types(corral, guest):
    settings = {
        "greeting": "grüß dich",
        "retries": 0,
        "verbose": False,
        "ratio": 0.25,
        "labels": ["a", "1"],
        "window": {"width": 80, "title": "main"},
    }
    client = serve(corral, keeper={"source": guest("keeper"), "settings": settings})
    assert settings_of(client) == settings
    for name, value in settings.items():
        sent = text(client.call("keeper_text_of", name=name))
        assert (sent if isinstance(value, str) else json.loads(sent)) == value


@pytest.mark.parametrize("greeting", ["", "12", "true", "null", '"quoted"', "[1]", " two\nlines "])
def test_a_string_arrives_as_it_is(corral, guest, greeting):
    client = serve(corral, keeper={"source": guest("keeper"), "settings": {"greeting": greeting}})
    assert settings_of(client)["greeting"] == greeting


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"greting": "hi"}, ["no setting `greting`", "did you mean `greeting`?", "retries"]),
        ({"retries": "many"}, ["`retries` is invalid", "many", "integer", "How often"]),
        ({"retries": -1}, ["`retries` is invalid", "-1"]),
        ({"greeting": 12}, ["`greeting` is invalid", "string"]),
        ({"window": {"width": 80}}, ["`window` is invalid", "title"]),
    ],
)
def test_a_bad_setting_leaves_out_that_plugin_alone(corral, guest, settings, told):
    source = guest("keeper")
    good = {"source": source, "settings": {"retries": 9}}
    client = serve(corral, bad={"source": source, "settings": settings}, good=good)

    assert not [name for name in client.tools() if name.startswith("bad_")]
    log = client.transport.wait_for_stderr(told[0])
    assert [part for part in ["`bad`", *told] if part not in log] == []
    assert settings_of(client, "good") == DEFAULTS | {"retries": 9}


def test_a_required_setting_must_be_given(corral, guest, tmp_path):
    # This edition requires `account`.
    source = tmp_path / "strict.wasm"
    source.write_bytes(guest("keeper").read_bytes().replace(b"edition-a", b"edition-b"))
    good = {"source": source, "settings": {"account": "ada"}}
    client = serve(corral, bad={"source": source}, good=good)

    assert "bad_settings" not in client.tools()
    log = client.transport.wait_for_stderr("needs the setting `account`")
    assert "[plugins.bad.settings]" in log
    assert "Whose things to keep." in log
    assert settings_of(client, "good") == DEFAULTS | {"account": "ada"}


def test_a_plugin_imports_only_what_it_uses(guest):
    for interface in (b"wasi:config/", b"wasi:keyvalue/"):
        assert interface in guest("keeper").read_bytes()
        assert interface not in guest("echo").read_bytes()
