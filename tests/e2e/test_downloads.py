"""Plugins from URLs, and downloads that go wrong."""

import contextlib
import itertools
import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from support.client import PATIENCE
from support.installing import pin, refused, saved
from support.peers import Proxy
from support.registry import (
    MANIFEST,
    WASM,
    WASM_CONFIG,
    basic,
    descriptor,
    digest,
    log_in,
    release,
    running_release,
)
from support.web import Reply

MIB = 1 << 20
REPOSITORY = "/v2/acme/notes"
SETTLED = 7
# Less than the 30 seconds of silence after which a download ends anyway.
PROMPTLY = 20


@pytest.fixture
def corral(corral):
    """It has an empty cache, and a pinned plugin named `settled` that no failure may harm."""
    (corral.home / "cache").unlink()
    (corral.cwd / "settled.wasm").write_bytes(release(SETTLED))
    corral.run("add", "./settled.wasm", "--yes")
    return corral


@pytest.fixture
def url(web):
    web.routes["/notes.wasm"] = Reply(release(1), content_type=WASM)
    return f"{web.url}/notes.wasm"


@pytest.fixture
def site(web_server, tmp_path):
    """An HTTPS server with the plugin, whose authority is in `ca.pem`."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "plugins.test").configure_cert(context)
    site = web_server(context)
    site.routes["/notes.wasm"] = Reply(release(1))
    return site


@contextlib.contextmanager
def streaming(chunks):
    """The address of a server that answers with these chunks, and never declares a length."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", MANIFEST)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                for chunk in itertools.chain(chunks, [b""]):
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def mock_registry(web, content, **layer):
    """The source of an artifact on `web`. `layer` overrides what its manifest says of `content`."""
    manifest = {
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": descriptor(WASM_CONFIG, b"{}"),
        "layers": [descriptor(WASM, content) | layer],
    }
    web.routes |= {
        "/v2/": Reply("{}"),
        f"{REPOSITORY}/manifests/1": Reply(json.dumps(manifest), content_type=MANIFEST),
        f"{REPOSITORY}/blobs/{digest(b'{}')}": Reply("{}"),
        f"{REPOSITORY}/blobs/{manifest['layers'][0]['digest']}": Reply(content),
    }
    return f"oci://{web.address}/acme/notes:1"


def trust(corral, ca_file):
    config = corral.home / "corral.toml"
    config.write_text(f"ca_files = [{json.dumps(str(ca_file))}]\n{config.read_text()}")


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def cached_blob(corral, content):
    return corral.home / "cache" / "blobs" / f"{digest(content).removeprefix('sha256:')}.wasm"


def failed_add(corral, source):
    """The message of an `add` that fails promptly, and harms nothing."""
    corral.patience = PROMPTLY
    message = refused(corral, "add", source, "--yes")
    corral.patience = PATIENCE
    assert running_release(corral, name="settled") == SETTLED
    return message


def test_a_url_is_pinned_and_then_not_asked_again(corral, web, url):
    corral.run("add", url, "--yes")
    assert (pin(corral)["source"], pin(corral)["digest"]) == (url, digest(release(1)))

    web.routes["/notes.wasm"] = Reply(release(2))
    web.requests.clear()
    assert running_release(corral) == 1
    assert web.requests == []

    corral.run("update", "notes", "--yes")
    assert running_release(corral) == 2


def test_a_private_ca_is_trusted_once_it_is_in_ca_files(corral, site, tmp_path):
    assert "ca_files" in failed_add(corral, f"{site.url}/notes.wasm")
    assert site.requests == []

    trust(corral, tmp_path / "ca.pem")
    corral.run("add", f"{site.url}/notes.wasm", "--yes")
    assert running_release(corral) == 1


def test_a_download_goes_through_the_proxy(corral, site, tmp_path):
    trust(corral, tmp_path / "ca.pem")
    with Proxy(site.server_port) as proxy:
        corral.env["HTTPS_PROXY"] = proxy.url
        corral.run("add", "https://plugins.test/notes.wasm", "--yes")
    assert proxy.heads[0].startswith("CONNECT plugins.test:443 ")
    assert running_release(corral) == 1


def test_plain_http_is_for_loopback_only(corral, web, url):
    corral.env["HTTP_PROXY"] = web.url
    assert "https" in failed_add(corral, "http://plugins.test/notes.wasm").lower()
    assert web.connections == 0

    web.routes["/notes.wasm"] = redirect("http://plugins.test/notes.wasm")
    assert "redirect" in failed_add(corral, url)
    assert [request.path for request in web.requests] == ["/notes.wasm"]


def test_redirects_are_followed_and_the_first_url_is_pinned(corral, web, web_server, url):
    mirror = web_server()
    web.routes["/notes.wasm"] = redirect("latest", 301)
    web.routes["/latest"] = redirect(f"{mirror.url}/4f2a?expires=soon", 307)
    mirror.routes["/4f2a"] = Reply(release(1))
    corral.run("add", url, "--yes")
    assert pin(corral)["source"] == url
    assert running_release(corral) == 1


def test_a_loop_of_redirects_ends(corral, web, url):
    web.routes["/notes.wasm"] = redirect(url)
    assert "redirect" in failed_add(corral, url)


