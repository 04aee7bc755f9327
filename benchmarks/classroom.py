"""A class on one server that this script starts on loopback: one Chromium, and light clients for the rest.

python -m benchmarks.classroom [--clients 30] [--seconds 180] [--visits 200] [lesson] [load] [heavy] [memory]
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

from benchmarks.common import report
from benchmarks.dashboard import COMMAND, HAS_DATA, change
from hawkesviz.dashboard.cache import CACHE_BYTES
from tests.browser import PATIENCE, Dashboard, launched, serving

PAUSE = 10  # seconds between one visitor's changes
LARGEST = "n_components=200&n_paths=5000&n_kappas=200&end_time=35&fitting=estimated&curve_steps=1000"


def objects(tree):
    """Every model in a serialised document."""
    if isinstance(tree, dict) and "attributes" in tree:
        yield tree
    for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from objects(branch)


class Client:
    """Speaks Bokeh's protocol, and keeps track of the status line and of which sources have data."""

    async def open(self, url):
        page = await AsyncHTTPClient(max_clients=100).fetch(url, request_timeout=PATIENCE)
        token = re.search(r'"token":\s*"([^"]+)"', page.body.decode())[1]
        address = url.split("?")[0].replace("http", "ws").rstrip("/") + "/ws"
        self.socket = await websocket_connect(
            HTTPRequest(address, request_timeout=PATIENCE), subprotocols=["bokeh", token]
        )
        await self.receive()
        await self.send("PULL-DOC-REQ", {})
        while "doc" not in (content := await self.receive()):
            pass
        self.ids, self.fresh, self.failures = {}, set(), []
        for model in objects(content["doc"]["roots"]):
            attributes = model["attributes"]
            name = attributes.get("label") or attributes.get("name")
            self.ids[name] = model["id"]
            if "data" in attributes and any(column for _, column in attributes["data"].get("entries", [])):
                self.fresh.add(model["id"])
        ready = {"type": "event", "name": "document_ready", "values": {"type": "map"}}
        await self.patch(kind="MessageSent", msg_type="bokeh_event", msg_data=ready)
        self.changed, self.listener = asyncio.Event(), asyncio.create_task(self.listen())
        return self

    async def send(self, kind, content):
        for part in {"msgid": str(random.random()), "msgtype": kind}, {}, content:
            await self.socket.write_message(json.dumps(part))

    async def patch(self, **event):
        await self.send("PATCH-DOC", {"events": [event]})

    async def receive(self):
        header, _, content = [json.loads(await self.socket.read_message()) for _ in range(3)]
        for _ in range(2 * header.get("num_buffers", 0)):
            await self.socket.read_message()
        assert header["msgtype"] != "ERROR", content
        return content

    async def listen(self):
        while True:
            for event in (await self.receive()).get("events", []):
                if event["kind"] == "ColumnDataChanged" or event.get("attr") == "data":
                    self.fresh.add(event["model"]["id"])
                if event.get("attr") == "failed" and event["new"]:
                    self.failures.append(event)
            self.changed.set()

    async def has(self, name):
        async with asyncio.timeout(PATIENCE):
            while self.ids[name] not in self.fresh:
                assert not self.failures, "The page shows an error."
                self.changed.clear()
                await self.changed.wait()

    async def change(self, label, value):
        """Seconds until the matrices have arrived."""
        start = time.perf_counter()
        self.fresh.clear()
        await self.patch(kind="ModelChanged", model={"id": self.ids[label]}, attr="value", new=value)
        await self.has("matrices")
        return time.perf_counter() - start

    def close(self):
        assert not (self.listener.done() or self.failures), "A client lost its connection or saw an error."
        self.listener.cancel()
        self.socket.close()


def moves(seed, seconds):
    """(time, label, value) of one visitor's changes, each to a value near the opening one."""
    chance = random.Random(seed)
    values = {
        "Paths n": chance.sample([n for n in range(500, 700) if n != 600], 99),
        "Decay β": chance.sample([n / 100 for n in range(250, 350) if n != 300], 99),
        "Components M": [26, 24, 27, 23] * 25,
    }
    for moment in np.arange(chance.uniform(0, PAUSE), seconds, PAUSE):
        label = chance.choice(list(values))
        yield moment, label, values[label].pop()


@contextmanager
def server(browser):
    """A warm server, whose log must stay free of errors."""
    with tempfile.TemporaryFile("w+") as log:
        with serving(*COMMAND, stdout=subprocess.DEVNULL, stderr=log) as (process, url):
            Dashboard(browser, url).open().page.close()
            yield psutil.Process(process.pid), url + "/"
        log.seek(0)
        text = log.read()
        report("  errors in the server's log", text.count("Traceback"), high=0)
        print(text[-2000:], end="")


