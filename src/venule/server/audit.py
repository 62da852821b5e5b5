"""Who asked what, and the answer. It holds no image, template or score."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from venule.runtime.forks import Lock
from venule.server.api_keys import ApiKey
from venule.storage.ledger import LAST_NUMBER, Line
from venule.storage.ledgers import Ledgers

_TABLE = "venule_audit"
_EVENTS_AT_ONCE = 5000  # within every database's limit on a statement's parameters


@dataclass(frozen=True)
class Event:
    number: int
    time: datetime
    action: str
    outcome: str  # ok, match, no-match, or the reason for a refusal
    target: str | None  # the identity, subject or key acted on
    key_id: str | None  # None for the command line
    key_name: str | None
    address: str | None


class AuditLog:
    """Events wait in memory for `flush`, since a commit for each would cost more than the verification."""

    def __init__(self, ledgers: Ledgers) -> None:
        self._ledgers = ledgers
        self._waiting: list[dict[str, Any]] = []
        self._flushing = Lock()

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def record(
        self, action: str, outcome: str, target: str | None, key: ApiKey | None = None, address: str | None = None
    ) -> None:
        who = {"key_id": key and key.id, "key_name": key and key.name, "address": address}
        self._waiting.append({"time": time.time(), "action": action, "outcome": outcome, "target": target, **who})

    def flush(self) -> None:
        """Events are kept for the next try if this one fails."""
        with self._flushing:
            remaining = self.backlog
            while events := self._waiting[: min(remaining, _EVENTS_AT_ONCE)]:
                with self._ledgers.write(_TABLE) as ledger:
                    ledger.put([Line.new(*numbered) for numbered in enumerate(events, ledger.last_number() + 1)])
                del self._waiting[: len(events)]
                remaining -= len(events)

    def latest(self, limit: int, before: int | None = None) -> list[Event]:
        self.flush()
        with self._ledgers.read(_TABLE) as ledger:
            lines = ledger.latest(limit, before or LAST_NUMBER)
        return [Event(number, datetime.fromtimestamp(fields.pop("time"), UTC), **fields) for number, _, fields in lines]

    def expire(self, days: int) -> None:
        with self._ledgers.write(_TABLE) as ledger:
            ledger.expire(days)
