"""An OAuth issuer on loopback, with one key and one token."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

DAY = 24 * 60 * 60


def start(audience: str, scope: str) -> tuple[str, str]:
    """Its URL, and a token. It runs until the benchmark ends."""
    server = _Issuer(("127.0.0.1", 0), _Handler)
    url = f"http://127.0.0.1:{server.server_port}"
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    public_key = {**RSAAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": "only"}
    server.documents = {
        "/.well-known/oauth-authorization-server": {"issuer": url, "jwks_uri": f"{url}/keys"},
        "/keys": {"keys": [public_key]},
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    claims = {"iss": url, "aud": audience, "sub": "load", "exp": int(time.time()) + DAY}
    signer = jwt.Key.load(key, "RS256")
    return url, jwt.encode({**claims, "scope": scope}, signer, "RS256", {"kid": "only"})


class _Issuer(ThreadingHTTPServer):
    #: By path.
    documents: dict[str, object]


class _Handler(BaseHTTPRequestHandler):
    server: _Issuer

    def do_GET(self) -> None:
        document = self.server.documents.get(self.path)
        self.send_response(200 if document else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests out of the benchmark's output."""
