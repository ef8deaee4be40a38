"""`max_concurrency` limits how many of a graph's nodes run at once."""

import asyncio
from collections.abc import AsyncIterator

from google.adk import Event, Workflow
from google.adk.runners import InMemoryRunner
from google.adk.workflow import START, node

from tutorial_kit import launch, show


async def check_stock(node_input: str) -> AsyncIterator[Event]:
    yield Event(message=f"Looking for {node_input}", partial=True)
    await asyncio.sleep(0.02)
    yield Event(message="In stock")


# To use one function in several places, give each use a name.
north = node(check_stock, name="north")
south = node(check_stock, name="south")
west = node(check_stock, name="west")

root_agent = Workflow(name="stock", max_concurrency=2, edges=[(START, (north, south, west))])


async def main(text: str) -> None:
    for event in await InMemoryRunner(node=root_agent).run_debug(text, quiet=True):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["dock"])
