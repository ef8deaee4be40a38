"""Getting stored tickets run: in this process, or by Temporal's workers."""

import gc
import sys
from collections.abc import AsyncIterator, Sequence
from types import ModuleType

from tqdm import tqdm

from support_desk.tickets import Ticket, Tickets
from support_desk.views import say
from tutorial_kit.running import fast_imports, run
from tutorial_kit.settings import OFFLINE, OFFLINE_NOTICE, model_name
from tutorial_kit.text import UserError


def finish(
    tickets: Tickets, todo: Sequence[Ticket], address: str | None, concurrency: int | None = None
) -> list[Ticket]:
    """Run each ticket until it stops. With no `concurrency`, somebody is waiting for just one."""
    if not todo:
        return []
    if address:
        return run(_collect(temporal().advance_all(tickets, todo, address), todo))
    with fast_imports():
        from support_desk.desk import Desk
        from support_desk.pacing import advance_all

        desk = Desk(tickets)
    say_if_offline()
    if concurrency is None:
        return [run(desk.advance(ticket)) for ticket in todo]
    gc.set_threshold(50_000)  # runs in flight hold many young objects, and few are garbage
    return run(_collect(advance_all(desk, todo, concurrency), todo))


def say_if_offline() -> None:
    if model_name() == OFFLINE:
        say(OFFLINE_NOTICE)


def temporal() -> ModuleType:
    try:
        from support_desk import temporal
    except ImportError:
        raise UserError('Temporal needs an extra: pip install -e ".[temporal]"') from None
    return temporal


async def _collect(stopped: AsyncIterator[Ticket], todo: Sequence[Ticket]) -> list[Ticket]:
    results = {ticket.id: ticket for ticket in todo}
    hidden = len(todo) == 1 or not sys.stderr.isatty()
    with tqdm(total=len(todo), unit=" tickets", disable=hidden, leave=False) as bar:
        async for ticket in stopped:
            results[ticket.id] = ticket
            bar.update()
    return list(results.values())
