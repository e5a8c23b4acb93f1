"""Peers on loopback that are not web servers: a TCP echo and a proxy."""

import contextlib
import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer


class _Peer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler: type[StreamRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.port: int = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class TcpEcho(_Peer):
    """Reads to the end, then sends it all back."""

    def __init__(self) -> None:
        self.connections = 0
        super().__init__(_Echo)


class _Echo(StreamRequestHandler):
    server: TcpEcho

    def handle(self) -> None:
        self.server.connections += 1
        with contextlib.suppress(ConnectionError):
            self.wfile.write(self.rfile.read())


class Proxy(_Peer):
    """Answers CONNECT for any name with a tunnel to one port of loopback. It looks nothing up."""

    def __init__(self, to_port: int) -> None:
        self.to_port = to_port
        #: The head of each request.
        self.heads: list[str] = []
        super().__init__(_Tunnel)
        self.url = f"http://{self.address}"


class _Tunnel(StreamRequestHandler):
    server: Proxy

    def handle(self) -> None:
        head = b""
        while (line := self.rfile.readline()).strip():
            head += line
        self.server.heads.append(head.decode())
        with socket.socket() as far, contextlib.suppress(ConnectionError):
            far.connect(("127.0.0.1", self.server.to_port))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other_end = {far: self.connection, self.connection: far}
            while True:
                for end in select.select(list(other_end), [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other_end[end].sendall(data)
