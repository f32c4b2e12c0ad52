"""Accepted events, in the form that the engine takes. Times are whole Unix seconds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Kind = Literal["symptoms", "test", "lab"]
Result = Literal["positive", "negative", "inconclusive", "retest"]

LAB_PREFIX = "lab:"
"""A lab call is a report whose id is this prefix and the batch's id."""


class Contacts(NamedTuple):
    """Parallel columns. `a` and `b` index a list of people's ids, and differ."""

    a: NDArray[np.int32]
    b: NDArray[np.int32]
    start: NDArray[np.int64]
    end: NDArray[np.int64]

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int64))

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp] | slice) -> Self:
        return type(self)(self.a[rows], self.b[rows], self.start[rows], self.end[rows])


class Report(NamedTuple):
    """A symptom report, a test or a lab call. `value` is its own, before any negative test."""

    user: str
    kind: Kind
    id: str
    revision: int
    time: int
    onset: int | None
    result: Result | None
    """A test's result or a lab's call. None for symptoms."""
    value: float
    prior: float | None = None
    posterior: float | None = None
    pools: tuple[str, ...] = ()
    """The pools that held a lab sample."""


class Retraction(NamedTuple):
    user: str
    id: str
    time: int
    revision: int | None


class Erasure(NamedTuple):
    user: str
    time: int


class LabBatch(NamedTuple):
    """One decoded revision of a batch. Its calls are reports, and it replaces all lower revisions' calls."""

    id: str
    revision: int
    time: int
    pools: tuple[str, ...] = ()
    results: tuple[str, ...] = ()

    @classmethod
    def from_lists(cls, name: str, revision: int, time: int, pools: list[str], results: list[str]) -> Self:
        return cls(name, revision, time, tuple(pools), tuple(results))


def numbered(*columns: Iterable[str]) -> tuple[list[str], list[NDArray[np.int32]]]:
    """The distinct ids of all columns, and for each column its ids' places among them."""
    number: dict[str, int] = defaultdict(count().__next__)
    places = [np.fromiter(map(number.__getitem__, column), np.int32) for column in columns]
    return list(number), places


@dataclass
class Events:
    """Any number of events, in no order. `people` holds the distinct ids that `contacts` index."""

    people: list[str] = field(default_factory=list)
    contacts: Contacts = field(default_factory=Contacts.none)
    reports: list[Report] = field(default_factory=list)
    retractions: list[Retraction] = field(default_factory=list)
    erasures: list[Erasure] = field(default_factory=list)
    batches: list[LabBatch] = field(default_factory=list)

    def __len__(self) -> int:
        corrections = len(self.retractions) + len(self.erasures)
        return len(self.contacts.a) + len(self.reports) + corrections + len(self.batches)

    @classmethod
    def join(cls, parts: Sequence["Events"]) -> "Events":
        if len(parts) == 1:
            return parts[0]
        people, places = numbered(*(part.people for part in parts))
        columns = [Contacts.none()]
        for part, place in zip(parts, places, strict=True):
            a, b, start, end = part.contacts
            columns.append(Contacts(place[a], place[b], start, end))
        return cls(
            people,
            Contacts(*map(np.concatenate, zip(*columns, strict=True))),
            [report for part in parts for report in part.reports],
            [retraction for part in parts for retraction in part.retractions],
            [erasure for part in parts for erasure in part.erasures],
            [batch for part in parts for batch in part.batches],
        )
