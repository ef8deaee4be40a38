"""Nesting: a Workflow is a node, so a graph can be one step of a larger graph.

Use it for a group of steps that you want to reuse or test alone. The child here checks
a refund request. It pays nothing; examples 07 and 09 go on from there.

    python 05_nested.py 'Please refund $30 for order 8492'
    python 05_nested.py --child 'Please refund $30 for order 8492'
"""

from argparse import ArgumentParser
from decimal import Decimal

from google.adk import Event, Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START
from pydantic import BaseModel

from storefront.money import UnclearAmount, dollars, read_amount
from storefront.order_numbers import order_references
from storefront.wording import may_want_refund
from tutorial_kit import Sample, launch, show, user_message

ORDER_TOTALS = {"8492": Decimal("1299.00"), "8117": Decimal("89.00")}  # Alice's orders


class Request(BaseModel):
    orders: list[str]
    amount: Decimal | None = None
    problem: str | None = None


class Verdict(BaseModel):
    eligible: bool
    reason: str


def read_request(node_input: str) -> Request:
    """The child's START gives it the previous node's output or, run alone, the user's text."""
    orders = sorted(order_references(node_input))
    if not may_want_refund(node_input):
        return Request(orders=orders, problem="it does not ask for a refund")
    try:
        return Request(orders=orders, amount=read_amount(node_input))
    except UnclearAmount as unclear:
        return Request(orders=orders, problem=str(unclear))


def check_order(node_input: Request) -> Event:
    orders, problem = node_input.orders, node_input.problem
    if len(orders) != 1 or orders[0] not in ORDER_TOTALS:
        problem = "it must name one of your orders"
    elif node_input.amount and node_input.amount > ORDER_TOTALS[orders[0]]:
        problem = f"order {orders[0]} cost only {dollars(ORDER_TOTALS[orders[0]])}"
    return Event(route="invalid" if problem else "valid", output=problem or "it fits your order")


def accept(node_input: str) -> Event:
    """The output of the node that ends the child is the child's output."""
    return Event(output=Verdict(eligible=True, reason=node_input), message="Check passed.")


def decline(node_input: str) -> Event:
    return Event(output=Verdict(eligible=False, reason=node_input), message="Check failed.")


refund_check = Workflow(
    name="refund_check",
    edges=[(START, read_request, check_order, {"valid": accept, DEFAULT_ROUTE: decline})],
)


def prepare(node_input: str) -> Event:
    return Event(output=node_input, message="We are checking your request.")


def finalize(node_input: Verdict) -> Event:
    """The parent sees the verdict alone, and not which branch led to it."""
    outcome = "can be considered" if node_input.eligible else "cannot be considered"
    return Event(message=f"Your refund request {outcome}: {node_input.reason}.")


root_agent = Workflow(name="nested_workflow", edges=[(START, prepare, refund_check, finalize)])


async def main(ticket: str, child: bool = False) -> None:
    graph = refund_check if child else root_agent
    runner = Runner(node=graph, session_service=InMemorySessionService(), auto_create_session=True)
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("ticket", nargs="?", default="", help="your own text")
    parser.add_argument("--child", action="store_true", help="run the child workflow alone")
    samples: list[str | Sample] = [
        "Please refund $45 for order 8492.",
        "Please refund $500 for order 8117.",
        Sample("Please refund $20 for order 8117.", child=True),
    ]
    launch(main, samples, parser)
