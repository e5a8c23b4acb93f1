"""Resources: lists in pages, templates, text and binary."""

import base64

import pytest

from support.client import MODERN, RpcError


@pytest.fixture
def client(corral, guest, era):
    return corral.serve(guest("showcase"), era=era)


def test_text_is_read(client):
    [contents] = client.read("showcase://readme")
    assert (contents["uri"], contents["text"]) == ("showcase://readme", "Mind the gate.")


def test_bytes_are_read_as_base64(client):
    [contents] = client.read("showcase://bytes")
    assert base64.b64decode(contents["blob"]) == bytes(range(256))
    assert "text" not in contents


def test_a_template_gets_its_variable_decoded(client):
    templates = client.request("resources/templates/list")["resourceTemplates"]
    assert "showcase://horses/{name}" in [template["uriTemplate"] for template in templates]
    assert client.read("showcase://horses/Se%C3%B1or%20Ed")[0]["text"] == "Señor Ed is a horse."


def test_a_long_list_comes_in_pages(client):
    pages = client.resource_pages()
    uris = [resource["uri"] for page in pages for resource in page]

    assert max(map(len, pages)) == 500
    stalls = [f"showcase://stalls/{n}" for n in range(1200)]
    assert sorted(uris) == sorted([*stalls, "showcase://readme", "showcase://bytes"])
    assert client.read(stalls[-1])[0]["text"] == "Stall 1199"


def test_pages_run_on_from_one_plugin_to_the_next(corral, guest, tmp_path):
    (tmp_path / "note.txt").write_text("hay")
    files = {"source": "files", "allow": {"read": [tmp_path]}}
    shown = {"source": guest("showcase")}
    corral.configure({"plugins": {"a": shown, "b": {"source": guest("echo")}, "c": files}})
    uris = [resource["uri"] for resource in corral.serve().resources()]
    assert len(uris) == len(set(uris)) > 1202
    assert (tmp_path / "note.txt").as_uri() in uris


def test_a_made_up_cursor_is_refused(client):
    with pytest.raises(RpcError) as refusal:
        client.request("resources/list", {"cursor": "made up"})
    assert refusal.value.code == -32602


@pytest.mark.parametrize("uri", ["showcase://absent", "showcase://stalls/5000", "elsewhere://x"])
def test_an_unknown_uri_gets_the_code_of_its_era(client, uri):
    with pytest.raises(RpcError) as refusal:
        client.read(uri)
    assert refusal.value.code == (-32602 if client.era == MODERN else -32002)
    assert client.read("showcase://readme")


def test_what_is_no_uri_is_refused(client):
    with pytest.raises(RpcError, match="not a uri") as refusal:
        client.read("not a uri")
    assert refusal.value.code == -32602


def test_a_clash_of_uris_names_both_plugins(corral, guest):
    plugin = {"source": guest("showcase")}
    corral.configure({"plugins": {"first": plugin, "second": plugin}})
    stderr = corral.run("list", code=None).stderr
    for shown in ("first", "second", "showcase://"):
        assert shown in stderr
