"""Fan out and join: three lookups of one second each take one second together.

Use it for slow steps that do not depend on each other. The sources are simulated: say
"flaky" in the text and the account service hangs once; say "outage" and it stays down.

    python 03_parallel_join.py "Show my account during an outage"
"""

import asyncio

from google.adk import Context, Event, Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, JoinNode, RetryConfig, node
from pydantic import BaseModel

from tutorial_kit import launch, show, user_message


class Lookup(BaseModel):
    found: str | None = None
    error: str | None = None


# The lookups are `async def`. Plain functions would block each other and take three seconds.
async def fetch_profile() -> Lookup:
    await asyncio.sleep(1)
    return Lookup(found="Alice, Gold tier")


async def fetch_orders() -> Lookup:
    await asyncio.sleep(1)
    return Lookup(found="2 orders, latest #8492")


# When this node raises, or takes longer than its timeout, ADK runs it again.
@node(retry_config=RetryConfig(max_attempts=3, initial_delay=0.1), timeout=1.5)
async def account_service(ctx: Context, node_input: str) -> str:
    if "outage" in node_input.lower():
        raise ConnectionError("the account service is down")
    if "flaky" in node_input.lower() and ctx.attempt_count == 1:
        await asyncio.sleep(60)  # the timeout cuts this short
    await asyncio.sleep(1)
    return "account in good standing"


@node(rerun_on_resume=True)  # ADK requires this of a node that calls ctx.run_node
async def fetch_account(ctx: Context, node_input: str) -> Lookup:
    """An edge cannot catch an error, so this node runs the service itself, inside a `try`."""
    try:
        status = await ctx.run_node(account_service, node_input)
    except Exception:
        # Every attempt failed. Raising would cancel the other lookups, so report it as data.
        return Lookup(error="the account service did not answer")
    return Lookup(found=status)


def process_results(node_input: dict[str, Lookup]) -> Event:
    """A join's output is a dict, from the name of each node before it to that node's output."""
    report = []
    # The dict's own order varies from run to run, so the names are listed.
    for name in ["fetch_profile", "fetch_orders", "fetch_account"]:
        lookup = node_input[name]
        report.append(lookup.found or f"not available: {lookup.error}")
    return Event(message="; ".join(report))


data_joiner = JoinNode(name="data_joiner")

root_agent = Workflow(
    name="parallel_workflow",
    edges=[
        # A tuple inside a chain is a fan-out: its nodes all start at once.
        (START, (fetch_profile, fetch_orders, fetch_account), data_joiner),
        # The join waits for every node that leads to it.
        (data_joiner, process_results),
    ],
)


async def main(ticket: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["Show my account", "Show it on a flaky day", "Show it during an outage"])
