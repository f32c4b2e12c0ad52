"""The events that a worker has read and not yet applied, and which of them make its next step.

A test waits for the step under way and then for its own, and writing contacts is what makes a step long.
So while the worker keeps up, its steps take few contacts, and reports and corrections go ahead in a step
between them. That is safe because order never changes the result. Large steps cost less for each event,
so steps grow with the backlog, and a burst is taken whole.
"""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

from propagation.events import Contacts, Events

FEW_CONTACTS = 500
"""So few hold up no report for longer than a step of its own would."""
SHORT_STEP, SHARE, MOST_LEFT = 2_000, 8, 40_000
"""A step takes so many events, or one in so many of those waiting, or all but so many: whichever is most."""
BURST = 20_000
"""A burst begins when over so many events come during a step or go into one, and lasts while they wait."""


class Batch(NamedTuple):
    events: Events
    offsets: dict[int, int]
    """For each shard, the first record that is not wholly applied with these events."""
    appended_ms: int | None
    """When the broker took the oldest of them."""


@dataclass
class Record:
    shard: int
    offset: int
    events: Events
    appended_ms: int


class Backlog:
    def __init__(self, offsets: dict[int, int], step_events: int) -> None:
        self.overtaken = False
        """Whether the last step left the contacts waiting."""
        self._offsets, self._step_events = dict(offsets), step_events
        self._records: deque[Record] = deque()
        self._waiting = self._left = self._taken = 0

    def __bool__(self) -> bool:
        return bool(self._records)

    @property
    def full(self) -> bool:
        return self._waiting >= self._step_events

    @property
    def bursting(self) -> bool:
        sudden = max(self._waiting - self._left, self._taken) > BURST
        return self.full or (sudden and self._waiting > BURST)

    def add(self, record: Record) -> None:
        self._records.append(record)
        self._waiting += len(record.events)

    def take(self) -> Batch:
        if self.bursting:
            self.overtaken, taken = False, self._oldest(self._step_events)
        else:
            contacts = sum(len(record.events.contacts.a) for record in self._records)
            self.overtaken = not self.overtaken and FEW_CONTACTS < contacts < self._waiting
            short = max(SHORT_STEP, self._waiting // SHARE, self._waiting - MOST_LEFT)
            taken = self._all_but_contacts() if self.overtaken else self._oldest(short)
        events = Events.join([record.events for record in taken])
        self._taken = len(events)
        self._left = self._waiting = self._waiting - self._taken
        return Batch(events, dict(self._offsets), min((record.appended_ms for record in taken), default=None))

    def _oldest(self, events: int) -> list[Record]:
        taken = []
        while self._records and events > 0:
            taken.append(record := self._records.popleft())
            self._offsets[record.shard] = record.offset + 1
            events -= len(record.events)
        return taken

    def _all_but_contacts(self) -> list[Record]:
        """The offsets stay, so after a crash these are applied again, which changes nothing."""
        taken = []
        for record in self._records:
            if len(events := record.events) > len(events.contacts.a):
                taken.append(replace(record, events=replace(events, people=[], contacts=Contacts.none())))
                record.events = Events(events.people, events.contacts)
        return taken
