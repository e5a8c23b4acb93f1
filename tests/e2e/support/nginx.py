"""nginx on loopback, with the config in `deploy/`."""

import os
import shutil
import ssl
from pathlib import Path
from typing import Self

import pytest
import trustme

from .http import HttpServer
from .paths import REPO, TARGET
from .postgres import reserve_port

_PLACES = [os.environ.get("PATH", ""), "/usr/sbin", str(TARGET / "tools/nginx/usr/sbin")]

# One process keeps our user, and leaves no worker behind.
_MAIN_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events { worker_connections 1024; }
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    include corral.conf;
}
"""


class Nginx(HttpServer):
    """Its clients use it as they would a replica. It runs from `start` on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._holder = reserve_port()
        self._address = f"127.0.0.1:{self._holder.getsockname()[1]}"
        self._is_started = False
        #: Replicas need this in their config, and so before nginx can know their ports.
        self.public_url = f"https://{self._address}/mcp"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._holder.close()
        if self._is_started:
            self.close()
            print(self.stderr[-4000:])

    def start(self, first: HttpServer, second: HttpServer) -> None:
        program = shutil.which("nginx", path=os.pathsep.join(_PLACES))
        if not program:
            pytest.fail("nginx is missing: run the tests with tests/run")
        authority, pem = trustme.CA(), self._folder / "server.pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)

        config = (REPO / "deploy" / "nginx.conf").read_text()
        for example, actual in {
            "listen 443": f"listen {self._address}",
            "corral-1.internal:8080": first.address,
            "corral-2.internal:8080": second.address,
            "/etc/ssl/corral/fullchain.pem": f'"{pem}"',
            "/etc/ssl/corral/privkey.pem": f'"{pem}"',
        }.items():
            assert example in config, f"deploy/nginx.conf no longer has {example}"
            config = config.replace(example, actual)
        (self._folder / "corral.conf").write_text(config)
        (self._folder / "nginx.conf").write_text(_MAIN_CONFIG)

        command = [program, "-e", "stderr", "-p", str(self._folder), "-c", "nginx.conf"]
        super().__init__(command, {}, self._folder, self._folder)
        self._is_started = True
        self.url, self.address = self.public_url, self._address
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        authority.configure_trust(self.tls)
        # It logs this once it listens.
        self.wait_for_stderr("event method")
