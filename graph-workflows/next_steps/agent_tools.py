"""Tools: the model chooses which functions to call, and a risky one waits for a person's yes.

Use a tool when only the model can tell whether a step is needed. Use an edge when the
step must always run, because a model can skip a tool.

    python agent_tools.py "Please cancel order 8493"
    python agent_tools.py --mcp "How do returns work?"    # after: pip install "google-adk[mcp]"
"""

import sys
from importlib.util import find_spec
from pathlib import Path

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from google.genai import types
from pydantic import BaseModel

from tutorial_kit import MODEL, GuardPauses, Sample, answer_pause, launch, show

# Alice's orders. In your own tools, find them by `ctx.user_id`: the model writes the arguments.
ORDERS = {"8492": "shipped", "8493": "not shipped", "8494": "not shipped"}


class Order(BaseModel):
    number: str


def list_orders(ctx: Context) -> dict[str, str]:
    """List the customer's orders: each number, with its status."""
    # The model sees a tool's name, docstring and parameters, except `ctx`.
    orders = dict(ORDERS)
    for number in orders:
        if ctx.state.get(f"cancelled_{number}"):
            orders[number] = "cancelled"
    return orders


def cancel_order(ctx: Context, number: str) -> dict[str, str]:
    """Cancel one of the customer's orders, by its number. It asks the customer to confirm."""
    # ADK calls this twice, before the question and after the answer. The rule holds both times.
    if list_orders(ctx).get(number) != "not shipped":
        return {"error": "Only an open order of yours that has not shipped can be cancelled."}
    if ctx.tool_confirmation is None:
        terms = {"answered_by": "user", "if_withdrawn": {"confirmed": False}}
        ctx.request_confirmation(hint=f"Cancel order {number}?", payload=terms)
        ctx.actions.skip_summarization = True  # the model has nothing to say until the answer
        return {"result": "Waiting for the customer's answer."}
    if not ctx.tool_confirmation.confirmed:
        return {"result": f"Order {number} stays as it is."}
    # Each order has a key of its own, because one turn's tool calls run at the same time.
    ctx.state[f"cancelled_{number}"] = ctx.invocation_id
    return {"result": f"Order {number} is cancelled."}


def find_parcel(ctx: Context, node_input: Order) -> Event:
    status = list_orders(ctx).get(node_input.number)
    if status is None:
        return Event(route="no_parcel", output="You have no order with that number.")
    if status != "shipped":
        return Event(route="no_parcel", output=f"That order is {status}, so it has no parcel.")
    return Event(route="shipped", output=node_input)


def ask_carrier(node_input: Order) -> str:
    return f"The parcel of order {node_input.number} is at the local depot."


def say_why(node_input: str) -> dict[str, str]:
    return {"error": node_input}


# A Workflow is a tool too. Its `input_schema` gives the parameters, and its output is the result.
track_parcel = Workflow(
    name="track_parcel",
    description="Find out where an order's parcel is.",
    input_schema=Order,
    edges=[(START, find_parcel, {"shipped": ask_carrier, "no_parcel": say_why})],
)

order_assistant = Agent(
    name="order_assistant",
    model=MODEL,
    instruction=(
        "You help a customer with their orders. Use your tools to look things up and to cancel, "
        "and say only what a tool has told you. If an order is not named, list the orders."
    ),
    tools=[list_orders, track_parcel, cancel_order],
)


def receipt(ctx: Context) -> Event | None:
    """An edge leads here, so it always runs. It reports what the tool did, not the model's word."""
    cancelled = []
    for number in ORDERS:
        if ctx.state.get(f"cancelled_{number}") == ctx.invocation_id:  # so, in this run
            cancelled.append(number)
    if not cancelled:
        return None
    return Event(message=f"Cancelled orders: {', '.join(cancelled)}.")


root_agent = Workflow(name="tools_workflow", edges=[(START, order_assistant, receipt)])
app = App(name="tools", root_agent=root_agent, plugins=[GuardPauses()])


def help_app() -> App:
    """This agent's tool is in an MCP server, which ADK starts as a child process."""
    if not find_spec("mcp"):
        sys.exit('--mcp needs an extra: pip install "google-adk[mcp]"')
    from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
    from mcp import StdioServerParameters

    program = Path(__file__).parent / "servers" / "help_center.py"
    server = StdioServerParameters(command=sys.executable, args=[str(program)])
    connection = StdioConnectionParams(server_params=server, timeout=30)
    # Without the filter, the model would get every tool that the server ever adds.
    toolset = McpToolset(connection_params=connection, tool_filter=["search_help"])
    librarian = Agent(
        name="librarian",
        model=MODEL,
        instruction="Search the help center, and answer the question from what you find there.",
        tools=[toolset],
    )
    workflow = Workflow(name="help_workflow", edges=[(START, librarian)])
    return App(name="help", root_agent=workflow)


async def main(ticket: str, *, mcp: bool = False) -> None:
    message: types.Content | None = types.UserContent(ticket)
    chosen = help_app() if mcp else app
    sessions = InMemorySessionService()
    # Leaving this block closes the Runner, which stops the MCP server.
    async with Runner(app=chosen, session_service=sessions, auto_create_session=True) as runner:
        while message:
            events = runner.run_async(user_id="alice", session_id="s", new_message=message)
            async for event in events:
                show(event)
            # A model may ask for several tools at once. This answers all of their pauses together.
            message = await answer_pause(runner, "alice", "s")


if __name__ == "__main__":
    yes = {"confirmed": True}
    no = {"confirmed": False}
    one = Sample("Please cancel order 8493", answers=[yes])
    two = Sample("Please cancel orders 8493 and 8494", answers=[no, yes])
    launch(main, samples=["What have I ordered?", "Where is order 8492?", one, two])