def test_a_registrys_login_does_not_follow_a_redirect_to_its_storage(corral, web, web_server):
    def guarded(reply):
        challenge = Reply(status=401, headers={"WWW-Authenticate": 'Basic realm="tests"'})
        login = f"Basic {basic()}"
        return lambda request: reply if request.headers.get("authorization") == login else challenge

    storage = web_server()
    storage.routes["/blob"] = Reply(release(1))
    source = mock_registry(web, release(1))
    web.routes[f"{REPOSITORY}/blobs/{digest(release(1))}"] = redirect(f"{storage.url}/blob", 307)
    web.routes = {path: guarded(reply) for path, reply in web.routes.items()}
    log_in(corral, web.address)

    corral.run("add", source, "--yes")
    assert [request.headers.get("authorization") for request in storage.requests] == [None]


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        pytest.param(Reply("gone", 404), "404", id="missing"),
        pytest.param(Reply(release(1), 500), "500", id="failing"),
        pytest.param(Reply("<!DOCTYPE html>Sign in", content_type="text/html"), "HTML", id="page"),
        pytest.param(Reply(b"\0asm\1\0\0\0"), "core module", id="module"),
        pytest.param(Reply(b""), "empty", id="nothing"),
    ],
)
def test_a_reply_that_is_no_plugin_is_told_for_what_it_is(corral, web, url, reply, shown):
    web.routes["/notes.wasm"] = reply
    assert shown in failed_add(corral, url).replace(web.address, "")


def test_a_truncated_download_is_refused_even_if_its_start_would_load(corral, web, url):
    promise = {"Content-Length": str(len(release(1)) + 100), "Connection": "close"}
    web.routes["/notes.wasm"] = Reply(release(1), headers=promise)
    assert "notes.wasm" in failed_add(corral, url)
    assert not cached_blob(corral, release(1)).exists()


def test_a_layer_with_the_wrong_digest_is_refused_and_not_cached(corral, web):
    source = mock_registry(web, release(2), digest=digest(release(1)))
    assert "digest" in failed_add(corral, source)
    assert not cached_blob(corral, release(1)).exists()

    corral.run("add", mock_registry(web, release(1)), "--yes")
    assert running_release(corral) == 1


def test_a_manifest_with_the_wrong_digest_is_refused(corral, web):
    wanted = digest(b"another manifest")
    mock_registry(web, release(1))
    reply = web.routes[f"{REPOSITORY}/manifests/1"]
    reply.headers["Docker-Content-Digest"] = wanted
    web.routes[f"{REPOSITORY}/manifests/{wanted}"] = reply
    assert "digest" in failed_add(corral, f"oci://{web.address}/acme/notes@{wanted}")


def test_a_component_that_is_declared_too_large_is_not_waited_for(corral, web, url):
    web.routes["/notes.wasm"] = Reply(release(1), headers={"Content-Length": str(256 * MIB + 1)})
    assert "256" in failed_add(corral, url).replace(web.address, "")


def test_a_layer_that_is_declared_too_large_is_not_asked_for(corral, web):
    source = mock_registry(web, release(1), size=256 * MIB + 1)
    assert "MiB" in failed_add(corral, source)
    assert not [request for request in web.requests if digest(release(1)) in request.path]


def test_a_manifest_that_is_declared_too_large_is_not_waited_for(corral, web):
    source = mock_registry(web, release(1))
    web.routes[f"{REPOSITORY}/manifests/1"].headers["Content-Length"] = str(4 * MIB + 1)
    assert "MiB" in failed_add(corral, source)


def test_an_endless_manifest_is_cut_off(corral):
    with streaming(itertools.repeat(b" " * 65536)) as address:
        assert "MiB" in failed_add(corral, f"oci://{address}/acme/notes:1")


def test_an_add_that_is_killed_in_mid_download_leaves_nothing_in_the_way(corral, url):
    under_way, killed = threading.Event(), threading.Event()

    def chunks():
        yield release(1)
        # More than the sockets' buffers hold, so the host has read some of it.
        yield from itertools.repeat(bytes(MIB), 32)
        under_way.set()
        killed.wait(PATIENCE)

    before = saved(corral)
    with streaming(chunks()) as address:
        command = [corral.binary, "add", f"http://{address}/notes.wasm", "--yes"]
        with subprocess.Popen(command, env=corral.env, cwd=corral.cwd) as add:
            was_under_way = under_way.wait(PROMPTLY)
            add.kill()
        killed.set()
    assert was_under_way
    assert saved(corral) == before
    assert running_release(corral, name="settled") == SETTLED

    corral.run("add", url, "--yes")
    assert running_release(corral) == 1


@pytest.mark.parametrize("damage", [b"", release(2)], ids=["emptied", "swapped"])
def test_a_damaged_blob_in_the_cache_is_fetched_again(corral, url, damage):
    corral.run("add", url, "--yes")
    blob = cached_blob(corral, release(1))
    assert blob.read_bytes() == release(1)
    # Compiled code would let it run without a look at the blob.
    for entry in (corral.home / "cache").iterdir():
        if entry.is_dir() and entry != blob.parent:
            shutil.rmtree(entry)
    blob.write_bytes(damage)

    assert running_release(corral) == 1
    assert blob.read_bytes() == release(1)


def test_other_bytes_at_a_pinned_url_do_not_run(corral, web, url):
    corral.run("add", url, "--yes")
    before = saved(corral)
    shutil.rmtree(corral.home / "cache")
    web.routes["/notes.wasm"] = Reply(release(2))

    client = corral.serve()
    assert list(client.tools()) == ["settled_run"]
    client.transport.wait_for_stderr("corral update")
    assert saved(corral) == before

    web.routes["/notes.wasm"] = Reply(release(1))
    assert running_release(corral) == 1


def test_a_failed_update_keeps_the_pinned_plugin(corral, web, url):
    corral.run("add", url, "--yes")
    web.routes["/notes.wasm"] = Reply("<!DOCTYPE html>Sign in")
    assert "HTML" in refused(corral, "update", "notes", "--yes")
    assert running_release(corral) == 1


def test_a_url_with_a_password_is_refused_and_not_repeated(corral, web, url):
    message = failed_add(corral, url.replace("://", "://ana:open-sesame@"))
    assert "password" in message
    assert "open-sesame" not in message
    assert web.connections == 0
