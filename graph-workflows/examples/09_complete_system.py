"""A complete support system: every pattern in one graph, on a real SQL store.

Rules route the ticket, and a classifier takes what they cannot place or get wrong. A model reads a
refund request. Code checks that reading against the customer's words, asks for what is missing and
applies the policy. Money moves only on the right person's yes to an exact sum.

    python 09_complete_system.py 'Please refund $25 on order 8117'
    python 09_complete_system.py --customer bob 'Where is my order?'
"""

import asyncio
import json

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START, JoinNode, node
from google.genai import types
from pydantic import BaseModel

from storefront import refunds
from storefront.briefs import brief_for, profile_of, refunds_of
from storefront.conversation import (
    WITHDRAWN,
    Brief,
    Clarification,
    Confirmation,
    Decision,
    Exchange,
    Outcome,
    Question,
    Result,
    Routing,
    Step,
    hand_over,
    has_words,
)
from storefront.refunds import Proposal
from storefront.replies import (
    Claim,
    Reply,
    Triage,
    asks_something,
    call_for_a_person,
    fault_in_draft,
)
from storefront.sample import sample_shop
from storefront.shop import Shop
from storefront.topics import topic_of
from tutorial_kit import (
    MODEL,
    GuardPauses,
    HideDrafts,
    NoReply,
    Sample,
    answer_pause,
    launch,
    quoted,
    show,
    user_message,
    withdrawn,
)

MAX_TRIES = 3  # drafts of a reply, and steps of troubleshooting
MAX_QUESTIONS = 2  # about what a ticket leaves unclear


# The agents. Each can ask for a person, and each specialist can turn a ticket away.


def if_no_reply(
    callback_context: Context, llm_request: LlmRequest, error: Exception
) -> LlmResponse | None:
    """A model that is blocked, or never gives a usable reply, leaves the ticket to a person."""
    if not isinstance(error, NoReply):
        return None  # an outage stays an error, so that the ticket can be tried again
    return LlmResponse(content=types.ModelContent(json.dumps(call_for_a_person())))


def agent(name: str, instruction: str, schema: type[BaseModel]) -> Agent:
    return Agent(
        name=name,
        model=MODEL,
        instruction=instruction,
        output_schema=schema,
        on_model_error_callback=if_no_reply,
    )


HOW_TO_REPLY = (
    "Be brief and use only the facts given. Never speak of money, and flag your reply if it does. "
    "The status is usually answered. It is needs_person for harm, legal threats, fraud, or a "
    "request that takes action or facts you lack, wrong_desk for another topic, and question if "
    "you must ask something."
)
classifier_agent = agent(
    "classifier_agent",
    "Give the topic of what the customer now asks. Refunds are billing. A specialist takes any "
    "topic but general, so leave its reply empty, and call a person only for harm, legal threats "
    f"or fraud. Answer a general ticket yourself, as follows. {HOW_TO_REPLY}",
    Triage,
)
shipping_specialist = agent(
    "shipping_specialist", f"You answer a shop's tickets about delivery. {HOW_TO_REPLY}", Reply
)
general_specialist = agent(
    "general_specialist", f"You answer greetings and general questions. {HOW_TO_REPLY}", Reply
)
diagnose = agent(
    "diagnose", f"Suggest one untried fix for a technical problem. {HOW_TO_REPLY}", Reply
)
billing_specialist = agent(
    "billing_specialist",
    "Read this ticket. The kind is refund if they now want money back, other for harm, legal "
    "threats or fraud, and wrong_desk if they ask nothing of billing. Give the id of the order "
    "they mean and the US dollars they ask for, or null if unclear. Set wants_all if they want the "
    "whole order refunded. Our policy says only who approves refunds. Set needs_person if they ask "
    "for anything more.",
    Claim,
)


# Routing, and the quality loop.


def route_by_label(node_input: Triage, brief: Brief) -> Event:
    state = {"routing": Routing(topic=node_input.topic, by="model")}
    if node_input.topic == "general" or node_input.status == "needs_person":
        return Event(route="answered", output=node_input, state=state)  # so no second call
    return Event(route="labelled", output=brief, state=state)


def pass_to_agent(node_input: Brief, routing: Routing) -> Event:
    """Every way back to an agent leads through here."""
    return Event(route=routing.topic, output=node_input, state={"brief": node_input})


def reroute(brief: Brief, routing: Routing) -> Event:
    """An agent says that the ticket is not for it. The classifier gets one try at placing it."""
    if brief.not_for:
        return Event(route="done", output=hand_over())
    turned_away = brief.model_copy(update={"not_for": routing.topic, "earlier": []})
    unsure = Routing(topic="unsure", by="model")
    return Event(route="again", output=turned_away, state={"routing": unsure})


def clarify(brief: Brief, question: Question) -> Event:
    if len(brief.answers) >= MAX_QUESTIONS:
        return Event(route="done", output=hand_over("we are still not sure what you need"))
    return Event(route="unclear", output=question)


