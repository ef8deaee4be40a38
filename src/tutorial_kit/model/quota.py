"""Waiting for a model's quota. Every call of a process stands in the same line."""

import asyncio
import math
import sys
import time
from contextlib import suppress
from ctypes import Structure, c_double, c_int
from typing import NamedTuple

from ..errors import NoModel

PATIENCE = 9  # waits in a row, with no call getting through, before the quota counts as spent
LONGEST_WAIT = 120
_SPENT = (
    "The model's quota is used up. Try again later, raise the quota, or choose another ADK_MODEL."
)
_DAILY = "The model's daily quota is used up. Try again tomorrow, or choose another ADK_MODEL."


class Refusal(NamedTuple):
    """What a 429 says, as far as it says anything."""

    seconds: float | None = None
    limit: float = math.inf
    daily: bool = False


def read_refusal(error: Exception) -> Refusal:
    refusal = Refusal()
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        refusal = Refusal(float(error.response.headers["retry-after"]))  # type: ignore[attr-defined]
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        for detail in error.details["error"]["details"]:  # type: ignore[attr-defined]
            if delay := detail.get("retryDelay"):  # rounded down to whole seconds
                refusal = refusal._replace(seconds=float(delay.removesuffix("s")) + 1)
            for quota in detail.get("violations", []):
                refusal = refusal._replace(
                    limit=min(refusal.limit, float(quota.get("quotaValue", math.inf))),
                    # A daily quota's delay can be short too. Only the id tells them apart.
                    daily=refusal.daily or "PerDay" in quota.get("quotaId", ""),
                )
    return refusal


class Pace(Structure):
    """A C structure, so that processes can share one: see `multiprocessing.RawValue`."""

    _fields_ = (
        ("next_call", c_double),  # the time before which nobody calls
        ("gap", c_double),  # seconds between calls, while some are waiting
        ("least_gap", c_double),  # the gap that the quota itself implies
        ("refused_at", c_double),
        ("waits", c_int),  # since a call last got through
        ("spent_until", c_double),
        ("daily", c_int),
    )


class Line:
    """Calls go at once until one is refused. Then they wait, and go one at a time."""

    def __init__(self) -> None:
        self.pace, self.waiting = Pace(), 0

    async def turn(self) -> float:
        """Wait until a call may go, and return that time."""
        pace = self.pace
        self.waiting += 1
        try:
            while (now := time.time()) >= pace.spent_until and now < pace.next_call:
                await asyncio.sleep(min(1, pace.next_call - now))
        finally:
            self.waiting -= 1
        if now < pace.spent_until:
            raise NoModel(_DAILY if pace.daily else _SPENT)
        if self.waiting:
            pace.next_call = now + pace.gap
        return now

    def served(self) -> None:
        self.pace.waits = 0
        self.pace.gap = max(self.pace.least_gap, self.pace.gap * 0.98)

    def refused(self, refusal: Refusal, sent_at: float) -> None:
        pace, now = self.pace, time.time()
        news = sent_at > pace.refused_at  # the other calls of one burst tell nothing new
        pace.refused_at, pace.waits = now, pace.waits + news
        seconds = refusal.seconds or 2 ** (pace.waits - 3)
        if refusal.daily or not refusal.limit or seconds > LONGEST_WAIT or pace.waits > PATIENCE:
            pace.spent_until, pace.daily, pace.waits = now + 60, refusal.daily, 0
            return
        pace.next_call = max(pace.next_call, now + seconds)
        pace.least_gap = max(pace.least_gap, seconds / refusal.limit)
        # Refused although we keep to the quota's pace: somebody else is using the key too.
        slower = 1.4 if news and self.waiting else 1
        pace.gap = min(60, max(pace.gap * slower, pace.least_gap, 0.02))
        if news:
            notice = f"The model's per-minute quota is reached. Waiting {math.ceil(seconds)} s."
            print(notice, file=sys.stderr, flush=True)
