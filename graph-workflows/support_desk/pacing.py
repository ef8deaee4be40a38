"""Many tickets at once, and fewer while the model's quota says no."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence

from support_desk.desk import Desk
from support_desk.tickets import Ticket

PATIENCE_SECONDS = 75.0  # long enough for a quota counted by the minute to start again


async def advance_all(
    desk: Desk, todo: Sequence[Ticket], concurrency: int
) -> AsyncIterator[Ticket]:
    """Yield each ticket as it stops.

    The model's client backs off and retries first. Each ticket that is still refused halves
    the number in flight, and goes back in the queue; each that gets through adds a little.
    If none gets through for a long time the quota is spent, and the rest stay queued.
    """
    waiting, running = deque(todo), set[asyncio.Task[Ticket]]()
    width, give_up_at = float(concurrency), time.monotonic() + PATIENCE_SECONDS
    try:
        while waiting or running:
            while waiting and len(running) < int(width):
                running.add(asyncio.create_task(desk.advance(waiting.popleft(), patient=True)))
            done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for ticket in [task.result() for task in done]:
                if ticket.status != "queued":
                    width = min(concurrency, width + 0.25)
                    give_up_at = time.monotonic() + PATIENCE_SECONDS
                    yield ticket
                    continue
                width = max(1, width / 2)
                waiting.appendleft(ticket)
                while waiting and time.monotonic() > give_up_at:
                    yield waiting.popleft()
    finally:
        for task in running:
            task.cancel()