def review_reply(node_input: Reply, brief: Brief, routing: Routing) -> Event:
    """A good reply passes at once, and costs no second call."""
    if node_input.status == "needs_person":
        return Event(route="done", output=hand_over())
    if node_input.status == "wrong_desk":
        return reroute(brief, routing)
    if fault := fault_in_draft(node_input, brief):
        if len(brief.earlier) + 1 >= MAX_TRIES:
            return Event(route="done", output=hand_over())
        return Event(route="again", output=brief.after(fault))
    if routing.topic == "tech" and node_input.status == "answered":
        return Event(route="step", output=Step(brief=brief, text=node_input.reply))
    if asks_something(node_input):
        return clarify(brief, Question(kind="clarification", text=node_input.reply))
    return Event(route="done", output=Outcome(reply=node_input.reply))


# The pauses. A node with `rerun_on_resume` runs twice: first to ask, and then with the answer.
# ADK does not know who answers. Each Question declares it in `answered_by`, a manager for an
# approval and the user for the rest, and your server must enforce that, as `graph_runs` does.


def answer_in(ctx: Context) -> object:
    """`resume_inputs` holds the answers to this node's own pauses, and ours ask one each."""
    (answer,) = ctx.resume_inputs.values()
    return answer


@node(rerun_on_resume=True)
def ask_customer(ctx: Context, node_input: Proposal) -> Event | RequestInput:
    if not ctx.resume_inputs:
        question = node_input.question()
        message = f"{question.text}\n\nIf you add any details, a colleague will read them."
        return RequestInput(message=message, payload=question, response_schema=Confirmation)
    if withdrawn(ctx):
        return Event(route="no", output=node_input.answered("withdrawn"))
    answer = Confirmation.model_validate(answer_in(ctx))
    if answer.confirmed:
        return Event(route="yes", output=node_input.answered("yes", has_words(answer)))
    if has_words(answer):  # such as "Make it $30"
        return Event(route="no", output=node_input.answered("unclear"))
    return Event(route="no", output=node_input.answered("declined"))


class Dossier(BaseModel):  # a join's output has a key for each node that leads into it
    choose_approver: Proposal
    fetch_profile: str
    fetch_refunds: str


@node(rerun_on_resume=True)
def ask_manager(ctx: Context, node_input: Dossier) -> Event | RequestInput:
    proposal = node_input.choose_approver
    if not ctx.resume_inputs:
        question = proposal.question()
        history = f"{node_input.fetch_profile} {node_input.fetch_refunds}"
        message = f"{question.text}\n\n{history} They wrote: {quoted(proposal.ticket)}"
        return RequestInput(message=message, payload=question, response_schema=Decision)
    if withdrawn(ctx):
        return Event(route="no", output=proposal.answered("withdrawn"))
    if Decision.model_validate(answer_in(ctx)).approved:
        return Event(route="yes", output=proposal.answered("yes"))
    return Event(route="no", output=proposal.answered("rejected"))


def ask_if_solved(node_input: str) -> RequestInput:
    question = Question(kind="step", text=f"{node_input}\n\nDid that work?")
    message = f"{question.text} If it did and you add any details, a colleague will read them."
    return RequestInput(message=message, payload=question, response_schema=Result)


# Troubleshooting: a dynamic node, because nobody knows beforehand how many steps it takes.


@node(rerun_on_resume=True)
async def dynamic_troubleshoot(ctx: Context, node_input: Step) -> Outcome:
    brief, step = node_input.brief, node_input.text
    for number in range(node_input.number, MAX_TRIES + 1):
        result = Result.model_validate(await ctx.run_node(ask_if_solved, step))
        if withdrawn(ctx):
            return WITHDRAWN
        if result.solved:
            return Outcome(reply="Glad that it works now.").with_person(has_words(result))
        if number == MAX_TRIES:
            break
        brief = brief.after(f"{step} Result: {result.details or 'did not work'}")
        draft = Reply.model_validate(await ctx.run_node(diagnose, brief))
        if draft.status != "answered" or fault_in_draft(draft, brief):
            return hand_over()
        step = draft.reply
    return hand_over("we have not found a fix")


# A refund, from its proposal to its payment: a nested graph. The proposal travels as each node's
# input, because a later ticket in the session could overwrite state during a pause.


def choose_approver(node_input: Proposal) -> Event:
    return Event(route="manager" if node_input.doubts else "customer", output=node_input)


def conclude(node_input: Outcome) -> Outcome:
    """Both branches end here, so this node's output is the nested graph's output."""
    return node_input


