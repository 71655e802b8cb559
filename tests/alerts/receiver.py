"""Servers on loopback that stand where a channel's service would."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Serving:
    daemon_threads = True
    block_on_close = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Hook(_Serving, ThreadingHTTPServer):
    """Records each request. Clear `answering` to make it hang."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HookHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/s3cret-token"
        self.status, self.answer, self.extra_header = 200, b"ok", b""
        self.paths, self.received = [], []
        self.answering = threading.Event()
        self.answering.set()

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()

    @property
    def titles(self):
        return [message["title"] for message in self.received]


class _HookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server
        hook.paths.append(self.path)
        hook.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        hook.answering.wait()
        head = b"HTTP/1.0 %d Answer\r\n%b\r\n" % (hook.status, hook.extra_header)
        self.wfile.write(head + hook.answer)


class MailServer(_Serving, socketserver.ThreadingTCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _MailHandler)
        port = self.server_address[1]
        self.url = f"mailto://127.0.0.1:{port}?from=loom@example.com&to=team@example.com"
        self.received, self.recipient_answer = [], b"250 ok"


class _MailHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(
                    email.message_from_bytes(data, policy=email.policy.default)
                )
            answers = {b"QUIT": b"221 bye", b"RCPT": self.server.recipient_answer}
            self.wfile.write(answers.get(verb, b"250 ok") + b"\r\n")
