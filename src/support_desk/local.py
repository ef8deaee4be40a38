"""Many tickets at once on this machine, over as many of its cores as they can keep busy."""

import asyncio
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Sequence

from tqdm import tqdm

from support_desk import database
from support_desk.tickets import Ticket, Tickets
from tutorial_kit.model.quota import Pace
from tutorial_kit.running import fast_imports, run, short_errors

TICKETS_PER_PROCESS = 100  # fewer would not repay a process's start
MOST_PROCESSES = 8  # unless asked for: each takes memory and database connections


def processes_for(size: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, MOST_PROCESSES, size // TICKETS_PER_PROCESS))


def advance_all(
    tickets: Tickets, todo: Sequence[Ticket], concurrency: int, processes: int | None
) -> None:
    """This process takes a share of the tickets, and starts a helper for each other share."""
    shares = min(processes or processes_for(len(todo)), concurrency, len(todo))
    widths = [len(range(n, concurrency, shares)) for n in range(shares)]
    context = multiprocessing.get_context("spawn")  # the one way that every system has
    pace = context.RawValue(Pace) if shares > 1 else Pace()
    url = tickets.engine.url.render_as_string(hide_password=False)
    ids = [ticket.id for ticket in todo]
    helpers = [
        context.Process(target=_help, args=(url, ids[n::shares], widths[n], pace))
        for n in range(1, shares)
    ]
    try:
        for helper in helpers:
            helper.start()
        # The shares go at about the same speed, so the bar takes ours for all of them.
        ours = tqdm(todo[::shares], unit_scale=shares, disable=len(todo) == 1 or None, leave=False)
        _work(tickets, ours, widths[0], pace)
        for helper in helpers:
            helper.join()
    finally:
        for helper in filter(lambda process: process.is_alive(), helpers):
            helper.kill()
            helper.join()


def _help(url: str, ids: list[str], width: int, pace: Pace) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which stops us
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with short_errors(with_traceback=False):
        tickets = Tickets(database.connect(url))
        _work(tickets, tickets.get_all(ids), width, pace)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(tickets: Tickets, todo: Iterable[Ticket], width: int, pace: Pace) -> None:
    with fast_imports():
        from support_desk.desk import Desk
        from tutorial_kit import MODEL

        desk = Desk(tickets)
    MODEL.line.pace = pace  # so that a quota slows every process
    gc.set_threshold(50_000)  # runs in flight hold many young objects, and few are garbage
    waiting, no_model = iter(todo), False

    async def take_turns() -> None:
        nonlocal no_model
        for ticket in waiting:
            if ticket.answer or not no_model:  # an answer to a refund needs no model
                no_model = (await desk.advance(ticket)).status == "queued" or no_model

    async def together() -> None:
        await asyncio.gather(*(take_turns() for _ in range(width)))

    run(together())
