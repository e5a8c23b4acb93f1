"""Publishing to a real OCI registry, and installing from it."""

import json
import os
import shutil
from datetime import datetime

import pytest
import trustme

from support.installing import pin, refused, saved
from support.paths import REPO
from support.peers import Proxy
from support.registry import (
    MANIFEST,
    PASSWORD,
    USER,
    WASM,
    WASM_CONFIG,
    Registry,
    TokenService,
    basic,
    configure_docker,
    descriptor,
    digest,
    log_in,
    release,
    running_release,
)
from support.results import structured
from support.terminal import Terminal
from support.waiting import wait_until
from support.wasm import variant

DECLINED = 1
IMAGE_CONFIG = "application/vnd.oci.image.config.v1+json"
IMAGE_LAYER = ("application/vnd.oci.image.layer.v1.tar+gzip", b"a file system")


@pytest.fixture
def corral(corral):
    """Its cache starts empty, so that what runs has come from the registry."""
    (corral.home / "cache").unlink()
    return corral


@pytest.fixture
def token_registry(tmp_path, web):
    with Registry(tmp_path, tokens=TokenService(web)) as registry:
        yield registry


@pytest.fixture
def tls_registry(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Registry(tmp_path, tls=authority) as registry:
        yield registry


def built(corral, number):
    path = corral.cwd / "built.wasm"
    path.write_bytes(release(number))
    return path


def empty_cache(corral):
    shutil.rmtree(corral.home / "cache")


def change_source(corral, old, new):
    config = corral.home / "corral.toml"
    config.write_text(config.read_text().replace(old, new))


def install_credential_helper(corral, script):
    helper = corral.cwd / "docker-credential-stable"
    helper.write_text(f"#!/bin/sh\n{script}\n")
    helper.chmod(0o755)
    corral.env["PATH"] += f"{os.pathsep}{corral.cwd}"


def test_a_plugin_changes_only_when_its_user_accepts_an_update(corral, registry):
    source = registry.source()
    corral.run("push", built(corral, 1), source)
    corral.run("add", source, "--yes")
    assert (pin(corral)["source"], pin(corral)["digest"]) == (source, digest(release(1)))
    assert running_release(corral) == 1

    corral.run("push", built(corral, 2), source)
    assert running_release(corral) == 1

    before = saved(corral)
    assert "--yes" in refused(corral, "update")
    with Terminal(corral, "update") as terminal:
        terminal.wait_for("[y/N]")
        terminal.type("n\n")
        assert terminal.finish() == DECLINED
    assert saved(corral) == before
    assert running_release(corral) == 1

    with Terminal(corral, "update") as terminal:
        terminal.wait_for("[y/N]")
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert pin(corral)["digest"] == digest(release(2))

    registry.stop()
    assert structured(corral.serve().call("notes_run", n=0)) == {"result": 2}
    assert registry.address in refused(corral, "update", "--yes")
    assert running_release(corral) == 2


def test_an_update_that_finds_nothing_new_asks_nothing(corral, registry):
    registry.publish(release(1))
    corral.run("add", registry.source(), "--yes")
    before = saved(corral)
    corral.run("update")
    assert saved(corral) == before


def test_what_is_pushed_has_the_standard_wasm_layout(corral, registry):
    printed = corral.run("push", built(corral, 1), registry.source()).stdout
    assert registry.source(registry.manifest_digest()) in printed

    manifest = registry.manifest()
    assert (manifest["schemaVersion"], manifest["mediaType"]) == (2, MANIFEST)
    [layer] = manifest["layers"]
    assert layer.items() >= descriptor(WASM, release(1)).items()
    assert registry.blob(layer["digest"]) == release(1)

    content = registry.blob(manifest["config"]["digest"])
    assert manifest["config"].items() >= descriptor(WASM_CONFIG, content).items()
    config = json.loads(content)
    assert (config["architecture"], config["os"]) == ("wasm", "wasip2")
    assert config["layerDigests"] == [layer["digest"]]
    assert (config["component"]["exports"], config["component"]["imports"]) == (["run"], [])
    assert datetime.fromisoformat(config["created"]).tzinfo


def test_what_does_not_load_is_not_pushed(corral, registry):
    registry.publish(release(1))
    before = registry.manifest_digest()
    (corral.cwd / "module.wasm").write_bytes(b"\0asm\1\0\0\0")
    assert "core module" in refused(corral, "push", "./module.wasm", registry.source())
    assert registry.manifest_digest() == before


def test_a_reference_by_digest_ignores_the_tag(corral, registry):
    source = registry.source(registry.publish(release(1))["digest"])
    registry.publish(release(2))
    corral.run("add", source, "--yes")
    corral.run("update", "--yes")
    assert running_release(corral) == 1


def test_a_missing_tag_is_named(corral, registry):
    registry.publish(release(1))
    assert "absent" in refused(corral, "add", registry.source("absent"), "--yes")


def test_the_component_is_found_by_its_media_type(corral, registry):
    registry.put_artifact([("text/markdown", b"# Notes"), (WASM, release(1))])
    corral.run("add", registry.source(), "--yes")
    assert running_release(corral) == 1


def test_an_index_leads_to_the_artifact(corral, registry):
    image = registry.put_artifact([IMAGE_LAYER], None, IMAGE_CONFIG)
    artifact = registry.publish(release(1), None)
    registry.put_index(
        [
            {**image, "platform": {"os": "linux", "architecture": "amd64"}},
            {**artifact, "platform": {"os": "wasip2", "architecture": "wasm"}},
        ]
    )
    corral.run("add", registry.source(), "--yes")
    assert running_release(corral) == 1


@pytest.mark.parametrize("tag", ["single", "multi-platform"])
def test_a_container_image_is_told_for_what_it_is(corral, registry, tag):
    image = registry.put_artifact([IMAGE_LAYER], "single", IMAGE_CONFIG)
    platform = {"os": "linux", "architecture": "amd64"}
    registry.put_index([{**image, "platform": platform}], "multi-platform")
    assert "container image" in refused(corral, "add", registry.source(tag), "--yes")


def test_a_config_and_its_lock_give_the_same_bytes_on_another_machine(
    corral, registry, tmp_path_factory
):
    registry.publish(release(1))
    corral.run("add", registry.source(), "--yes")
    registry.publish(release(2))

    files = saved(corral)
    corral.home = tmp_path_factory.mktemp("elsewhere")
    corral.env["CORRAL_HOME"] = str(corral.home)
    for name, content in files.items():
        (corral.home / name).write_bytes(content)
    assert running_release(corral) == 1
    assert saved(corral) == files


def test_a_reference_with_no_entry_in_the_lock_waits_for_an_update(corral, registry):
    registry.publish(release(1))
    corral.configure({"plugins": {"notes": {"source": registry.source()}}})
    client = corral.serve()
    assert client.tools() == {}
    client.transport.wait_for_stderr("corral update")

    corral.run("update", "--yes")
    wait_until(client.tools, "the server did not follow the lock")
    assert structured(client.call("notes_run", n=0)) == {"result": 1}


def test_a_reference_can_be_tried_with_no_config(corral, registry):
    registry.publish(release(1))
    assert running_release(corral, "--source", registry.source()) == 1
    assert saved(corral) == {}


def test_a_store_follows_its_plugin_to_a_new_tag(corral, registry, tmp_path):
    memory = REPO / "host" / "bundled" / "memory.wasm"
    newer = variant(memory, tmp_path / "newer.wasm").read_bytes()
    registry.publish(memory.read_bytes(), "1")
    registry.publish(newer, "2")
    corral.run("add", registry.source("1"), "--yes", "--store")
    corral.run("call", "notes_remember", '{"text":"Ada takes her tea black."}')

    change_source(corral, registry.source("1"), registry.source("2"))
    corral.run("update", "--yes")
    assert pin(corral)["digest"] == digest(newer)
    assert "Ada" in corral.run("call", "notes_search", '{"query":"tea"}').stdout


@pytest.mark.parametrize("login", ["none", "wrong", "elsewhere"])
@pytest.mark.parametrize("kind", ["registry", "token_registry"])
def test_a_missing_or_wrong_login_points_to_docker_login(corral, request, kind, login):
    registry = request.getfixturevalue(kind)
    auths = {
        "none": {},
        "wrong": {registry.address: {"auth": basic("close-sesame")}},
        "elsewhere": {"registry.test": {"auth": basic()}},
    }
    configure_docker(corral, {"auths": auths[login]})
    for command in (["add", "--yes"], ["push", built(corral, 1)]):
        message = refused(corral, *command, registry.source())
        assert "docker login" in message
        assert "sesame" not in message


def test_docker_config_names_the_folder_of_the_logins(corral, registry, tmp_path):
    registry.publish(release(1))
    corral.env["DOCKER_CONFIG"] = str(shutil.move(corral.cwd / ".docker", tmp_path / "docker"))
    corral.run("add", registry.source(), "--yes")
    assert pin(corral)["digest"] == digest(release(1))


@pytest.mark.parametrize("setting", ["credHelpers", "credsStore"])
def test_a_credential_helper_gives_the_login(corral, registry, setting):
    login = json.dumps({"Username": USER, "Secret": PASSWORD})
    asked_rightly = f'[ "$1 $(cat)" = "get {registry.address}" ]'
    install_credential_helper(corral, f"{asked_rightly} && echo '{login}'")
    helpers = {"credHelpers": {registry.address: "stable"}, "credsStore": "stable"}
    # `docker login` leaves an empty entry when a helper holds the password.
    configure_docker(corral, {"auths": {registry.address: {}}, setting: helpers[setting]})

    corral.run("push", built(corral, 1), registry.source())
    corral.run("add", registry.source(), "--yes")
    assert running_release(corral) == 1
    assert not any(PASSWORD.encode() in content for content in saved(corral).values())


def test_a_login_is_exchanged_for_bearer_tokens(corral, token_registry):
    log_in(corral, token_registry.address)
    corral.run("push", built(corral, 1), token_registry.source())
    empty_cache(corral)
    corral.run("add", token_registry.source(), "--yes")
    assert running_release(corral) == 1


@pytest.mark.parametrize("docker", ["absent", "logged out"])
def test_a_public_repository_needs_no_login(corral, token_registry, docker):
    source = token_registry.source(repository="public/notes")
    log_in(corral, token_registry.address)
    corral.run("push", built(corral, 1), source)
    empty_cache(corral)
    shutil.rmtree(corral.cwd / ".docker")
    if docker == "logged out":
        install_credential_helper(corral, "echo credentials not found in native keychain; exit 1")
        configure_docker(corral, {"credsStore": "stable"})

    corral.run("add", source, "--yes")
    assert running_release(corral) == 1


def test_a_registry_is_reached_through_a_proxy_once_its_ca_is_in_ca_files(
    corral, tls_registry, tmp_path
):
    address = f"registry.test:{tls_registry.port}"
    source = f"oci://{address}/acme/notes:1"
    log_in(corral, address)
    with Proxy(tls_registry.port) as proxy:
        corral.env["HTTPS_PROXY"] = proxy.url
        assert "ca_files" in refused(corral, "add", source, "--yes")

        corral.configure({"ca_files": [tmp_path / "ca.pem"]})
        corral.run("push", built(corral, 1), source)
        corral.run("add", source, "--yes")
        empty_cache(corral)
        assert running_release(corral) == 1
    assert {tuple(head.split()[:2]) for head in proxy.heads} == {("CONNECT", address)}
    assert basic() not in "".join(proxy.heads)


def test_a_registry_on_loopback_may_use_tls(corral, tls_registry, tmp_path):
    log_in(corral, tls_registry.address)
    corral.configure({"ca_files": [tmp_path / "ca.pem"]})
    corral.run("push", built(corral, 1), tls_registry.source())
    corral.run("add", tls_registry.source(), "--yes")
    assert running_release(corral) == 1


def test_a_registry_on_loopback_is_never_proxied(corral, registry):
    registry.publish(release(1))
    with Proxy(registry.port) as proxy:
        corral.env |= dict.fromkeys(["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"], proxy.url)
        corral.run("add", registry.source(), "--yes")
    assert proxy.heads == []
