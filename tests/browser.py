"""Fixtures that serve the dashboard and open it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

ROOT = Path(__file__).parents[1]
PATIENCE = 120  # seconds; the first run compiles the kernels
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
LOOPBACK_ONLY = (
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)

COLUMNS = """name => {
    const plain = (value) => value?.shape?.length > 1 ? {shape: value.shape, values: [...value]}
        : Array.isArray(value) || ArrayBuffer.isView(value) ? [...value].map(plain) : value
    const source = Bokeh.documents.flatMap((doc) => [...doc.all_models]).findLast((m) => m.name === name)
    return Object.fromEntries(source.columns().map((column) => [column, plain(source.get_column(column))]))
}"""
POSITION = """([name, x, y]) => {
    const plot = [...Bokeh.index.all_views()]
        .findLast((view) => view.model.name === name && view.frame && view.el.checkVisibility())
    plot.el.scrollIntoView({block: "nearest"})
    const box = plot.el.getBoundingClientRect()
    return [box.x + plot.frame.x_scale.compute(x), box.y + plot.frame.y_scale.compute(y)]
}"""
DIMMED = """element => {
    for (; element; element = element.parentElement ?? element.getRootNode().host)
        if (element.style.opacity === "0.4") return true
    return false
}"""

KEEP_SOCKET = """{
    const send = WebSocket.prototype.send
    WebSocket.prototype.send = function (data) {
        if (String(data).includes("PULL-DOC-REQ")) window.bokehSocket = this
        send.call(this, data)
    }
}"""
# The server answers in order. Panel holds a widget's change back for 50 ms, hence the pause.
ROUND_TRIP = """async () => {
    await new Promise((done) => setTimeout(done, 60))
    const msgid = `test-${Math.random()}`
    if (window.bokehSocket) await new Promise((done) => {
        bokehSocket.addEventListener("message", ({data}) => String(data).includes(msgid) && done())
        const header = {msgid, msgtype: "SERVER-INFO-REQ"}
        for (const part of [header, {}, {}]) bokehSocket.send(JSON.stringify(part))
    })
    await new Promise(requestAnimationFrame)
}"""
# A new view's status line is drawn some time after its model has arrived, so the models are asked.
IDLE = "() => !window.Bokeh?.documents.some((doc) => [...doc.all_models].some((model) => model.data?.busy))"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments, **options):
    """Run `python ARGUMENTS --port P` for as long as the context lasts; gives the process and its address."""
    port = free_port()
    process = subprocess.Popen([sys.executable, *arguments, "--port", str(port)], **{"cwd": ROOT} | options)
    try:
        deadline = time.monotonic() + PATIENCE
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, "The server did not start."
            time.sleep(0.05)
        yield process, f"http://localhost:{port}"
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):  # such as a notebook's kernel
                child.kill()
        process.kill()
        process.wait()


@contextmanager
def launched(profile=None):
    """A browser or, with a folder for its `profile`, that profile's context."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    options = {"executable_path": CHROMIUM, "args": LOOPBACK_ONLY}
    with sync_playwright() as playwright:
        if profile is None:
            yield playwright.chromium.launch(**options)
        else:
            yield playwright.chromium.launch_persistent_context(profile, **options)


class Dashboard:
    """A visitor in a `browser`, or in one of its contexts.

    `page` is Playwright's, and `problems` are console errors and outside requests.
    """

    def __init__(self, browser, url, width=1366, height=768):
        self.url, self.problems = url, []
        self.page = page = browser.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.set_default_timeout(PATIENCE * 1000)
        page.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        page.on("pageerror", lambda error: self.problems.append(error.stack or str(error)))
        page.add_init_script(KEEP_SOCKET)
        page.on("request", lambda request: self._note_if_outside(request.url))

    def _note_if_outside(self, url):
        if url.startswith("http") and urlsplit(url).hostname not in ("localhost", "127.0.0.1"):
            self.problems.append(f"outside request: {url}")

    def open(self, query=""):
        self.page.goto(self.url + query)
        return self.arrive()

    def arrive(self):
        self.page.locator(".status:visible").first.wait_for()
        return self.settle()

    def settle(self):
        """Wait until the server has answered all that was sent, and no job is running."""
        while True:
            for _ in range(2):
                self.page.evaluate(ROUND_TRIP)
            if self.page.evaluate(IDLE):
                return self
            self.page.wait_for_function(IDLE, polling=50)

    def tab(self, title):
        self.page.get_by_role("tab", name=title).click()
        return self.settle()

    def set(self, label, value):
        """Type a value into the slider whose label contains `label`."""
        box = self.page.locator(f'input[type=number][aria-label*="{label}"]:visible')
        box.fill(str(value))
        box.press("Enter")
        return self.settle()

    def choose(self, label, option):
        """Pick an option of the select whose label contains `label`."""
        self.page.locator(".MuiFormControl-root:visible", has_text=label).get_by_role("combobox").click()
        self.page.locator(".MuiMenuItem-root", has_text=option).click()
        self.page.locator(".MuiMenu-list").wait_for(state="detached")
        return self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name).click()
        return self.settle()

    def tap(self, figure, x, y):
        """Click the figure of that `name` at a point given in its data's units."""
        self.page.mouse.click(*self.page.evaluate(POSITION, [figure, x, y]))
        return self.settle()

    def data(self, name):
        """The columns of the ColumnDataSource of that `name`, as the browser has them."""

        def array(value):
            return np.reshape(value["values"], value["shape"]) if isinstance(value, dict) else value

        columns = self.page.evaluate(COLUMNS, name)
        return {column: [array(value) for value in values] for column, values in columns.items()}

    def card(self, title):
        return self.page.get_by_role("region", name=title)

    def dimmed(self, title):
        return self.card(title).evaluate(DIMMED)

    def files(self):
        """The entries of the Download menu."""
        menu = self.page.locator("summary", has_text="Download")
        menu.click()
        entries = self.page.locator(".files .menu button")
        entries.first.wait_for()
        names = entries.all_inner_texts()
        menu.click()
        return names

    def error(self):
        return " ".join(self.page.locator(".status[data-state=failed]:visible span").all_inner_texts())

    def copied(self, what="Copy Python code"):
        self.page.get_by_role("button", name=what).click()
        text = self.page.locator("dialog[open] textarea").input_value()
        self.page.keyboard.press("Escape")
        return text

    def download(self, name):
        """Fetch an entry of the Download menu; gives the path of the file."""
        self.page.locator("summary", has_text="Download").click()
        with self.page.expect_download() as download:
            self.page.locator(".files").get_by_role("button", name=name).click()
        return download.value.path()


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """One context, whose cache on disk keeps scripts compiled. Pages of its `browser` share nothing."""
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with launched(tmp_path_factory.mktemp("profile")) as context:
        yield context


@pytest.fixture(scope="session")
def server(chromium):
    """The address of one `panel serve app.py`, shared by all tests."""
    with serving("-m", "panel", "serve", "app.py", "--address", "127.0.0.1") as (_, address):
        yield f"{address}/app"


@contextmanager
def visiting(chromium, url, *size):
    """A `Dashboard`, not yet opened. The test fails on any console error or outside request."""
    visitor = Dashboard(chromium, url, *size)
    try:
        yield visitor
    finally:
        visitor.page.close()
    assert not visitor.problems


@pytest.fixture
def dashboard(chromium, server):
    with visiting(chromium, server) as visitor:
        yield visitor
