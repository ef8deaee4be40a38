"""A tool can be a node. The graph calls it, and no model is involved."""

from google.adk import Event, Workflow
from google.adk.runners import InMemoryRunner
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import START

from tutorial_kit import launch, show

ORDERS = {"8492": "shipped"}


def arguments(node_input: str) -> dict[str, str]:
    return {"order_id": node_input.strip()}  # the keys are the tool's parameters


def track(order_id: str) -> dict[str, str]:
    """Find where an order is."""
    return {"status": ORDERS.get(order_id, "not known")}


def reply(node_input: dict[str, str]) -> Event:
    return Event(message=f"That order is {node_input['status']}.")


root_agent = Workflow(name="tracking", edges=[(START, arguments, FunctionTool(track), reply)])


async def main(text: str) -> None:
    for event in await InMemoryRunner(node=root_agent).run_debug(text, quiet=True):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["8492"])
