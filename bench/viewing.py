"""The rows of `tfr serve`. Their targets are times and memory, so they have no peer."""

import json
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from harness import TIMEOUT, Group, Result, Row, peak_kib_of, timed
from playwright.sync_api import sync_playwright
from workloads import Workloads

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TILES_ON_A_SCREEN = 48
CLIENTS = 8
SCREENS_FOR_A_CLIENT = 30
# Whether there are tiles, and every one has its picture.
IS_SCREEN_FULL = """() => {
    const tiles = [...document.querySelectorAll(".tile")];
    return tiles.length > 0 && tiles.every((tile) => tile.querySelector("img")?.naturalWidth > 0);
}"""


@dataclass
class Server:
    link: str
    pid: int

    def get(self, name: str, parameters: dict[str, str | int]) -> bytes:
        url = urlsplit(self.link)
        connection = HTTPConnection(url.netloc, timeout=TIMEOUT)
        connection.request("GET", f"/api/{name}?{url.query}&{urlencode(parameters)}")
        with connection.getresponse() as reply:
            body = reply.read()
        connection.close()
        assert reply.status == 200, body
        return body


@contextmanager
def serving(source: Path) -> Iterator[Server]:
    """With no saved state."""
    with tempfile.TemporaryDirectory() as state:
        arguments: list[str | Path] = ["tfr", "serve", "-q", source, "--index-dir", state]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                yield Server(process.stdout.readline().strip(), process.pid)
            finally:
                process.kill()


def first_screen(source: Path) -> Result:
    """From the command's start, in a browser that is open already."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        # A browser goes on starting for a while after it answers.
        time.sleep(2)
        start = time.monotonic()
        with serving(source) as server:
            page.goto(server.link, wait_until="commit")
            # The page's policy forbids the polling that Playwright itself offers.
            while not page.evaluate(IS_SCREEN_FULL):
                assert time.monotonic() - start < TIMEOUT
                time.sleep(0.02)
            return Result(time.monotonic() - start, None, peak_kib_of(server.pid))


def filtered_page(source: Path) -> Result:
    with serving(source) as server:
        server.get("summary", {})
        result = timed(lambda: server.get("page", {"where": "label=3", "from": 0, "to": TILES_ON_A_SCREEN}))
        assert [tile["row"] for tile in json.loads(result.answer)["tiles"]][:2] == [3, 13]
        result.peak_kib = peak_kib_of(server.pid)
        return result


def scrolling(source: Path, records: int) -> Result:
    def scroll(seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(min(SCREENS_FOR_A_CLIENT, records)):
            first = rng.randrange(records)
            page = server.get(
                "page", {"picture": "image/encoded", "from": first, "to": first + TILES_ON_A_SCREEN}
            )
            for tile in json.loads(page)["tiles"]:
                server.get(
                    "picture", {"row": tile["row"], "feature": tile["picture"]["feature"], "side": 256}
                )

    with serving(source) as server, ThreadPoolExecutor(CLIENTS) as clients:
        result = timed(lambda: list(clients.map(scroll, range(CLIENTS))))
        result.peak_kib = peak_kib_of(server.pid)
        return result


def viewer(data: Workloads) -> Iterator[Row]:
    photos = data.records("photos")
    tiny = data.records("tiny")
    yield Row(
        "`tfr serve`, the first screen of `photos`",
        [photos],
        lambda: first_screen(photos),
        [],
        most_seconds=1,
    )
    yield Row(
        "`tfr serve`, a filtered page of `tiny`", [tiny], lambda: filtered_page(tiny), [], most_seconds=0.2
    )
    yield Row(
        f"`tfr serve`, {CLIENTS} clients that scroll through `photos`",
        [photos],
        lambda: scrolling(photos, data.count("photos")),
        [],
    )


GROUPS: list[Group] = [viewer]