def beside(coroutine):
    """Playwright owns this thread's event loop, so the light clients get another thread."""
    return ThreadPoolExecutor(1).submit(asyncio.run, coroutine)


def lesson(browser, process, url, options):
    async def visit():
        client = await Client().open(f"{url}?lesson=kappa")
        await client.has("errors")
        return client

    async def others():
        for client in await asyncio.gather(*(visit() for _ in range(options.clients - 1))):
            client.close()

    visitor = Dashboard(browser, url)
    start, used = time.perf_counter(), sum(process.cpu_times()[:2])
    rest = beside(others())
    visitor.page.goto(f"{url}?lesson=kappa")
    visitor.page.wait_for_function(HAS_DATA, arg="errors")
    rest.result()
    report(
        f"{options.clients} visitors open one lesson: the last has it, s",
        time.perf_counter() - start,
        high=10,
    )
    print(f"  server CPU a visit: {(sum(process.cpu_times()[:2]) - used) / options.clients:.2f} s")
    visitor.page.close()


def load(browser, process, url, options):
    async def student(client, seed):
        seconds = []
        for moment, label, value in moves(seed, options.seconds):
            await asyncio.sleep(start + moment - time.perf_counter())
            seconds.append(await client.change(label, value))
        await asyncio.sleep(start + options.seconds - time.perf_counter())
        await client.has("errors")
        client.close()
        return seconds

    async def others():
        nonlocal start, used
        clients = [await Client().open(f"{url}?seed={seed}") for seed in range(2, options.clients + 1)]
        await asyncio.gather(*(client.has("refit") for client in clients))
        start, used = time.perf_counter(), sum(process.cpu_times()[:2])
        return await asyncio.gather(*(student(client, seed) for seed, client in enumerate(clients, 2)))

    start = used = None
    visitor, seconds = Dashboard(browser, url).open("?seed=1"), []
    rest = beside(others())
    while used is None and not rest.done():
        time.sleep(0.1)
    for moment, label, value in moves(1, options.seconds) if start else ():
        time.sleep(max(start + moment - time.perf_counter(), 0))
        seconds += change(visitor, label, value, ["matrices"])
    every = np.concatenate([seconds, *rest.result()])
    report(
        f"{options.clients} visitors, {len(every)} changes: 95% show their matrices, s",
        np.quantile(every, 0.95),
        high=2,
    )
    print(f"  median {np.median(every):.2f} s; the slowest in Chromium {max(seconds):.2f} s")
    print(f"  server CPU a change: {(sum(process.cpu_times()[:2]) - used) / len(every):.2f} s")
    report("  errors in Chromium", len(visitor.problems) + bool(visitor.error()), high=0)
    visitor.page.close()


def heavy(browser, process, url, options):
    visitor, hog, seconds = Dashboard(browser, url).open("?seed=1"), Dashboard(browser, url), []
    hog.page.goto(f"{url}?{LARGEST}")
    for count in range(601, 611):
        seconds += change(visitor, "Paths n", count, ["matrices"])
        time.sleep(1)
    assert hog.page.locator(".status[data-state=busy]").count(), f"The large job ended: {hog.error()}"
    report("Beside the largest job: the slowest of 10 changes, s", max(seconds), high=1.5)
    visitor.page.close()
    hog.page.close()


def memory(browser, process, url, options):
    async def visit(seed):
        client = await Client().open(f"{url}?seed={seed}&decay={3 + seed / 100:.2f}")
        await client.has("errors")
        client.close()

    async def resident_after(seeds):
        for seed in seeds:
            await visit(seed)
        await asyncio.sleep(50)  # A closed page's session is kept for 30 s, in case it comes back.
        return process.memory_info().rss / 2**20

    first = beside(resident_after(range(1, 11))).result()
    last = beside(resident_after(range(11, options.visits + 1))).result()
    print(f"Memory after 10 visits: {first:.0f} MiB")
    report(f"Memory after {options.visits} visits, MiB", last, high=1.2 * first + CACHE_BYTES / 2**20)


def main():
    parts = {part.__name__: part for part in (lesson, load, heavy, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--clients", type=int, default=30, choices=range(2, 61), metavar="2..60")
    parser.add_argument("--seconds", type=int, default=180, choices=range(PAUSE, 601), metavar="10..600")
    parser.add_argument("--visits", type=int, default=200, choices=range(11, 1001), metavar="11..1000")
    options = parser.parse_args()
    with launched() as browser:
        for name in options.parts or parts:
            with server(browser) as (process, url):
                parts[name](browser, process, url, options)


if __name__ == "__main__":
    main()
