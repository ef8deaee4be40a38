"""An audit log and an outbox. A crash can repeat a node, so each write is safe to repeat."""

import json
import os
import threading
from collections import deque
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from pathlib import Path
from typing import Any

from filelock import FileLock

from storefront.shop import Shop

FOLDER = Path("refund-review")
SENDER = "refunds@example.com"

Entry = dict[str, Any]


class Paperwork:
    """Kept in memory, for a shop that is."""

    def __init__(self) -> None:
        self.log: list[Entry] = []
        self.outbox: dict[str, EmailMessage] = {}
        self._lock = threading.Lock()

    def locked(self) -> AbstractContextManager[object]:
        """Nobody else writes during this block, so what it has read of the log stays true."""
        return self._lock

    def entries(self, text: str) -> list[Entry]:
        """The log's entries that hold this text as a value, oldest first."""
        return [entry for entry in self.log if json.dumps(text) in json.dumps(entry)]

    def append(self, entry: Entry) -> None:
        """Add to the log, with the time. Call it inside `locked`."""
        self._write_entry({"at": datetime.now(UTC).isoformat(), **entry})

    def mail(self, name: str, to: str, subject: str, text: str) -> None:
        """An e-mail replaces one of the same name. With no address, it goes to the sender."""
        mail = EmailMessage(policy=SMTP)
        mail["From"], mail["To"], mail["Subject"] = SENDER, to or SENDER, subject
        mail["Date"] = formatdate()
        mail.set_content(text)
        self._write_mail(name, mail)

    def _write_entry(self, entry: Entry) -> None:
        self.log.append(entry)

    def _write_mail(self, name: str, mail: EmailMessage) -> None:
        self.outbox[name] = mail


class FiledPaperwork(Paperwork):
    """Kept in a folder, as audit.jsonl and outbox/*.eml. Several processes may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log_file = folder / "audit.jsonl"

    def locked(self) -> AbstractContextManager[object]:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(f"{self.log_file}.lock")

    def entries(self, text: str) -> list[Entry]:
        marker = json.dumps(text).encode()
        with suppress(FileNotFoundError), self.log_file.open("rb") as log:
            return [entry for line in log if marker in line and (entry := _parsed(line))]
        return []

    def _write_entry(self, entry: Entry) -> None:
        with self.log_file.open("a+b") as log:
            log.seek(0)
            [last] = deque(log, maxlen=1) or [b"\n"]
            if not last.endswith(b"\n"):
                if _parsed(last):
                    log.write(b"\n")
                else:  # half a line, from a kill or a full disk. Its run writes it again
                    log.truncate(log.tell() - len(last))
            log.write(json.dumps(entry).encode() + b"\n")
            log.flush()
            os.fsync(log.fileno())

    def _write_mail(self, name: str, mail: EmailMessage) -> None:
        """Whole or not at all."""
        outbox = self.folder / "outbox"
        outbox.mkdir(parents=True, exist_ok=True)
        draft = self.folder / "outbox.tmp"  # beside the outbox, where no mailer picks it up
        with FileLock(self.folder / "outbox.lock"):
            with draft.open("wb") as file:
                file.write(mail.as_bytes())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(outbox / f"{name}.eml")


def paperwork_for(shop: Shop, folder: Path | None) -> Paperwork:
    """With no folder, the log lasts as long as the shop, and never counts against the next."""
    url = shop.engine.url
    in_memory = url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:")
    return Paperwork() if in_memory and not folder else FiledPaperwork(folder or FOLDER)


def _parsed(line: bytes) -> Entry:
    with suppress(ValueError, TypeError):
        return dict(json.loads(line))
    return {}
