"""Slowing repeated failures. They are counted by key and identity, so no terminal can lock anyone out of another."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from venule.server.problems import try_later
from venule.storage.ledger import Line
from venule.storage.ledgers import Ledgers

Outcome = TypeVar("Outcome")

_TABLE = "venule_failures"
_FIRST_WAIT = 5  # seconds; each further failure doubles it
_REMEMBERED_DAYS = 1


class Policy(NamedTuple):
    free_failures: int
    longest_wait: int  # seconds


VERIFICATION = Policy(5, 900)
IDENTIFICATION = Policy(10, 60)  # gentler, since it holds up everyone at that terminal


class Throttle:
    """The counts are in the gallery, so they hold across workers, replicas and restarts."""

    def __init__(self, ledgers: Ledgers) -> None:
        self._ledgers = ledgers

    def attempt(self, key_id: str, identity: str | None, decide: Callable[[], Outcome]) -> Outcome:
        """Call `decide`, whose result is false for a failure, unless the key must wait. A search has no identity."""
        policy = IDENTIFICATION if identity is None else VERIFICATION
        counted_by = f"{key_id}{identity or ''}"
        with self._ledgers.read(_TABLE) as ledger:
            failures = _failures(ledger.get(ledger.number_for(counted_by)), policy)
        outcome = decide()
        if outcome and not failures:
            return outcome
        with self._ledgers.write(_TABLE) as ledger:
            number = ledger.number_for(counted_by)
            failures = _failures(ledger.get(number), policy)  # again, since other tries may have run beside this one
            if outcome:
                ledger.delete([number])
            else:
                ledger.put([Line.new(number, {"count": failures + 1, "time": time.time()})])
        return outcome

    def expire(self) -> None:
        with self._ledgers.write(_TABLE) as ledger:
            ledger.expire(_REMEMBERED_DAYS)


def _failures(fields: dict[str, Any] | None, policy: Policy) -> int:
    """How many came in a row. Raises if the wait after the last is not over."""
    if not fields:
        return 0
    if (excess := fields["count"] - policy.free_failures) >= 0:
        wait = math.ceil(fields["time"] + min(_FIRST_WAIT * 2**excess, policy.longest_wait) - time.time())
        if wait > 0:
            raise try_later(429, "throttled", f"too many failures in a row; try again in {wait} s", wait)
    return fields["count"]
