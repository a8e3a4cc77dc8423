"""A real HTTP server on a free local port, which can be told to fail or to require secrets."""

import base64
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class DownloadHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        fault = server.faults.pop(0) if server.faults else None
        if not self.is_authorized():
            fault = 401
        if isinstance(fault, int):
            self.send_error(fault)
            return
        self.send_response(200)
        for name, value in {"Content-Length": len(server.content), **server.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(server.content[: 5 if fault == "truncate" else None])

    def is_authorized(self):
        login, query = self.server.login, self.server.query
        expected = f"Basic {base64.b64encode(login.encode()).decode()}" if login else None
        return self.headers["Authorization"] == expected and self.path.partition("?")[2] == query

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_file(content, login="", query=""):
    """`faults` lists what the next requests get: "truncate", or an HTTP status."""
    with HTTPServer(("127.0.0.1", 0), DownloadHandler) as server:
        server.content, server.login, server.query = content, login, query
        server.faults, server.headers, server.requests = [], {}, 0
        address = f"{login and f'{login}@'}127.0.0.1:{server.server_port}"
        server.url = f"http://{address}/files/sales.csv{query and f'?{query}'}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
