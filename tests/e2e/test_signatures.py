"""Sigstore signatures, by key and by identity, with the real cosign on the other side."""

import json
import shutil
import termios

import pytest
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from support.client import RpcError
from support.cosign import KEY_PASSWORD, Cosign, KeyPair, bundle_of
from support.installing import pin, refused
from support.registry import digest, release, running_release
from support.sigstore import Sigstore, new_key
from support.terminal import Terminal
from support.waiting import wait_until
from support.web import Reply

UNTRUSTED = 3
NOT_VERIFIED_BY_COSIGN = 1
ANA, ISSUER = "ana@example.com", "https://login.example.com"
WORKFLOW = "https://forge.example.com/acme/notes/release.yml@refs/tags/v1"
AS_ANA = ("--identity", ANA, "--issuer", ISSUER)
REQUIRED = "[signatures]\nrequired = true\n"


@pytest.fixture(scope="module")
def cosign(tmp_path_factory):
    return Cosign(tmp_path_factory.mktemp("cosign"))


@pytest.fixture(scope="module")
def key(cosign):
    return cosign.generate("author")


@pytest.fixture(scope="module")
def other_key(cosign):
    return cosign.generate("stranger")


@pytest.fixture(scope="module")
def signed_once(cosign, key, tmp_path_factory):
    path = tmp_path_factory.mktemp("signed") / "notes.wasm"
    path.write_bytes(release(1))
    cosign.sign_blob(path, key)
    return path


@pytest.fixture
def file(signed_once, tmp_path):
    """The first release, with its signature by `key` beside it."""
    return shutil.copytree(signed_once.parent, tmp_path / "plugin") / signed_once.name


@pytest.fixture
def publish(registry, cosign):
    """Moves the tag to a release that cosign signs with each key, and gives its descriptor."""

    def publish(number, *keys):
        manifest = registry.publish(release(number))
        for key in keys:
            cosign.sign(registry.source(manifest["digest"]), key)
        return manifest

    return publish


@pytest.fixture
def trusted_root(corral):
    return corral.home / "trusted_root.json"


@pytest.fixture
def sigstore(corral, trusted_root):
    """A private Sigstore that the config trusts."""
    sigstore = Sigstore()
    sigstore.write_trusted_root(trusted_root)
    corral.configure({"signatures": {"trusted_root": trusted_root.name}})
    return sigstore


@pytest.fixture
def file_by_ana(file, sigstore):
    bundle_of(file).write_bytes(sigstore.sign_blob(release(1), ANA, ISSUER))
    return file


def host(web, file):
    """Serves a file and its bundle as they now are, and gives the file's URL."""
    web.routes = {f"/{path.name}": Reply(path.read_bytes()) for path in file.parent.iterdir()}
    return f"{web.url}/{file.name}"


def distrusted(corral, source, *signer):
    """The message with which `add` refuses a source. `inspect` must refuse it too."""
    refused(corral, "inspect", source, *signer, code=UNTRUSTED)
    return refused(corral, "add", source, "--yes", *signer, code=UNTRUSTED)


def echoes(terminal):
    _, _, _, local_modes, *_ = termios.tcgetattr(terminal._keys)
    return local_modes & termios.ECHO


def require_signatures(corral):
    with (corral.home / "corral.toml").open("a") as config:
        config.write(f"\n{REQUIRED}")


def test_what_cosign_signs_in_a_registry_verifies(corral, registry, publish, key):
    publish(1, key)
    shown = corral.run("inspect", registry.source(), "--key", key.public, "--json").json
    assert (list(shown["signer"]), shown["signatures"]) == (["key"], 1)

    corral.run("add", registry.source(), "--key", key.public, "--yes")
    assert "key" in pin(corral)["signer"]
    registry.stop()
    assert running_release(corral) == 1


@pytest.mark.parametrize("place", ["path", "url"])
def test_what_cosign_signs_as_a_blob_verifies_until_it_is_altered(corral, web, file, key, place):
    def source():
        return file if place == "path" else host(web, file)

    file.write_bytes(release(2))
    assert "sign" in distrusted(corral, source(), "--key", key.public)

    file.write_bytes(release(1))
    corral.run("add", source(), "--key", key.public, "--yes")
    assert "key" in pin(corral)["signer"]
    assert running_release(corral) == 1


def test_an_altered_artifact_does_not_verify_even_with_the_old_signature(
    corral, registry, publish, key
):
    [bundle] = registry.bundles(publish(1, key)["digest"])
    altered = publish(2)
    assert "sign" in distrusted(corral, registry.source(), "--key", key.public)

    registry.attach(altered, bundle)
    assert corral.run("inspect", registry.source(), "--json").json["signatures"] == 1
    assert "sign" in distrusted(corral, registry.source(), "--key", key.public)


def test_only_the_named_key_counts_among_several(corral, registry, publish, key, other_key):
    publish(1, other_key)
    assert "sign" in distrusted(corral, registry.source(), "--key", key.public)

    publish(1, key)
    for signer in (key, other_key):
        shown = corral.run("inspect", registry.source(), "--key", signer.public, "--json").json
        assert (list(shown["signer"]), shown["signatures"]) == (["key"], 2)


