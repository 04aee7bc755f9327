"""Serving the page, to this machine or to a class."""

import gc
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import panel_material_ui as pmui
import psutil
from panel.io.server import get_server

from hawkesviz.dashboard import libraries, memory
from hawkesviz.dashboard.components import STATIC
from hawkesviz.dashboard.compression import GzipScripts, compress_ahead
from hawkesviz.dashboard.explorer import TABS, tab_class
from hawkesviz.dashboard.internals import define_only, large_scripts
from hawkesviz.dashboard.page import page
from hawkesviz.dashboard.simulation.experiment import Experiment
from hawkesviz.dashboard.simulation.settings import SimulationSettings
from hawkesviz.dashboard.starting import EVERYWHERE

# Objects made before Python looks for garbage. A page's objects live on, so with the default of 700 the
# collector would walk them again and again while the page is built.
YOUNG_OBJECTS = 100_000
# While a job runs Python code, the server waits this long for its turn after each write to a socket. A page's
# scripts take over a hundred writes, and Python's default is five times as long.
SWITCH_SECONDS = 0.001
# The components of panel-material-ui that the tabs use.
MATERIAL = "Button CheckButtonGroup Checkbox MultiChoice Page Paper RadioButtonGroup Select Switch TextInput"


def network_hosts() -> list[str]:
    """This machine's addresses on its networks, found without asking any of them."""
    addresses = [one for adapter in psutil.net_if_addrs().values() for one in adapter]
    found = [one.address for one in addresses if one.family == socket.AF_INET]
    return [address for address in found if not address.startswith("127.")]


def origins(address: str, port: int, extra: Sequence[str] = ()) -> list[str]:
    """Where a page may have come from to connect, so that other web sites cannot use the server."""
    name = socket.gethostname().lower()
    hosts = [*network_hosts(), name, f"{name.split('.')[0]}.local"] if address == EVERYWHERE else [address]
    found = [f"{host}:{port}" for host in (*hosts, "localhost", "127.0.0.1")]
    for text in extra:
        url = urlsplit(text if "//" in text else f"//{text}")
        found.append(f"{url.hostname}:{url.port or {'http': 80, 'https': 443}.get(url.scheme, port)}")
    return list(dict.fromkeys(found))


def make_server(address: str, port: int, extra_origins: Sequence[str], password: str | None) -> Any:
    """Bound to its port, but not yet started."""
    if password and os.path.isfile(password):
        raise ValueError("The password is also a file's name, which Panel would read as a list of users.")
    login = {
        "basic_auth": password,
        "cookie_secret": secrets.token_urlsafe(32),
        "login_template": str(STATIC / "login.html"),  # Panel's own pages ask an outside host.
        "logout_template": str(STATIC / "login.html"),
    }
    # Panel collects garbage after each visit, and would walk all the libraries every time. This must
    # precede the first visitor, as whatever is frozen is never freed.
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    sys.setswitchinterval(SWITCH_SECONDS)
    memory.share_arenas()
    server = get_server(
        page,
        port=port,
        address=address,
        websocket_origin=origins(address, port, extra_origins),
        title="hawkesviz",
        transforms=[GzipScripts],
        unused_session_lifetime_milliseconds=30_000,  # When a class arrives at once, pages connect late.
        check_unused_sessions_milliseconds=2_000,
        **(login if password else {}),
    )
    define_only(getattr(pmui, name) for name in MATERIAL.split())
    threading.Thread(target=_keep_house, daemon=True).start()
    return server


def _keep_house() -> None:
    compress_ahead(large_scripts())
    time.sleep(2)  # A browser that is already waiting gets its page first.
    libraries.load()
    Experiment(SimulationSettings()).errors()  # Compile, and compute the opening, for whoever comes later.
    time.sleep(3)  # The other tabs' libraries can wait until that page has been drawn.
    for name in TABS:
        tab_class(name)
    memory.give_back_when_idle()
