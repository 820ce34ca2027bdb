"""Runs `tfr serve`, and asks it things over HTTP."""

import contextlib
import http.client
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

TFR = Path(sys.executable).parent / "tfr"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Served:
    def __init__(self, link):
        self.link = link
        self.port = urlsplit(link).port
        self.token = link.partition("token=")[2]

    def request(self, target, headers=None, method="GET"):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, target, headers=headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def get(self, path, headers=None, **parameters):
        return self.request(f"/{path}?{urlencode({'token': self.token, **parameters}, doseq=True)}", headers)

    def api(self, name, **parameters):
        reply = self.get(f"api/{name}", **parameters)
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    def rows(self, **selection):
        return [int(line) for line in self.get("api/rows.txt", **selection).body.split()]


@contextlib.contextmanager
def serving(*arguments):
    with subprocess.Popen([TFR, "serve", "-q", *arguments], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Served(server.stdout.readline().strip())
        finally:
            server.kill()