def test_a_blob_does_not_verify_with_another_key(corral, file, other_key):
    assert "sign" in distrusted(corral, file, "--key", other_key.public)


def test_an_attestation_is_not_a_signature(corral, registry, publish, cosign, key):
    manifest = publish(1)["digest"]
    cosign.attest(registry.source(manifest), key)
    assert len(registry.bundles(manifest)) == 1
    assert "sign" in distrusted(corral, registry.source(), "--key", key.public)


@pytest.mark.parametrize("content", ["", "{}", "<!DOCTYPE html>"])
def test_a_garbled_bundle_does_not_verify(corral, file, key, content):
    bundle_of(file).write_text(content)
    assert "sign" in distrusted(corral, file, "--key", key.public)


def test_a_signature_by_nobody_who_was_named_is_reported_and_not_pinned(corral, file):
    shown = corral.run("inspect", file, "--json").json
    assert (shown["signer"], shown["signatures"]) == (None, 1)
    corral.run("add", file, "--yes")
    assert "signer" not in pin(corral)


def test_cosign_verifies_what_is_pushed_with_its_key(
    corral, registry, file, cosign, key, other_key
):
    corral.env["COSIGN_PASSWORD"] = KEY_PASSWORD
    corral.run("push", file, registry.source(), "--key", key.private)
    [claim] = cosign.verify(registry.source(), key).json
    assert claim["critical"]["image"]["docker-manifest-digest"] == registry.manifest_digest()
    assert claim["critical"]["type"] == "https://sigstore.dev/cosign/sign/v1"
    cosign.verify(registry.source(), other_key, code=NOT_VERIFIED_BY_COSIGN)

    corral.run("add", registry.source(), "--key", key.public, "--yes")
    assert "key" in pin(corral)["signer"]


