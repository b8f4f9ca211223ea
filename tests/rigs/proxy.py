"""A loopback proxy before the store, which loses and repeats requests when told to."""

import http.client
import threading
from collections import deque
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MISHAPS = ("drop request", "drop reply", "repeat request", "repeat request late")
LATE_SECONDS = 1.0


class Proxy(ThreadingHTTPServer):
    def __init__(self, store_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.store_port = store_port
        self.armed = deque()  # (mishap, how the path of the POST that it befalls ends)
        self._lock = threading.Lock()

    def take_mishap(self, method, path):
        with self._lock:
            if method == "POST" and self.armed and path.split("?")[0].endswith(self.armed[0][1]):
                return self.armed.popleft()[0]
        return None

    def forward(self, *request):
        """Give the store's status, headers and body, or None if it does not answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self.store_port, timeout=30)
        with suppress(OSError, http.client.HTTPException), closing(connection):
            connection.request(*request)
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()
        return None

    def handle_error(self, request, client_address):
        """Clients get killed in mid-request here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = (self.command, self.path, body, dict(self.headers))
        mishap = self.server.take_mishap(self.command, self.path)
        answer = None if mishap == "drop request" else self.server.forward(*request)
        if mishap == "repeat request":
            answer = self.server.forward(*request)
        if mishap == "repeat request late":
            threading.Timer(LATE_SECONDS, self.server.forward, request).start()
        if answer is None or mishap == "drop reply":
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = relay


@contextmanager
def open_proxy(store_port):
    with Proxy(store_port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
