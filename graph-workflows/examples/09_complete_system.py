"""A complete support system: every pattern in one graph, on a real SQL store.

Three lookups run in parallel. Rules route the ticket, and a classifier takes what they
cannot. Models read and write words; only code decides about money.

    python 09_complete_system.py 'Please refund $25 on order 8117'
"""

import asyncio
from argparse import ArgumentParser
from typing import Any, Literal

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.events import RequestInput
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START, JoinNode, node
from google.genai import types
from pydantic import BaseModel

from storefront.money import dollars
from storefront.order_numbers import possible_orders
from storefront.records import Customer, Order, Refund
from storefront.refunds import Claim, Decision, Proposal, assess
from storefront.replies import Outcome, decline, faults_in, hand_over
from storefront.sample import sample_shop
from storefront.shop import RefundRefused, Shop
from storefront.topics import topic_of
from storefront.wording import plainly_asks
from tutorial_kit import MODEL, Sample, answer_pause, launch, show, user_message

MAX_TRIES = 3  # drafts of a reply, and steps of troubleshooting


class TicketOrders(BaseModel):
    ticket: str
    orders: list[Order]


class Fetched(BaseModel):  # the join's output: a field for each node before it
    fetch_profile: Customer
    fetch_orders: TicketOrders
    fetch_billing: list[Refund]


class Brief(BaseModel):  # all that an agent is told
    ticket: str
    customer: str
    orders: list[str]
    refunds: list[str]


class Redraft(Brief):
    draft: str
    feedback: list[str]


class Problem(Brief):
    tried: list[str]


class Label(BaseModel):
    topic: Literal["billing", "shipping", "tech", "general"]


class Result(BaseModel):
    solved: bool
    details: str | None = None


def agent(name: str, task: str, schema: type[BaseModel] | None = None) -> Agent:
    instruction = f"{task} Be brief, use only the facts given, and promise no money."
    return Agent(name=name, model=MODEL, instruction=instruction, output_schema=schema)


classifier_agent = agent("classifier_agent", "Label the ticket; if unsure, general.", Label)
billing_specialist = agent("billing_specialist", "Read the billing ticket.", Claim)
shipping_specialist = agent("shipping_specialist", "Answer the shipping ticket; heed any feedback.")
general_specialist = agent("general_specialist", "Answer or clarify the ticket; heed any feedback.")
diagnose = agent("diagnose", "Suggest one step for the problem that has not been tried.")


def classify_and_route(node_input: Fetched) -> Event:
    ticket, orders = node_input.fetch_orders.ticket, node_input.fetch_orders.orders
    brief = Brief(
        ticket=ticket,
        customer=node_input.fetch_profile.name,
        orders=[order.summary() for order in orders],
        refunds=[refund.summary() for refund in node_input.fetch_billing],
    )
    topic = topic_of(ticket) or "unsure"
    # Every key is set anew, so nothing is left over from the session's last ticket.
    state = {"brief": brief, "orders": orders, "topic": topic, "drafts": 0}
    return Event(route=topic, output=brief, state=state)


def route_by_label(node_input: Label, brief: Brief) -> Event:
    return Event(route=node_input.topic, output=brief, state={"topic": node_input.topic})


def review_reply(node_input: str, brief: Brief, topic: str, drafts: int) -> Event:
    """The quality loop. A good reply passes at once, and costs no second call."""
    if not (feedback := faults_in(node_input, known=str(brief))):
        return Event(route="done", output=Outcome(reply=node_input))
    if drafts + 1 >= MAX_TRIES:
        return Event(route="done", output=hand_over("we could not find a good answer"))
    redraft = Redraft(**dict(brief), draft=node_input, feedback=feedback)
    return Event(route=topic, output=redraft, state={"drafts": drafts + 1})


def ask_customer(node_input: str) -> RequestInput:
    return RequestInput(message=f"{node_input} Did that work?", response_schema=Result)


@node(rerun_on_resume=True)
async def dynamic_troubleshoot(ctx: Context, node_input: Brief) -> Outcome:
    tried: list[str] = []
    for _ in range(MAX_TRIES):
        problem = Problem(**dict(node_input), tried=tried)
        step = await ctx.run_node(diagnose, problem)
        if faults_in(step, known=str(problem)):
            break
        result = Result.model_validate(await ctx.run_node(ask_customer, step))
        if result.solved:
            return Outcome(reply="Glad that it works now.")
        tried.append(f"{step} Result: {result.details or 'did not work'}")
    return hand_over("we have not found a fix")


def check_refund(node_input: Claim, brief: Brief, orders: list[Order]) -> Event:
    if not node_input.wants_refund and not plainly_asks(brief.ticket):
        answer = node_input.answer or ""
        if faults_in(answer, known=str(brief)):
            return Event(route="question", output=hand_over("we could not find a good answer"))
        return Event(route="question", output=Outcome(reply=answer))
    case = assess(brief.ticket, node_input, orders)
    if isinstance(case, Outcome):  # declined, or too unclear to propose anything
        return Event(route="no_refund", output=case)
    return Event(route="automatic" if case.automatic else "manager", output=case)


