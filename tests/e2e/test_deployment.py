"""What can be checked of `deploy/` with no container engine and no cluster."""

import json
import re
import shutil
import subprocess
import tomllib
from urllib.parse import urlsplit

import pytest
import yaml

from support.client import MODERN
from support.exchange import message
from support.http import HttpServer
from support.issuer import Issuer
from support.nginx import Nginx
from support.paths import REPO
from support.postgres import Replicas, health, shared_postgres, wait_until_ready
from support.results import text
from support.waiting import wait_until

DOCKERFILE = (REPO / "deploy" / "Dockerfile").read_text()
MANIFESTS = {
    manifest["kind"]: manifest
    for manifest in yaml.safe_load_all((REPO / "deploy" / "kubernetes.yaml").read_text())
}
TEMPLATE = MANIFESTS["Deployment"]["spec"]["template"]
[CONTAINER] = TEMPLATE["spec"]["containers"]
[RULE] = MANIFESTS["Ingress"]["spec"]["rules"]
CONFIG = MANIFESTS["ConfigMap"]["data"]["corral.toml"]


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def project(folder, config):
    """Writes a ConfigMap's volume as the kubelet does, by swapping a link to a new folder."""
    version = folder / f"..{len(list(folder.iterdir()))}"
    version.mkdir()
    (version / "corral.toml").write_text(config)
    (folder / "..new").symlink_to(version.name)
    (folder / "..new").replace(folder / "..data")
    if not (folder / "corral.toml").exists():
        (folder / "corral.toml").symlink_to("..data/corral.toml")


@pytest.fixture
def issuer(web):
    return Issuer(web)


@pytest.fixture
def config(issuer):
    return CONFIG.replace(tomllib.loads(CONFIG)["auth"]["issuer"], issuer.url)


@pytest.fixture
def pod(corral, tmp_path, config):
    """The binary, started as in the container, but on loopback and with volumes in `tmp_path`."""
    volumes = {volume["name"]: volume for volume in TEMPLATE["spec"]["volumes"]}
    for mount in CONTAINER["volumeMounts"]:
        folder = tmp_path / mount["mountPath"].lstrip("/")
        folder.mkdir(parents=True)
        if "emptyDir" in volumes[mount["name"]]:
            folder.chmod(0o777)
        else:
            project(folder, config)

    env = {"PATH": corral.env["PATH"]}
    for variable in CONTAINER["env"]:
        is_secret = "secretKeyRef" in variable.get("valueFrom", {})
        value = shared_postgres().new_database() if is_secret else f"{tmp_path}{variable['value']}"
        env[variable["name"]] = value
    [port] = CONTAINER["ports"]
    arguments = list(CONTAINER["args"])
    arguments[arguments.index(f"0.0.0.0:{port['containerPort']}")] = "127.0.0.1:0"

    server = HttpServer([str(corral.binary), *arguments], env, corral.cwd, corral.home)
    try:
        server.wait_until_listening()
        yield server
    finally:
        server.close()
        print(server.stderr[-8000:])


def test_the_pod_passes_its_probes_serves_a_user_and_stops(pod, issuer, tmp_path):
    wait_until_ready(pod)
    for probe in ("livenessProbe", "readinessProbe"):
        path = CONTAINER[probe]["httpGet"]["path"]
        assert pod.exchange("GET", {"Host": "pod.test:8080"}, path=path).status == 200

    client = pod.client(MODERN, token=issuer.token(aud=f"https://{RULE['host']}/mcp"))
    text(client.call("memory_remember", text="Hay is in the loft."))
    assert "loft" in text(client.call("memory_search", query="hay"))
    assert (tmp_path / "var/lib/corral/home").stat().st_mode & 0o077 == 0
    assert pod.close() == 0


