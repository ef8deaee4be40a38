"""Several machines: Temporal hands each ticket to a worker, and to another if that one dies.

Only ticket ids go through Temporal. The database still decides what has happened.
"""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from temporalio import activity, workflow
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker
from tqdm import tqdm

from support_desk import database
from support_desk.tickets import UNFINISHED, Ticket, Tickets
from support_desk.views import say
from tutorial_kit.errors import causes
from tutorial_kit.text import UserError, printable

_NO_MODEL = "NoModel"


@workflow.defn(sandboxed=False)
class AdvanceTicket:
    @workflow.run
    async def run(self, ticket_id: str) -> None:
        await workflow.execute_activity(
            "advance",
            ticket_id,
            start_to_close_timeout=timedelta(days=1),  # it may wait for the model's quota
            heartbeat_timeout=timedelta(seconds=10),
            retry_policy=RetryPolicy(maximum_attempts=6),
        )


async def advance_all(tickets: Tickets, todo: Sequence[Ticket], address: str) -> None:
    """Hand every ticket over, and wait until each has stopped or no model can be had."""
    client, queue = await _connect(tickets, address)
    handles = [
        await client.start_workflow(
            AdvanceTicket.run,
            ticket.id,
            id=f"{queue}/{ticket.id}/{ticket.revision}",
            task_queue=queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
        for ticket in todo
    ]
    say("Waiting for `support-desk worker`. Ctrl-C does not stop the work.")
    for handle in tqdm(handles, disable=len(todo) == 1 or None, leave=False):
        try:
            await handle.result()
        except WorkflowFailureError as error:  # the ticket's row has the cause
            if any(getattr(cause, "type", "") == _NO_MODEL for cause in causes(error)):
                return


async def work(tickets: Tickets, address: str, concurrency: int, rate: float) -> None:
    from support_desk.desk import Desk

    desk = Desk(tickets)

    @activity.defn
    async def advance(ticket_id: str) -> None:
        ticket = await asyncio.to_thread(tickets.get, ticket_id)
        await asyncio.to_thread(desk.choose_model)  # a real shop may have been imported since
        running = asyncio.create_task(desk.advance(ticket))
        try:
            while not running.done():
                activity.heartbeat()
                await asyncio.wait([running], timeout=2)
        finally:
            running.cancel()
        if (status := running.result().status) in UNFINISHED:
            raise ApplicationError(
                f"The ticket is {status}.",
                type=_NO_MODEL if status == "queued" else None,
                non_retryable=status == "queued",
                category=ApplicationErrorCategory.BENIGN,
            )

    client, queue = await _connect(tickets, address)
    say(f"Working on {queue}.")
    await Worker(
        client,
        task_queue=queue,
        workflows=[AdvanceTicket],
        activities=[advance],
        max_concurrent_activities=concurrency,
        max_task_queue_activities_per_second=rate,
        max_cached_workflows=0,  # a cached workflow would wait for its dead worker
    ).run()


async def _connect(tickets: Tickets, address: str) -> tuple[Client, str]:
    """Each database has a queue of its own, so desks can share a Temporal server."""
    with tickets.engine.connect() as db:
        queue = f"support-desk-{db.scalar(sa.select(database.desk.c.id))}"
    config = ClientConfig.load_client_connect_config()  # namespace, TLS and API key
    config["target_host"] = address
    try:
        return await Client.connect(**config), queue
    except RuntimeError as error:
        raise UserError(
            f"Temporal at {address} cannot be reached: {printable(str(error), 300)}\n"
            "Check the address, TEMPORAL_TLS and TEMPORAL_TLS_SERVER_CA_CERT_PATH. "
            "Nothing is lost: once that is put right, run `support-desk resume`."
        ) from error
