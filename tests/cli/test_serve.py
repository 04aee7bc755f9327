"""The `hawkesviz` command as a server. It listens on loopback only, even for a class."""

import gzip
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock
from urllib.request import Request, urlopen

import psutil
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from hawkesviz.cli import main
from hawkesviz.dashboard import internals, server, starting
from tests.browser import PATIENCE, ROOT, ROUND_TRIP, Dashboard, serving

COMMAND = "-c", "from hawkesviz.cli import main; main()", "--no-browser"
SLOW_IMPORT = """import os, sys, time
class Gate:
    def find_spec(name, *_):
        while name == "numpy" and os.path.exists({gate!r}):
            time.sleep(0.05)
sys.meta_path.insert(0, Gate)
from hawkesviz.cli import main; main()"""


def test_a_password_a_link_through_it_and_work_that_stops_with_its_tab(chromium, tmp_path):
    with serving(*COMMAND, "--password", "open sesame ", cwd=tmp_path) as (process, url):
        process = psutil.Process(process.pid)
        listening = [one.laddr.ip for one in process.net_connections() if one.status == psutil.CONN_LISTEN]
        assert listening == ["127.0.0.1"]
        visitor = Dashboard(chromium.browser, url)
        page = visitor.page
        page.goto(f"{url}/?n_components=200&n_paths=5000&end_time=20&fitting=estimated&curve_steps=1000")
        page.get_by_label("password").fill("wrong")
        page.keyboard.press("Enter")
        page.wait_for_url("**error=*next=*")
        expect(page.get_by_text("not the password")).to_be_visible()
        page.get_by_label("password").fill("open sesame ")
        page.keyboard.press("Enter")
        page.locator(".status[data-state=busy]").wait_for()
        assert page.get_by_label("Components M, typed").input_value() == "200" and not visitor.problems
        page.wait_for_function("Bokeh.documents[0].is_idle")
        page.evaluate(ROUND_TRIP)  # A page that has not yet been painted is waited for.
        page.close()
        # The job would run for minutes.
        deadline = time.monotonic() + 25  # before the session itself ends
        while process.cpu_percent(interval=0.5) > 10:
            assert time.monotonic() < deadline


def test_a_page_shows_progress_before_the_libraries_are_loaded_and_announces_a_lost_server(
    chromium, tmp_path
):
    gate = tmp_path / "gate"
    gate.touch()
    command = "-c", SLOW_IMPORT.format(gate=str(gate)), "--no-browser"
    with serving(*command) as (_, url), ThreadPoolExecutor(1) as pool:
        visitor = Dashboard(chromium, url)
        page = visitor.page
        request = Request(f"{url}/static/js/bokeh.min.js", headers={"Accept-Encoding": "gzip"})
        early = pool.submit(urlopen, request, timeout=PATIENCE)
        page.goto(f"{url}/?lesson=hawkes", wait_until="domcontentloaded")
        expect(page.get_by_role("progressbar", name="Starting")).to_be_visible()
        assert not early.done()
        gate.unlink()
        expect(visitor.arrive().card("One path")).to_be_visible()

        loaded = page.evaluate("performance.getEntries().map((entry) => entry.name).join()")
        assert all(script.is_file() and script.name in loaded for script in internals.large_scripts())
        packed, script = early.result().read(), urlopen(request.full_url).read()
        assert gzip.decompress(packed) == script and len(packed) < len(script) / 3

        awaited = re.search(r'fetch\("(.+?)"', starting.PAGE.read_text("utf-8"))[1]
        assert urlopen(f"{url}/{awaited}").status == 200  # The starting page may ask too late.
        expect(page.get_by_role("alert")).to_be_hidden()
        assert not visitor.problems
    expect(page.get_by_role("alert")).to_contain_text("no longer answers")
    page.close()


def test_the_server_defines_every_material_component_that_a_tab_uses():
    sources = "".join(file.read_text("utf-8") for file in (ROOT / "hawkesviz").rglob("*.py"))
    assert set(re.findall(r"pmui\.([A-Z]\w+)", sources)) <= set(server.MATERIAL.split())


def test_a_class_may_come_by_this_machines_names_and_no_others(monkeypatch):
    monkeypatch.setattr(server, "network_hosts", lambda: ["192.0.2.7"])
    monkeypatch.setattr(socket, "gethostname", lambda: "Desk")
    hosts = ["192.0.2.7", "desk", "desk.local", "localhost", "127.0.0.1", "lab.example"]
    expected = [f"{host}:80" for host in hosts] + ["proxy.example:443"]
    assert server.origins("0.0.0.0", 80, ["Lab.example", "https://proxy.example/"]) == expected
    assert server.origins("127.0.0.1", 80) == ["127.0.0.1:80", "localhost:80"]


def test_classroom_listens_everywhere_and_says_where(monkeypatch):
    class Stopped:
        def __init__(self, *arguments):
            calls.append(arguments)

        def run_until_shutdown(self):
            pass

    calls = []
    monkeypatch.setattr(starting, "StandIn", Mock())
    monkeypatch.setattr(server, "make_server", Stopped)
    monkeypatch.setattr(server, "network_hosts", lambda: ["192.0.2.7"])
    result = CliRunner().invoke(main, ["--classroom", "--no-browser", "--password"], input="word\n")
    assert calls == [("0.0.0.0", 5006, (), "word")] and "http://192.0.2.7:5006/" in result.output


@pytest.mark.parametrize(
    ("option", "message"), [([], "is in use"), (["--password", " "], "password is empty")]
)
def test_a_server_that_cannot_start_says_why(option, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["--no-browser", "--port", str(taken.getsockname()[1]), *option])
    assert result.exit_code and message in result.output