def test_cosign_verifies_what_is_pushed_with_a_pkcs8_key(corral, registry, file, cosign, tmp_path):
    secret, key = new_key(), KeyPair(tmp_path / "plain.key", tmp_path / "plain.pub")
    key.private.write_bytes(secret.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    key.public.write_bytes(
        secret.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    )
    corral.run("push", file, registry.source(), "--key", key.private)
    assert registry.manifest_digest() in cosign.verify(registry.source(), key).stdout


def test_a_keys_password_is_asked_for_and_not_shown(corral, registry, file, cosign, key):
    push = ("push", str(file), registry.source(), "--key", str(key.private))
    with Terminal(corral, *push) as terminal:
        terminal.wait_for("password")
        # Turning the echo off drops whatever was typed before.
        wait_until(lambda: not echoes(terminal), "the terminal went on echoing")
        terminal.type(f"{KEY_PASSWORD}\n")
        assert terminal.finish() == 0
    assert KEY_PASSWORD not in terminal.screen
    assert registry.manifest_digest() in cosign.verify(registry.source(), key).stdout


def test_a_wrong_password_leaves_the_tag_where_it_was(corral, registry, publish, file, key):
    before = publish(2)["digest"]
    corral.env["COSIGN_PASSWORD"] = "straw"
    assert "password" in refused(corral, "push", file, registry.source(), "--key", key.private)
    assert registry.manifest_digest() == before


def test_a_pinned_signer_stops_an_update_until_a_new_one_is_named(
    corral, registry, publish, key, other_key
):
    publish(1, key)
    corral.run("add", registry.source(), "--key", key.public, "--yes")
    first_signer = pin(corral)["signer"]
    publish(2, key)
    corral.run("update", "--yes")
    assert pin(corral)["signer"] == first_signer

    for signers in ([], [other_key]):
        publish(3, *signers)
        assert "sign" in refused(corral, "update", "--yes", code=UNTRUSTED)
        assert running_release(corral) == 2

    corral.run("update", "notes", "--key", other_key.public, "--yes")
    assert pin(corral)["signer"] != first_signer
    assert running_release(corral) == 3


def test_the_lock_holds_the_key_itself_and_not_its_path(corral, file, cosign, key, other_key):
    public = corral.cwd / "cosign.pub"
    shutil.copy(key.public, public)
    corral.run("add", file, "--key", public.name, "--yes")

    shutil.copy(other_key.public, public)
    file.write_bytes(release(2))
    cosign.sign_blob(file, other_key)
    assert "sign" in refused(corral, "update", "--yes", code=UNTRUSTED)


def test_a_pinned_signer_outlasts_an_edit_of_the_source(corral, web, file, key):
    corral.run("add", host(web, file), "--key", key.public, "--yes")
    web.routes["/unsigned.wasm"] = Reply(release(2))
    config = corral.home / "corral.toml"
    config.write_text(config.read_text().replace("/notes.wasm", "/unsigned.wasm"))
    assert "sign" in refused(corral, "update", "--yes", code=UNTRUSTED)


@pytest.mark.parametrize(
    ("given", "missing"), [(AS_ANA[:2], "--issuer"), (AS_ANA[2:], "--identity")]
)
def test_an_identity_and_an_issuer_go_together(corral, file, given, missing):
    assert missing in refused(corral, "add", file, "--yes", *given)


def test_a_blob_verifies_by_identity(corral, file_by_ana, cosign, trusted_root):
    cosign.verify_identity(file_by_ana, ANA, ISSUER, trusted_root)
    signer = {"identity": ANA, "issuer": ISSUER}
    assert corral.run("inspect", file_by_ana, *AS_ANA, "--json").json["signer"] == signer
    corral.run("add", file_by_ana, *AS_ANA, "--yes")
    assert pin(corral)["signer"] == signer
    assert running_release(corral) == 1


def test_an_artifact_verifies_by_identity(
    corral, registry, publish, sigstore, cosign, trusted_root
):
    manifest = publish(1)
    bundle = sigstore.sign_manifest(manifest["digest"], WORKFLOW, ISSUER)
    registry.attach(manifest, bundle)
    cosign.verify_identity(registry.source(), WORKFLOW, ISSUER, trusted_root)
    corral.run("add", registry.source(), "--identity", WORKFLOW, "--issuer", ISSUER, "--yes")
    assert pin(corral)["signer"] == {"identity": WORKFLOW, "issuer": ISSUER}

    registry.attach(publish(2), bundle)
    assert "sign" in refused(corral, "update", "--yes", code=UNTRUSTED)


@pytest.mark.parametrize(
    ("identity", "issuer"),
    [
        ("eve@example.com", ISSUER),
        ("ana@example.co", ISSUER),
        (".*", ISSUER),
        (ANA, "https://other.example.com"),
    ],
)
def test_the_identity_and_the_issuer_must_be_exact(corral, file_by_ana, identity, issuer):
    assert "sign" in distrusted(corral, file_by_ana, "--identity", identity, "--issuer", issuer)


def test_the_public_root_does_not_vouch_for_a_private_sigstore(corral, file_by_ana):
    corral.configure("")
    assert "sign" in distrusted(corral, file_by_ana, *AS_ANA)


@pytest.mark.parametrize("part", ["certificateAuthorities", "ctlogs", "tlogs"])
def test_each_part_of_the_trusted_root_must_vouch(corral, file_by_ana, trusted_root, part):
    ours = json.loads(trusted_root.read_text())
    theirs = json.loads(Sigstore().write_trusted_root(trusted_root).read_text())
    trusted_root.write_text(json.dumps(ours | {part: theirs[part]}))
    assert "sign" in distrusted(corral, file_by_ana, *AS_ANA)


def test_an_identity_needs_a_log_entry(corral, file_by_ana):
    bundle = json.loads(bundle_of(file_by_ana).read_text())
    bundle["verificationMaterial"]["tlogEntries"] = []
    bundle_of(file_by_ana).write_text(json.dumps(bundle))
    assert "sign" in distrusted(corral, file_by_ana, *AS_ANA)


def test_a_pinned_identity_holds_for_updates(corral, file_by_ana, sigstore):
    corral.run("add", file_by_ana, *AS_ANA, "--yes")
    file_by_ana.write_bytes(release(2))
    bundle_of(file_by_ana).write_bytes(sigstore.sign_blob(release(2), "eve@example.com", ISSUER))
    assert "sign" in refused(corral, "update", "--yes", code=UNTRUSTED)

    bundle_of(file_by_ana).write_bytes(sigstore.sign_blob(release(2), ANA, ISSUER))
    corral.run("update", "--yes")
    assert pin(corral)["digest"] == digest(release(2))


def test_required_signatures_make_add_ask_for_a_signer(corral, file, key):
    corral.configure(REQUIRED)
    assert "--key" in refused(corral, "add", file, "--yes", code=UNTRUSTED)
    corral.run("add", file, "--key", key.public, "--yes")
    corral.run("add", "time", "--yes")
    assert {"notes_run", "time_now"} <= corral.serve().tools().keys()


def test_required_signatures_leave_out_every_other_plugin_at_once(corral, file, key):
    bundled, by_hand = {"source": "time"}, {"source": file}
    corral.configure({"plugins": {"time": bundled, "unlocked": by_hand}})
    corral.run("add", file, "--name", "signed", "--key", key.public, "--yes")
    corral.run("add", file, "--name", "pinned", "--yes")
    corral.run("add", file, "--name", "unpinned", "--unpinned", "--yes")

    def plugins(client):
        return {tool.partition("_")[0] for tool in client.tools()}

    running = corral.serve()
    assert plugins(running) == {"time", "signed", "unlocked", "pinned", "unpinned"}

    require_signatures(corral)
    for client in (running, corral.serve()):
        with pytest.raises(RpcError):
            client.call("pinned_run", n=0)
        assert plugins(client) == {"time", "signed"}
        client.transport.wait_for_stderr("unlocked")
