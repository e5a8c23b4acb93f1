"""Many plugins at once, files that are no plugins, and the compile cache."""

import io
import shutil
import tarfile

import pytest

from support.results import text
from support.wasm import variant


def container_image():
    """The start of what `docker save` writes."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        files = {"oci-layout": b'{"imageLayoutVersion":"1.0.0"}', "manifest.json": b"[]"}
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return archive.getvalue()


def cached(corral):
    return sorted(path for path in (corral.home / "cache").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        pytest.param(b"\0asm\x01\0\0\0", "core module", id="module"),
        pytest.param(b"<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML", id="page"),
        pytest.param(container_image(), "container image", id="image"),
        pytest.param(b"", "empty", id="nothing"),
        pytest.param(b"plain words", "component", id="text"),
        pytest.param(b"\0asm\x0d\0\x01\0\x01\xff\xff", "component", id="cut short"),
    ],
)
def test_a_file_that_is_no_component_is_told_for_what_it_is(corral, content, kind):
    (corral.cwd / "wrong.wasm").write_bytes(content)
    stderr = corral.run("list", "--source", "./wrong.wasm", code=2).stderr
    assert "wrong" in stderr
    assert kind in stderr.replace(str(corral.cwd), "")


def test_a_missing_file_is_named(corral):
    assert "absent.wasm" in corral.run("list", "--source", "./absent.wasm", code=2).stderr


def test_an_unknown_bundled_name_shows_the_known_ones(corral):
    assert "files" in corral.run("list", "--source", "fiels", code=2).stderr


def test_broken_plugins_do_not_stop_the_others(corral, guest, tmp_path, era):
    (tmp_path / "page.wasm").write_text("<!DOCTYPE html>")
    plugins = {
        "garbled": {"source": tmp_path / "page.wasm"},
        "lost": {"source": tmp_path / "absent.wasm"},
        "homeless": {"source": guest("echo"), "allow": {"read": [tmp_path / "gone"]}},
        "sound": {"source": guest("echo")},
    }
    corral.configure({"plugins": plugins})
    client = corral.serve(era=era)

    assert list(client.tools()) == ["sound_echo"]
    assert text(client.call("sound_echo", text="hi")) == "hi"
    for shown in ("garbled", "HTML", "lost", "absent.wasm", "homeless", str(tmp_path / "gone")):
        client.transport.wait_for_stderr(shown)


def test_two_plugins_may_each_have_a_tool_and_a_prompt_named_search(corral, guest, era):
    corral.configure({"plugins": {name: {"source": guest("namesake")} for name in ("a", "b")}})
    client = corral.serve(era=era)
    assert list(client.tools()) == list(client.prompts()) == ["a_search", "b_search"]
    for name in ("a_search", "b_search"):
        assert text(client.call(name, query="hay")) == "found hay"
        [message] = client.prompt(name, query="hay")["messages"]
        assert message["content"]["text"] == "Search for hay."


def test_a_clash_of_names_shows_both_plugins_and_the_fix(corral, guest):
    plugin = {"source": guest("echo"), "prefix": "same"}
    corral.configure({"plugins": {"first": plugin, "second": plugin}})
    stderr = corral.run("list", code=None).stderr
    for shown in ("first", "second", "same_echo", "prefix"):
        assert shown in stderr


def test_the_handshake_does_not_wait_for_compiling(cold_corral, guest, tmp_path, era):
    names = [f"p{n}" for n in range(10)]
    plugins = {
        name: {"source": variant(guest("echo"), tmp_path / f"{name}.wasm")} for name in names
    }
    cold_corral.configure({"plugins": plugins})

    client = cold_corral.serve(era=era)
    at_handshake = cached(cold_corral)

    assert list(client.tools()) == [f"{name}_echo" for name in names]
    assert len(at_handshake) < len(cached(cold_corral)) / 2


def test_a_second_start_uses_the_cache(cold_corral, guest):
    def call():
        cold_corral.run("call", "echo_echo", '{"text":"hi"}', "--source", guest("echo"))
        code = max(cached(cold_corral), key=lambda path: path.stat().st_size)
        return code, code.stat().st_ino, code.stat().st_mtime_ns

    assert call() == call()


def test_the_cache_is_private(cold_corral, guest):
    cold_corral.run("list", "--source", guest("echo"))
    cache = cold_corral.home / "cache"
    assert cached(cold_corral)
    assert [path for path in (cache, *cache.rglob("*")) if path.stat().st_mode & 0o022] == []


def test_a_truncated_cache_is_rebuilt(cold_corral, guest):
    call = ["call", "echo_echo", '{"text":"hi"}', "--source", guest("echo")]
    cold_corral.run(*call)
    for path in cached(cold_corral):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert cold_corral.run(*call).stdout.strip() == "hi"


def test_a_replaced_file_is_not_served_from_the_cache(corral, guest, tmp_path):
    source = tmp_path / "p.wasm"
    for name, tool in (("echo", "p_echo"), ("namesake", "p_search")):
        shutil.copy(guest(name), source)
        listed = corral.run("list", "--json", "--source", source).json["tools"]
        assert [entry["name"] for entry in listed] == [tool]


def test_servers_that_share_a_cold_cache_all_start(cold_corral, guest):
    clients = [cold_corral.serve(guest("echo")) for _ in range(3)]
    calls = [client.start_call("echo_echo", text="hi") for client in clients]
    assert [text(call.result()) for call in calls] == ["hi"] * 3
