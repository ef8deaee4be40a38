"""`Edge` is the long form of an edge. One edge can take several routes, and not only strings."""

from google.adk import Context, Event, Workflow
from google.adk.runners import InMemoryRunner
from google.adk.workflow import DEFAULT_ROUTE, START, Edge, node

from tutorial_kit import launch, show


@node
def rate(ctx: Context, node_input: str) -> None:
    """Setting these on `ctx` is the same as returning them in an Event."""
    urgency = min(node_input.count("!"), 3)
    ctx.route = urgency
    ctx.output = urgency


@node
def page() -> Event:
    return Event(message="We have paged an engineer.")


@node
def queue() -> Event:
    return Event(message="Your ticket is in the queue.")


root_agent = Workflow(
    name="urgency",
    edges=[
        (START, rate),
        Edge(from_node=rate, to_node=page, route=[2, 3]),
        Edge(from_node=rate, to_node=queue, route=DEFAULT_ROUTE),
    ],
)


async def main(text: str) -> None:
    for event in await InMemoryRunner(node=root_agent).run_debug(text, quiet=True):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["Please help!!"])
