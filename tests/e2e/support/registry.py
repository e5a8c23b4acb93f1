"""A real OCI registry on loopback, and tiny plugins to publish."""

import base64
import hashlib
import json
import os
import re
import shutil
import ssl
import subprocess
import time
from collections.abc import Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs, urlsplit

import jwt
import trustme
import wasmtime

from .client import PATIENCE, Json
from .corral import Argument, Corral
from .paths import TARGET
from .results import structured
from .waiting import wait_until
from .wat import component
from .web import Reply, Request, WebServer

USER, PASSWORD = "ana", "open-sesame"
PASSWORD_HASH = "$2b$04$9KbkaLGSAVM2wEyUYYkPsex2SY.1RQYHNKNug3JC2HtDSoX.G7b2m"

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
EMPTY = "application/vnd.oci.empty.v1+json"
WASM_CONFIG = "application/vnd.wasm.config.v0+json"
WASM = "application/wasm"
BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"


def release(number: int) -> bytes:
    """A plugin whose one tool, `run`, answers with this number."""
    return bytes(wasmtime.wat2wasm(component(run=f"i32.const {number}")))


def running_release(corral: Corral, *options: Argument, name: str = "notes") -> int:
    """The number of the release that answers a call."""
    result = corral.run("call", f"{name}_run", '{"n":0}', "--json", *options).json
    number: int = structured(result)["result"]
    return number


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def descriptor(media_type: str, content: bytes) -> Json:
    return {"mediaType": media_type, "digest": digest(content), "size": len(content)}


def basic(password: str = PASSWORD) -> str:
    """A login, as HTTP and Docker's config write it."""
    return base64.b64encode(f"{USER}:{password}".encode()).decode()


def configure_docker(corral: Corral, config: Json) -> None:
    """Writes Docker's `config.json` in its default place."""
    folder = Path(corral.env["HOME"]) / ".docker"
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))


def log_in(corral: Corral, address: str, password: str = PASSWORD) -> None:
    """Does what `docker login` does."""
    configure_docker(corral, {"auths": {address: {"auth": basic(password)}}})


class TokenService:
    """Issues Bearer tokens for a registry: any access for the user, and `public/` for anyone."""

    NAME = "test-registry"

    def __init__(self, web: WebServer) -> None:
        self.authority = trustme.CA()
        self.realm = f"{web.url}/token"
        web.routes["/token"] = self._issue

    def _issue(self, request: Request) -> Reply:
        login = request.headers.get("authorization")
        query = parse_qs(urlsplit(request.path).query)
        if login not in (None, f"Basic {basic()}"):
            return Reply("wrong login", 401)
        if query.get("service") != [self.NAME]:
            return Reply("wrong service", 400)

        access = []
        for scope in " ".join(query.get("scope", [])).split():
            kind, name, actions = scope.split(":")
            if login or name.startswith("public/"):
                granted = actions.split(",") if login else ["pull"]
                access.append({"type": kind, "name": name, "actions": granted})
        claims = {"iss": self.NAME, "aud": self.NAME, "exp": int(time.time()) + 600}
        certificate = ssl.PEM_cert_to_DER_cert(self.authority.cert_pem.bytes().decode())
        token = jwt.encode(
            {**claims, "access": access},
            jwt.Key.load(self.authority.private_key_pem.bytes(), "ES256"),
            "ES256",
            {"x5c": [base64.b64encode(certificate).decode()]},
        )
        return Reply(json.dumps({"token": token}), content_type="application/json")