def build_refund_workflow(shop: Shop) -> Workflow:
    # The shop's SQL blocks, so it runs in a thread.
    async def fetch_profile(node_input: Proposal) -> str:
        return await asyncio.to_thread(profile_of, shop, node_input.customer)

    async def fetch_refunds(node_input: Proposal) -> str:
        return await asyncio.to_thread(refunds_of, shop, node_input.customer)

    async def issue_refund(node_input: Proposal) -> Event:
        result = await asyncio.to_thread(refunds.pay, shop, node_input)
        return Event(route="changed" if isinstance(result, Proposal) else "done", output=result)

    async def drop_refund(node_input: Proposal) -> Outcome:
        return await asyncio.to_thread(refunds.drop, shop, node_input)

    data_joiner = JoinNode(name="data_joiner")
    return Workflow(
        name="check_refund_hitl",
        edges=[
            (START, choose_approver),
            (
                choose_approver,
                {"customer": ask_customer, "manager": (fetch_profile, fetch_refunds, data_joiner)},
            ),
            ((fetch_profile, fetch_refunds), data_joiner, ask_manager),
            (ask_customer, {"yes": issue_refund, "no": drop_refund}),
            (ask_manager, {"yes": issue_refund, "no": drop_refund}),
            (issue_refund, {"changed": choose_approver, "done": conclude}),
            (drop_refund, conclude),
        ],
    )


# The whole graph. Most tickets take four of its nodes: route, agent, review and reply.


def send_reply(node_input: Outcome) -> Event:
    return Event(message=node_input.reply, output=node_input)


def build_workflow(shop: Shop) -> Workflow:
    async def classify_and_route(ctx: Context, node_input: str) -> Event:
        # The customer is the session's user, never a name in the text.
        brief = await asyncio.to_thread(brief_for, shop, ctx.user_id, node_input)
        routing = Routing(topic=topic_of(node_input) or "unsure", by="rules")
        # Both keys are set anew, so nothing is left over from the session's last ticket.
        return Event(route=routing.topic, output=brief, state={"brief": brief, "routing": routing})

    async def check_refund(
        ctx: Context, node_input: Claim, brief: Brief, routing: Routing
    ) -> Event:
        if node_input.kind == "wrong_desk" and not node_input.needs_person:
            return reroute(brief, routing)
        # A crash can make a node run twice. With the run's id as its key, a refund is paid once.
        key = ctx.invocation_id
        result = await asyncio.to_thread(refunds.handle, shop, key, ctx.user_id, brief, node_input)
        if isinstance(result, Question):
            return clarify(brief, result)
        return Event(route="proposed" if isinstance(result, Proposal) else "done", output=result)

    @node(rerun_on_resume=True)
    async def ask_for_details(
        ctx: Context, node_input: Question, brief: Brief
    ) -> Event | RequestInput:
        if not ctx.resume_inputs:
            return RequestInput(
                message=node_input.text, payload=node_input, response_schema=Clarification
            )
        if withdrawn(ctx):
            return Event(route="withdrawn", output=WITHDRAWN)
        answer = Clarification.model_validate(answer_in(ctx))
        answers = [*brief.answers, Exchange(question=node_input.text, answer=answer.text)]
        # The orders are looked up again, because the answer may name an older one.
        fuller = await asyncio.to_thread(brief_for, shop, ctx.user_id, brief.ticket, answers)
        return Event(route="answered", output=fuller)

    check_refund_hitl = build_refund_workflow(shop)
    return Workflow(
        name="support_system",
        edges=[
            (START, classify_and_route),
            (
                (classify_and_route, pass_to_agent),
                {
                    "billing": billing_specialist,
                    "shipping": shipping_specialist,
                    "tech": diagnose,
                    "general": general_specialist,
                    DEFAULT_ROUTE: classifier_agent,
                },
            ),
            (classifier_agent, route_by_label),
            (route_by_label, {"labelled": pass_to_agent, "answered": review_reply}),
            ((shipping_specialist, diagnose, general_specialist), review_reply),
            (
                review_reply,
                {
                    "again": pass_to_agent,
                    "unclear": ask_for_details,
                    "step": dynamic_troubleshoot,
                    "done": send_reply,
                },
            ),
            (billing_specialist, check_refund),
            (
                check_refund,
                {
                    "again": pass_to_agent,
                    "unclear": ask_for_details,
                    "proposed": check_refund_hitl,
                    "done": send_reply,
                },
            ),
            (ask_for_details, {"answered": pass_to_agent, "withdrawn": send_reply}),
            ((dynamic_troubleshoot, check_refund_hitl), send_reply),
        ],
    )


root_agent = build_workflow(sample_shop())
hidden = HideDrafts(
    classifier_agent, billing_specialist, shipping_specialist, general_specialist, diagnose
)
app = App(name="support", root_agent=root_agent, plugins=[GuardPauses(), hidden])


async def main(ticket: str, *, customer: str = "alice") -> None:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message: types.Content | None = user_message(ticket)
    while message:
        async for event in runner.run_async(user_id=customer, session_id="s", new_message=message):
            show(event)
        message = await answer_pause(runner, customer, "s")  # example 07 does this by hand


if __name__ == "__main__":
    samples: list[str | Sample] = [
        "Where is my package for order #8492?",
        Sample("Please refund $25 on order 8117.", answers=[{"confirmed": True}]),
        Sample(
            "I was charged twice and need a refund of $150.",
            answers=[{"text": "It is order 8492."}, {"approved": True}],
        ),
        Sample("The app crashes when I upload photos.", answers=[{"solved": True}]),
        "The battery burned my desk.",
    ]
    launch(main, samples)
