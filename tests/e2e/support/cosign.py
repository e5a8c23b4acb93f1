"""The real `cosign`, with local keys and none of Sigstore's public services."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .client import PATIENCE
from .corral import Argument, Run
from .paths import TARGET
from .registry import PASSWORD, USER
from .web import WebServer

KEY_PASSWORD = "hay and oats"
LOGIN = ("--registry-username", USER, "--registry-password", PASSWORD)


@dataclass
class KeyPair:
    private: Path
    public: Path


class Cosign:
    """Keeps its keys and its home in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # With these two files it has no service to call, and no need to ask TUF for any.
        self._no_services = folder / "signing_config.json"
        self._no_services.write_text(
            json.dumps({"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json"})
        )
        self._no_authorities = folder / "trusted_root.json"
        self._no_authorities.write_text(
            json.dumps({"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"})
        )

    def generate(self, name: str) -> KeyPair:
        """A pair whose private half is encrypted with `KEY_PASSWORD`."""
        self._run("generate-key-pair", "--output-key-prefix", name)
        return KeyPair(self._folder / f"{name}.key", self._folder / f"{name}.pub")

    def sign(self, source: str, key: KeyPair) -> None:
        self._run("sign", *self._signing(key), *LOGIN, _image(source))

    def attest(self, source: str, key: KeyPair) -> None:
        """States something about an artifact, which is not to vouch for it."""
        predicate = self._folder / "predicate.json"
        predicate.write_text('{"verdict": "do not run this"}')
        claim = ("--type", "https://example.com/review/v1", "--predicate", predicate)
        self._run("attest", *self._signing(key), *claim, *LOGIN, _image(source))

    def sign_blob(self, file: Path, key: KeyPair) -> Path:
        """Writes the bundle beside the file, and gives its path."""
        self._run("sign-blob", *self._signing(key), "--bundle", bundle_of(file), file)
        return bundle_of(file)

    def verify(self, source: str, key: KeyPair, code: int = 0) -> Run:
        trust = ("--key", key.public, "--trusted-root", self._no_authorities)
        return self._run(
            "verify", *trust, "--insecure-ignore-tlog", *LOGIN, _image(source), code=code
        )

    def verify_identity(self, source: Argument, identity: str, issuer: str, root: Path) -> None:
        """Fails unless a file or a registry's artifact passes with every check on."""
        signer = ("--certificate-identity", identity, "--certificate-oidc-issuer", issuer)
        trust = (*signer, "--trusted-root", root)
        if isinstance(source, Path):
            self._run("verify-blob", *trust, "--bundle", bundle_of(source), source)
        else:
            self._run("verify", *trust, *LOGIN, _image(source))

    def _signing(self, key: KeyPair) -> tuple[Argument, ...]:
        offline = ("--signing-config", self._no_services, "--trusted-root", self._no_authorities)
        return ("--yes", "--key", key.private, *offline)

    def _run(self, *arguments: Argument, code: int = 0) -> Run:
        # Anything not meant for loopback would go to this proxy, which forwards nothing.
        dead_end = WebServer()
        env = {"HOME": str(self._folder), "COSIGN_PASSWORD": KEY_PASSWORD}
        try:
            done = subprocess.run(
                [_program(), *arguments],
                env=env | {"HTTPS_PROXY": dead_end.url, "HTTP_PROXY": dead_end.url},
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                timeout=PATIENCE,
                check=False,
            )
        finally:
            dead_end.close()
        run = Run(done.returncode, done.stdout, done.stderr)
        assert not dead_end.connections, f"cosign tried to leave loopback:\n{run.output}"
        assert run.code == code, f"cosign exited with {run.code}, not {code}:\n{run.output}"
        return run


def bundle_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.sigstore.json")


def _image(source: str) -> str:
    return source.removeprefix("oci://")


def _program() -> str:
    folders = [str(TARGET / "tools" / "cosign" / "bin"), *os.get_exec_path()]
    program = shutil.which("cosign", path=os.pathsep.join(folders))
    assert program, "cosign is missing: `tests/run e2e` installs it"
    return program