class Registry:
    """`docker-registry`, which wants the user's password, or else a token from `tokens`.

    With `tls` it has a certificate for loopback and `registry.test`. The methods that read and
    write its content work only without these two options.
    """

    def __init__(
        self, folder: Path, tls: trustme.CA | None = None, tokens: TokenService | None = None
    ) -> None:
        config = folder / "config.yml"
        # JSON is YAML too.
        config.write_text(json.dumps(_settings(folder, tls, tokens)))
        self._log = folder / "log"
        with self._log.open("wb") as log:
            command = [_program(), "serve", str(config)]
            self._process = subprocess.Popen(command, env={}, stdout=log, stderr=log)
        self.port = wait_until(self._listening_port, "the registry never listened")
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def source(self, version: str = "1", repository: str = "acme/notes") -> str:
        """The `oci://` reference to a tag or a digest."""
        return f"oci://{self.address}/{repository}{'@' if ':' in version else ':'}{version}"

    def publish(self, content: bytes, tag: str | None = "1") -> Json:
        """Uploads a Wasm artifact without Corral's help, and gives its manifest's descriptor."""
        return self.put_artifact([(WASM, content)], tag)

    def put_artifact(
        self,
        layers: Sequence[tuple[str, bytes]],
        tag: str | None = "1",
        config_type: str = WASM_CONFIG,
        **fields: object,
    ) -> Json:
        """`layers` are media types with their content."""
        manifest: Json = {
            "mediaType": MANIFEST,
            "config": self._put_blob(config_type, b"{}"),
            "layers": [self._put_blob(*layer) for layer in layers],
        }
        return self._put_manifest(manifest | fields, tag)

    def put_index(self, manifests: Sequence[Json], tag: str | None = "1") -> Json:
        return self._put_manifest({"mediaType": INDEX, "manifests": manifests}, tag)

    def attach(self, subject: Json, bundle: bytes) -> None:
        """Makes a Sigstore bundle the only referrer of a manifest."""
        referrer = self.put_artifact(
            [(BUNDLE, bundle)], None, EMPTY, artifactType=BUNDLE, subject=subject
        )
        self.put_index([{**referrer, "artifactType": BUNDLE}], _referrers_tag(subject["digest"]))

    def bundles(self, manifest_digest: str) -> list[bytes]:
        """The Sigstore bundles that refer to a manifest."""
        referrers = self.manifest(_referrers_tag(manifest_digest))["manifests"]
        manifests = [self.manifest(referrer["digest"]) for referrer in referrers]
        return [self.blob(manifest["layers"][0]["digest"]) for manifest in manifests]

    def manifest(self, version: str = "1") -> Json:
        manifest: Json = json.loads(self._request("GET", f"manifests/{version}")[1])
        return manifest

    def manifest_digest(self, tag: str = "1") -> str:
        return digest(self._request("GET", f"manifests/{tag}")[1])

    def blob(self, blob_digest: str) -> bytes:
        return self._request("GET", f"blobs/{blob_digest}")[1]

    def _put_blob(self, media_type: str, content: bytes) -> Json:
        upload = self._request("POST", "blobs/uploads/")[0].partition("/acme/notes/")[2]
        self._request("PUT", f"{upload}&digest={digest(content)}", content)
        return descriptor(media_type, content)

    def _put_manifest(self, manifest: Json, tag: str | None) -> Json:
        content = json.dumps({"schemaVersion": 2, **manifest}).encode()
        self._request("PUT", f"manifests/{tag or digest(content)}", content, manifest["mediaType"])
        return descriptor(manifest["mediaType"], content)

    def _request(
        self, method: str, path: str, body: bytes = b"", kind: str = "application/octet-stream"
    ) -> tuple[str, bytes]:
        """The `Location` and the body of a success in the repository `acme/notes`."""
        headers = {
            "Authorization": f"Basic {basic()}",
            "Accept": f"{MANIFEST}, {INDEX}",
            "Content-Type": kind,
        }
        connection = HTTPConnection(self.address, timeout=PATIENCE)
        try:
            connection.request(method, f"/v2/acme/notes/{path}", body, headers)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        assert response.status < 300, f"{method} {path}: {response.status} {content!r}"
        return response.getheader("Location", ""), content

    def _listening_port(self) -> int | None:
        log = self._log.read_text()
        assert self._process.poll() is None, f"the registry ended:\n{log}"
        found = re.search(r"listening on 127\.0\.0\.1:(\d+)", log)
        return int(found[1]) if found else None


def _referrers_tag(manifest_digest: str) -> str:
    """Where clients list a manifest's referrers, since this registry has no API for them."""
    return manifest_digest.replace(":", "-")


def _program() -> str:
    folders = [str(TARGET / "tools" / "docker-registry" / "usr" / "bin"), *os.get_exec_path()]
    program = shutil.which("docker-registry", path=os.pathsep.join(folders))
    assert program, "docker-registry is missing: `tests/run e2e` installs it"
    return program


def _settings(folder: Path, tls: trustme.CA | None, tokens: TokenService | None) -> Json:
    http: Json = {"addr": "127.0.0.1:0"}
    if tls:
        identity = folder / "server.pem"
        issued = tls.issue_cert("127.0.0.1", "registry.test")
        issued.private_key_and_cert_chain_pem.write_to_path(identity)
        http["tls"] = {"certificate": str(identity), "key": str(identity)}
    if tokens:
        tokens.authority.cert_pem.write_to_path(folder / "tokens.pem")
        names = {"realm": tokens.realm, "service": tokens.NAME, "issuer": tokens.NAME}
        auth = {"token": {**names, "rootcertbundle": str(folder / "tokens.pem")}}
    else:
        (folder / "htpasswd").write_text(f"{USER}:{PASSWORD_HASH}\n")
        auth = {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}
    storage = {"filesystem": {"rootdirectory": str(folder / "content")}}
    return {"version": "0.1", "storage": storage, "http": http, "auth": auth}
