"""An OAuth issuer on loopback that signs whatever it is asked to, and the team that trusts it."""

import functools
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from .client import MODERN, Client, Json
from .config import to_toml
from .corral import Corral
from .http import HttpServer
from .web import Reply, Request, WebServer

AUDIENCE = "https://mcp.example.com/mcp"


@dataclass(frozen=True)
class Key:
    id: str
    algorithm: str
    private: Any

    def published(self) -> Json:
        algorithm = jwt.get_algorithm_by_name(self.algorithm)
        public = algorithm.to_jwk(self.private.public_key(), as_dict=True)
        return {**public, "kid": self.id, "alg": self.algorithm, "use": "sig"}


@functools.cache
def key(name: str, algorithm: str = "ES256") -> Key:
    """The same key for the same arguments, because RSA keys are slow to make."""
    if algorithm == "EdDSA":
        return Key(name, algorithm, ed25519.Ed25519PrivateKey.generate())
    if algorithm.startswith("ES"):
        curve = {"ES256": ec.SECP256R1(), "ES384": ec.SECP384R1()}[algorithm]
        return Key(name, algorithm, ec.generate_private_key(curve))
    return Key(name, algorithm, rsa.generate_private_key(65537, 2048))


class Issuer:
    """Takes over `web`. It publishes `keys`, and answers 503 while it is `down`."""

    def __init__(self, web: WebServer) -> None:
        self.web = web
        self.url = web.url
        self.keys = [key("first")]
        self.down = False
        #: An `[auth]` table that accepts its tokens.
        self.auth: Json = {"issuer": self.url, "audience": AUDIENCE}
        web.routes["/.well-known/openid-configuration"] = self._metadata
        web.routes["/keys"] = self._key_set

    @property
    def key_fetches(self) -> int:
        return sum(request.path == "/keys" for request in self.web.requests)

    def claims(self, subject: str = "alice", scopes: Sequence[str] = (), **others: Any) -> Json:
        """Those of a good token, with `others` over them. None leaves a claim out."""
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": subject, "exp": int(time.time()) + 3600}
        claims = {**usual, "scope": " ".join(scopes) or None, **others}
        return {name: value for name, value in claims.items() if value is not None}

    def token(
        self,
        subject: str = "alice",
        scopes: Sequence[str] = (),
        signer: Key | None = None,
        **others: Any,
    ) -> str:
        signer = signer or self.keys[0]
        # PyJWT's own encoder would refuse some of the wrong claims that tests need.
        payload = json.dumps(self.claims(subject, scopes, **others)).encode()
        header = {"kid": signer.id, "typ": "at+jwt"}
        private = jwt.Key.load(signer.private, signer.algorithm)
        return jwt.PyJWS().encode(payload, private, signer.algorithm, header)

    def user(self, subject: str) -> str:
        """What Corral calls this subject."""
        return f"{self.url}#{subject}"

    def _metadata(self, _request: Request) -> Reply:
        return self._reply({"issuer": self.url, "jwks_uri": f"{self.url}/keys"})

    def _key_set(self, _request: Request) -> Reply:
        return self._reply({"keys": [each.published() for each in self.keys]})

    def _reply(self, document: Json) -> Reply:
        if self.down:
            return Reply("down", 503)
        return Reply(json.dumps(document), content_type="application/json")


class Team:
    """One server, started on first use, whose users have their tokens from `issuer`."""

    def __init__(self, corral: Corral, issuer: Issuer) -> None:
        self.corral = corral
        self.issuer = issuer

    def configure(self, plugins: Json, auth: Json | None = None, **top: Any) -> None:
        """Replaces the config in one step, so that a running server never sees half of it."""
        config = {**top, "auth": self.issuer.auth | (auth or {}), "plugins": plugins}
        draft = self.corral.home / "draft"
        draft.write_text(to_toml(config), encoding="utf-8")
        draft.replace(self.corral.home / "corral.toml")

    @functools.cached_property
    def server(self) -> HttpServer:
        return self.corral.serve_http()

    def join(
        self, subject: str, era: str = MODERN, capabilities: Json | None = None, **claims: Any
    ) -> Client:
        """A new client of this user's."""
        return self.server.client(era, capabilities, token=self.issuer.token(subject, **claims))
