"""Waiting for a model's quota. Every call of a process stands in the same line."""

import asyncio
import math
import re
import sys
import time
from contextlib import suppress
from ctypes import Structure, c_char, c_double, c_int
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from ..errors import NoModel, http_status, server_said

PATIENCE = 9  # waits in a row, with no call getting through, before the quota counts as spent
LONGEST_WAIT = 120
_SPENT = (
    "The model's quota is used up. Try again later, raise the quota, or choose another ADK_MODEL."
)
_DAILY = "The model's daily quota is used up. Try again tomorrow, or choose another ADK_MODEL."
_NO_QUOTA = "This key has no quota for this model. Choose another ADK_MODEL, or turn on billing."
_NO_CREDIT = "The account has no credit left, and waiting will not help. Check its billing."
_ABOUT_MONEY = re.compile(r"(?<![/\w])(credits?|billing|balance|spend(ing)?|budget)\b", re.I)


class Refusal(NamedTuple):
    """What a 429 says, as far as it says anything."""

    said: str
    seconds: float | None = None
    limit: float = math.inf
    final: str | None = None  # what to do, if no short wait will help


def read_refusal(error: Exception) -> Refusal | None:
    """None if the error is not about quota or credit.

    It is read as text, because LiteLLM passes on a server's details in no other form.
    """
    status = http_status(error)
    text = f"{error} {getattr(error, 'body', '')}"  # OpenAI's client keeps the details in `body`
    # OpenAI answers 429 to one request that is larger than a whole minute's quota.
    if status not in (402, 429) or "Request too large" in text:
        return None
    seconds = _retry_after(error)
    if delay := re.search(r"retryDelay\W+(\d+)", text):  # rounded down to whole seconds
        seconds = float(delay[1]) + 1
    limits = re.findall(r"(?:quotaValue\W+|\blimit: )(\d+)", text)
    refusal = Refusal(server_said(error), seconds, min(map(float, limits), default=math.inf))
    if refusal.limit == 0:  # such a refusal names the daily quota too, and a delay
        return refusal._replace(final=_NO_QUOTA)
    if re.search(r"quotaId\W+\w*PerDay", text):  # its delay can be short too: only the id tells
        return refusal._replace(final=_DAILY)
    # An ordinary refusal may mention billing too, but it also tells us to wait.
    invites_retry = seconds is not None or re.search(r"quotaId|try again|retry in", text, re.I)
    if status == 402 or "insufficient_quota" in text:
        return refusal._replace(final=_NO_CREDIT)
    if _ABOUT_MONEY.search(text) and not invites_retry:
        return refusal._replace(final=_NO_CREDIT)
    return refusal


def _retry_after(error: Exception) -> float | None:
    """The header holds seconds or a date. LiteLLM keeps the server's headers in its own place."""
    headers = getattr(error, "litellm_response_headers", None)
    headers = headers or getattr(getattr(error, "response", None), "headers", None) or {}
    value = next((str(v) for name, v in headers.items() if name.lower() == "retry-after"), "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


class Pace(Structure):
    """A C structure, so that processes can share one: see `multiprocessing.RawValue`."""

    _fields_ = (
        ("next_call", c_double),  # the time before which nobody calls
        ("gap", c_double),  # seconds between calls, while some are waiting
        ("least_gap", c_double),  # the gap that the quota itself implies
        ("refused_at", c_double),
        ("waits", c_int),  # since a call last got through
        ("spent_until", c_double),
        ("why_spent", c_char * 4096),  # UTF-8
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
            raise NoModel(pace.why_spent.decode(errors="replace"))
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
        if refusal.final or seconds > LONGEST_WAIT or pace.waits > PATIENCE:
            why = f"{refusal.final or _SPENT}\nThe server said: {refusal.said}"
            pace.why_spent = why.encode()[: Pace.why_spent.size]
            pace.spent_until, pace.waits = now + 60, 0
            return
        pace.next_call = max(pace.next_call, now + seconds)
        pace.least_gap = max(pace.least_gap, seconds / refusal.limit)
        # Refused although we keep to the quota's pace: somebody else is using the key too.
        slower = 1.4 if news and self.waiting else 1
        pace.gap = min(60, max(pace.gap * slower, pace.least_gap, 0.02))
        if news:
            quota = "per-minute quota" if refusal.limit < math.inf else "rate limit"
            notice = f"The model's {quota} is reached. Waiting {math.ceil(seconds)} s."
            reason = f" The server said: {refusal.said}" if pace.waits == 1 else ""
            print(notice + reason, file=sys.stderr, flush=True)