# The refund comes in as input. State could hold a later ticket's by the time of the answer.
@node(rerun_on_resume=True)
def ask_manager(ctx: Context, node_input: Proposal) -> Event | RequestInput:
    refund, pause_id = node_input.refund, f"approve-{ctx.invocation_id}"
    what = f"{dollars(refund.amount)} on order {refund.order_id}"
    if pause_id not in ctx.resume_inputs:
        question = f"Refund {what}? ({node_input.reason})"
        return RequestInput(
            interrupt_id=pause_id, message=question, payload=refund, response_schema=Decision
        )
    if Decision.model_validate(ctx.resume_inputs[pause_id]).approved:
        return Event(route="approved", output=node_input)
    return Event(
        route="rejected", output=Outcome(reply=f"A manager rejected the refund of {what}.")
    )


def conclude(node_input: Outcome) -> Outcome:
    """The nested graph's one way out."""
    return node_input


def send_reply(node_input: Outcome) -> Event:
    return Event(message=node_input.reply, output=node_input)


def build_workflow(shop: Shop) -> Workflow:
    # The customer is the session's user, never a name in the text. SQL blocks, hence threads.
    async def fetch_profile(ctx: Context) -> Customer:
        return await asyncio.to_thread(shop.customer, ctx.user_id)

    async def fetch_orders(ctx: Context, node_input: str) -> TicketOrders:
        orders = await asyncio.to_thread(shop.orders, ctx.user_id, possible_orders(node_input))
        return TicketOrders(ticket=node_input, orders=orders)

    async def fetch_billing(ctx: Context) -> list[Refund]:
        return await asyncio.to_thread(shop.refunds, ctx.user_id)

    async def issue_refund(ctx: Context, node_input: Proposal) -> Event:
        refund, automatic = node_input.refund, node_input.automatic
        try:
            # A crash can make this node run twice. The key makes the second run pay nothing.
            paid = await asyncio.to_thread(
                shop.pay, ctx.invocation_id, ctx.user_id, refund, automatic=automatic
            )
        except RefundRefused:  # another ticket has drawn on the order since it was fetched
            if automatic:
                return Event(route="manager", output=node_input.overtaken())
            return Event(route="refused", output=decline("the order no longer has that much left"))
        reply = f"We have {paid.summary()}."
        return Event(route="paid", output=Outcome(reply=reply, refunded=paid.amount))

    check_refund_hitl = Workflow(
        name="check_refund_hitl",
        edges=[
            (START, check_refund),
            (
                check_refund,
                {"automatic": issue_refund, "manager": ask_manager, DEFAULT_ROUTE: conclude},
            ),
            (ask_manager, {"approved": issue_refund, DEFAULT_ROUTE: conclude}),
            (issue_refund, {"manager": ask_manager, DEFAULT_ROUTE: conclude}),
        ],
    )
    data_joiner = JoinNode(name="data_joiner")
    specialists: dict[bool | int | str, Any] = {
        "tech": dynamic_troubleshoot,
        "billing": billing_specialist,
        "shipping": shipping_specialist,
        DEFAULT_ROUTE: general_specialist,
    }
    return Workflow(
        name="support_system",
        edges=[
            (START, (fetch_profile, fetch_orders, fetch_billing), data_joiner, classify_and_route),
            (classify_and_route, specialists | {"unsure": classifier_agent}),
            (classifier_agent, route_by_label, specialists),
            (dynamic_troubleshoot, send_reply),
            (billing_specialist, check_refund_hitl, send_reply),
            ((shipping_specialist, general_specialist), review_reply),
            (
                review_reply,
                {
                    "shipping": shipping_specialist,
                    "general": general_specialist,
                    DEFAULT_ROUTE: send_reply,
                },
            ),
        ],
    )


root_agent = build_workflow(sample_shop())


async def main(ticket: str, customer: str = "alice") -> None:
    runner = Runner(
        node=root_agent, session_service=InMemorySessionService(), auto_create_session=True
    )
    message: types.Content | None = user_message(ticket)
    while message:
        async for event in runner.run_async(
            user_id=customer, session_id="demo", new_message=message
        ):
            show(event)
        message = answer_pause(event)  # example 07 shows what is in this message


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("ticket", nargs="?", default="", help="your own text")
    parser.add_argument("--customer", default="alice", help="alice, bob, or any guest")
    crash = "The application crashes every time I upload photos."
    twice = "I was charged twice and need a refund of $150."
    samples: list[str | Sample] = [
        Sample(crash, answers=[{"solved": False}, {"solved": True}]),
        Sample(twice, answers=[{"approved": True}]),
        Sample(twice, answers=[{"approved": False}]),
        "Where is my package for order #8492?",
        "Please refund $25 on order 8117; the cable was missing.",
        "I want a refund of 40 euros.",
        "Do you sell gift cards?",
    ]
    launch(main, samples, parser)
