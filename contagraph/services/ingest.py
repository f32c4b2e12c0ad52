"""The `ingest` service: check each event, and pass it to its shard or to `dead-letters`."""

import time
from contextlib import closing
from functools import partial
from typing import Any

from prometheus_client import Counter, Gauge, Histogram

from contagraph.connections import open_broker
from contagraph.services.consuming import consume, open_topics, refuse
from contagraph.services.memory import collecting_briefly
from contagraph.services.running import Service
from ingest import shards, topics
from ingest.broker import Broker
from ingest.decoding import decode
from ingest.publisher import Publisher
from propagation.events import Events

BATCH_RECORDS = 50_000
TYPES = {
    "contacts": ["contact"],
    "symptoms": ["symptoms"],
    "tests": ["test"],
    "corrections": ["retraction", "erasure"],
    "lab-calls": ["lab_calls"],
}

ACCEPTED = Counter("contagraph_events", "Events accepted, those older than the window included.", ["type"])
EXPIRED = Counter("contagraph_expired_on_arrival", "Contacts and reports already older than the window.")
NEWEST = Gauge("contagraph_newest_event_age_seconds", "Since the broker took an accepted event.", ["type"])
BATCH_SECONDS = Histogram("contagraph_ingest_batch_seconds", "Checking and passing on one batch.")


def work(service: Service) -> None:
    with open_broker(service.settings) as broker:
        open_topics(service, broker)
        _recall_newest(broker)
        shard_count = len(broker.partitions(topics.SHARDS))
        batches = consume(service, broker, topics.EVENTS, max_poll_records=BATCH_RECORDS)
        with broker.publisher() as publisher, closing(batches), collecting_briefly():
            for by_topic in batches:
                with BATCH_SECONDS.time():
                    events = Events.join([_check(service, publisher, *topic) for topic in by_topic.items()])
                    appended_ms = min(records[0].timestamp for records in by_topic.values())
                    for shard, part in shards.deal(events, shard_count).items():
                        for record in shards.encode(part, appended_ms):
                            publisher.send(topics.SHARDS, record, partition=shard)
                    # Offsets go last: a crash before they do replays the batch, which changes nothing.
                    publisher.confirm()


def _check(service: Service, publisher: Publisher, topic: str, records: list[Any]) -> Events:
    settings = service.settings
    window_s = settings.risk_model().window_s
    values = [(record.value, record.timestamp // 1000) for record in records]
    events, refusals = decode(values, topic, window_s, settings.timezone)
    for index, code, reason in refusals:
        refuse(publisher, records[index], code, reason)
    if refusals:
        service.log(
            "refused",
            "warning",
            topic=topic,
            records=len(refusals),
            reasons=sorted({r.code for r in refusals}),
        )
    _count(events, settings.clock() - window_s, records[-1].timestamp / 1000)
    return events


def _count(events: Events, window_start: int, appended: float) -> None:
    kinds = [report.kind for report in events.reports]
    counts = {
        "contact": len(events.contacts.a),
        "symptoms": kinds.count("symptoms"),
        "test": kinds.count("test"),
        "retraction": len(events.retractions),
        "erasure": len(events.erasures),
        "lab_calls": len(events.batches),
    }
    for kind, count in counts.items():
        if count:
            ACCEPTED.labels(kind).inc(count)
            NEWEST.labels(kind).set_function(partial(_since, appended))
    late = sum(report.time <= window_start for report in events.reports)
    EXPIRED.inc(late + int((events.contacts.end <= window_start).sum()))


def _recall_newest(broker: Broker) -> None:
    """So that a feed that died before a restart still shows its age. Both corrections get one time."""
    newest = broker.newest_times(broker.partitions(*topics.EVENTS))
    for partition, appended in sorted(newest.items(), key=lambda item: item[1]):
        for kind in TYPES[broker.plain(partition)]:
            NEWEST.labels(kind).set_function(partial(_since, appended))


def _since(moment: float) -> float:
    return time.time() - moment
