"""The steps that bring a gallery or a backup from an older version up to date."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sql

from venule.storage.contents import Contents


@dataclass(frozen=True)
class Migration:
    """From one version to the next. All the steps that a gallery needs run in one transaction.

    A step with neither `tables` nor `rows` only shuts older programs out, so it waits for the first write.
    """

    tables: Callable[[sql.Connection], None] | None = None  # not for backups, which are restored into the newest tables
    rows: Callable[[Contents], None] | None = None  # may read and rewrite whatever is sealed
