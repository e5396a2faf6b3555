"""A web server on loopback that can misbehave."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path[1:].partition("?")[0]
        server.requests.append((name, self.headers))
        fault = server.faults[name].pop(0) if server.faults.get(name) else None
        if fault == "change":
            server.files[name] = server.files[name].upper()
        if name not in server.files or isinstance(fault, int):
            self.send_error(fault or 404)
            return
        data = server.files[name]
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked[1]) if asked and server.has_ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("ETag", f'"{hash(data)}"')
        self.send_header("Content-Length", str(len(data) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.end_headers()
        # A float is the share of the rest to send before hanging up.
        share = fault if isinstance(fault, float) else 1
        self.wfile.write(data[start : start + int((len(data) - start) * share)])

    def log_message(self, *args):
        pass


@contextmanager
def web_server(files, faults=None, has_ranges=True):
    """`faults` lists, by file, what goes wrong with each request in turn."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.faults, server.has_ranges = files, faults or {}, has_ranges
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *args: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
