"""An audit log and an outbox. A crash can repeat a node, so each write is safe to repeat."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from pathlib import Path
from typing import Any

from filelock import FileLock

SENDER = "refunds@example.com"


def log_once(path: Path, entry: dict[str, Any], key: tuple[str, ...]) -> None:
    """Append a line of JSON with the time, unless a line has the same values in `key`'s fields."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"), path.open("a+b") as log:
        left, line = log.tell(), b"\n"
        log.seek(0)
        marker = json.dumps(entry[key[0]]).encode()
        while left > 0 and (line := log.readline(left)):
            left -= len(line)
            if marker in line and all(_parsed(line).get(name) == entry[name] for name in key):
                return
        if not line.endswith(b"\n"):
            if _parsed(line):
                log.write(b"\n")
            else:  # half a line, from a kill or a full disk. Its run writes it again
                log.truncate(log.tell() - len(line))
        log.write(json.dumps({"at": datetime.now(UTC).isoformat(), **entry}).encode() + b"\n")
        log.flush()
        os.fsync(log.fileno())


def entries_with(path: Path, text: str) -> list[dict[str, Any]]:
    """The log's whole lines that have this text as a value, oldest first."""
    marker = json.dumps(text).encode()
    with suppress(FileNotFoundError), path.open("rb") as log:
        return [entry for line in log if marker in line and (entry := _parsed(line))]
    return []


def _parsed(line: bytes) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(line))
    return {}


def mail_once(path: Path, to: str, subject: str, text: str) -> None:
    """Write an e-mail whole or not at all. With no address, it goes to the sender."""
    mail = EmailMessage(policy=SMTP)
    mail["From"], mail["To"], mail["Subject"] = SENDER, to or SENDER, subject
    mail["Date"] = formatdate()
    mail.set_content(text)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(f"{path.parent}.tmp")  # beside the outbox, where no mailer picks it up
    with FileLock(f"{path.parent}.lock"):
        with draft.open("wb") as file:
            file.write(mail.as_bytes())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
