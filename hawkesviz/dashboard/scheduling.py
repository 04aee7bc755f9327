"""Who computes when: one queue for the jobs of all visitors.

Every job has its own thread and asks for its turn at each `work.checkpoint`. It waits while a more
urgent job exists, or while the cores are taken by equally urgent jobs that came first.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum

from hawkesviz import work

LIGHT_SECONDS = 1.5  # A job that has run for longer counts as heavy, whatever it claimed to be.


class Urgency(IntEnum):
    FIRST = 0  # what a visitor looks at as a slider moves, such as matrices
    SECOND = 1  # error rates
    EXTRA = 2  # whatever is drawn last
    HEAVY = 3  # studies, and anything else known to take many seconds


@dataclass(eq=False)
class Ticket:
    urgency: Urgency
    cancelled: threading.Event
    seconds: float = 0.0  # spent running rather than waiting
    since: float | None = None  # when `seconds` was last brought up to date, if running

    def place(self, now: float) -> tuple[int, int]:
        seconds = self.seconds + (0 if self.since is None else now - self.since)
        if self.urgency == Urgency.HEAVY or seconds > LIGHT_SECONDS:
            return Urgency.HEAVY, int(seconds)  # Heavy jobs take turns, the least served first.
        return self.urgency, 0

    def clock(self, running: bool) -> None:
        now = time.monotonic()
        self.seconds += 0 if self.since is None else now - self.since
        self.since = now if running else None


_ticket: ContextVar[Ticket | None] = ContextVar("ticket", default=None)


class Queue:
    def __init__(self, slots: int = work.CORES) -> None:
        self.slots = slots
        self._tickets: list[Ticket] = []
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._tickets)

    @contextmanager
    def turn(self, urgency: Urgency, cancelled: threading.Event) -> Iterator[None]:
        """Run the enclosed work when it is its turn; `work.Cancelled` ends it once `cancelled` is set."""
        ticket = Ticket(urgency, cancelled)
        token = _ticket.set(ticket)
        self._join(ticket)
        try:
            with work.watching(lambda _: self._wait(ticket)):
                self._wait(ticket)
                yield
        finally:
            self._leave(ticket)
            _ticket.reset(token)

    def wait_for(self, done: threading.Event) -> None:
        """Wait for another job without holding a place, which that job may need."""
        ticket = _ticket.get()
        if ticket is None:
            done.wait()
            return
        self._leave(ticket)
        while not (done.wait(0.05) or ticket.cancelled.is_set()):
            pass
        self._join(ticket)
        self._wait(ticket)

    def _join(self, ticket: Ticket) -> None:
        with self._changed:
            if ticket not in self._tickets:
                self._tickets.append(ticket)

    def _leave(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.clock(running=False)
            if ticket in self._tickets:
                self._tickets.remove(ticket)
            self._changed.notify_all()

    def _wait(self, ticket: Ticket) -> None:
        with self._changed:
            while not ticket.cancelled.is_set():
                allowed = self._allowed(ticket)
                ticket.clock(running=allowed)
                if allowed:
                    return
                self._changed.wait(0.2)  # Places also change with time, as jobs turn heavy.
        raise work.Cancelled

    def _allowed(self, ticket: Ticket) -> bool:
        if ticket not in self._tickets:  # One of its threads is in `wait_for`.
            return True
        now = time.monotonic()
        order = sorted(self._tickets, key=lambda other: other.place(now))
        return ticket in order[: self.slots] and ticket.place(now)[0] == order[0].place(now)[0]


QUEUE = Queue()
