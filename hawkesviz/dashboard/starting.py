"""A page that says "Starting", served by the standard library while the dashboard's own libraries load."""

import os
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

EVERYWHERE = "0.0.0.0"
PAGE = Path(__file__).parent / "static" / "starting.html"
POLL_SECONDS = 0.01  # how long handing over the port may take


class StandIn(socketserver.ThreadingTCPServer):
    """Holds the port until `free_port`. A browser gets the page, and any other request waits."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # Windows would take it as leave to share a port that is in use.
    request_queue_size = 128  # as Tornado's

    def __init__(self, address: str, port: int) -> None:
        if ":" in address:
            self.address_family = socket.AF_INET6
        super().__init__((address, port), _Handler)
        self.replaced = threading.Event()  # Set it once the dashboard listens, and those who wait go there.
        threading.Thread(target=self.serve_forever, args=[POLL_SECONDS], daemon=True).start()

    def free_port(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """A visitor who leaves before the answer is no error."""


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_GET(self) -> None:
        if "text/html" in self.headers.get("Accept", ""):
            self._answer(200, {"Content-Type": "text/html; charset=utf-8"}, PAGE.read_bytes())
        else:
            self.server.replaced.wait()
            self._answer(307, {"Location": self.path})

    def _answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (
            headers | {"Cache-Control": "no-store", "Content-Length": str(len(body))}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
