"""The repairs that are made to Panel."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

from bokeh.document import Document
from panel.io import document as writing

from hawkesviz.dashboard.internals import send_every_update


def test_an_update_that_is_queued_while_the_last_is_written_is_sent_too(monkeypatch):
    document, connection, sent = Document(), Mock(_socket=object()), []
    connection.protocol.create = lambda _, events: events

    async def write(message):
        sent.extend(message)
        if message == ["first"]:
            writing.schedule_write_events(document, [connection], ["second"])

    async def update():
        writing.schedule_write_events(document, [connection], ["first"])
        for _ in range(5):
            await asyncio.sleep(0)

    monkeypatch.setitem(writing.extra_socket_handlers, object, lambda _, msg: [write(msg)])
    send_every_update()
    with ThreadPoolExecutor() as pool:  # Playwright may have a loop running in this thread.
        pool.submit(asyncio.run, update()).result()
    assert sent == ["first", "second"]