def test_the_ingress_routes_what_a_client_needs_to_sign_in(pod, issuer):
    mcp, metadata = (route["path"] for route in RULE["http"]["paths"])
    public = {"Host": RULE["host"]}
    body = json.dumps(message("tools/list")).encode()
    challenge = pod.exchange("POST", public, body, path=mcp).header("WWW-Authenticate")
    url = urlsplit(re.search(r'resource_metadata="(.*?)"', challenge)[1])
    assert url.netloc == RULE["host"]
    assert url.path.startswith(metadata)
    document = pod.exchange("GET", public, path=url.path).reply()
    assert document["authorization_servers"] == [issuer.url]


def test_the_pod_follows_an_edit_to_the_config_map(pod, issuer, config, tmp_path):
    client = pod.client(MODERN, token=issuer.token(aud=f"https://{RULE['host']}/mcp"))
    assert "time_now" not in client.tools()
    project(tmp_path / "etc/corral", config + '[plugins.time]\nsource = "time"\n')
    assert wait_until(lambda: "time_now" in client.tools(), "the edit was missed")


def test_nginx_passes_on_the_metadata(corral, issuer, tmp_path, tmp_path_factory):
    with (
        Replicas(corral, tmp_path, shared_postgres().new_database()) as replicas,
        Nginx(tmp_path_factory.mktemp("nginx")) as nginx,
    ):
        replicas.configure(auth={"issuer": issuer.url}, http={"public_url": nginx.public_url})
        nginx.start(*replicas.pair())
        status, document = health(nginx, "/.well-known/oauth-protected-resource/mcp")
        assert (status, json.loads(document)["resource"]) == (200, nginx.public_url)
        assert nginx.client(MODERN, token=issuer.token(aud=nginx.public_url)).tools()


def test_the_manifests_refer_to_each_other():
    deployment, service = MANIFESTS["Deployment"]["spec"], MANIFESTS["Service"]
    labels = TEMPLATE["metadata"]["labels"]
    assert deployment["selector"]["matchLabels"] == service["spec"]["selector"] == labels
    [config_map] = [
        each["configMap"] for each in TEMPLATE["spec"]["volumes"] if "configMap" in each
    ]
    assert config_map["name"] == MANIFESTS["ConfigMap"]["metadata"]["name"]

    [port], [service_port] = CONTAINER["ports"], service["spec"]["ports"]
    probed = [CONTAINER[probe]["httpGet"]["port"] for probe in ("livenessProbe", "readinessProbe")]
    assert {*probed, service_port["targetPort"]} == {port["name"]}
    backend = {"name": service["metadata"]["name"], "port": {"name": service_port["name"]}}
    assert all(route["backend"]["service"] == backend for route in RULE["http"]["paths"])


def test_the_image_and_the_pod_start_alike():
    assert json.loads(*instructions("ENTRYPOINT")) == ["corral"]
    assert json.loads(*instructions("CMD")) == CONTAINER["args"]
    variables = [f"{each['name']}={each['value']}" for each in CONTAINER["env"] if "value" in each]
    assert sorted(instructions("ENV")) == sorted(variables)
    security = TEMPLATE["spec"]["securityContext"]
    assert instructions("USER") == [f"{security['runAsUser']}:{security['runAsGroup']}"]
    assert security["runAsUser"] != 0


def test_the_build_context_holds_the_workspace_for_the_images_rust(tmp_path):
    rules = (REPO / ".dockerignore").read_text().splitlines()
    left_out = shutil.ignore_patterns(*(rule[3:] for rule in rules if rule.startswith("**/")))
    for kept in (rule[1:] for rule in rules if rule.startswith("!")):
        if (REPO / kept).is_dir():
            shutil.copytree(REPO / kept, tmp_path / kept, symlinks=True, ignore=left_out)
        else:
            shutil.copy(REPO / kept, tmp_path / kept)
    assert [path for path in (tmp_path / "host").rglob("*") if not path.exists()] == []

    command = ["cargo", "tree", "--locked", "--offline", "--package", "corral-host", "--depth", "0"]
    subprocess.run(command, cwd=tmp_path, check=True)
    package = tomllib.loads((tmp_path / "Cargo.toml").read_text())["workspace"]["package"]
    assert instructions("FROM")[0].startswith(f"rust:{package['rust-version']}-")
