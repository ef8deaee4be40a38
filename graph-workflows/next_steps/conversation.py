"""Conversation: a graph that chats, and sends its agents the recent turns.

Each message starts a new run, and an agent in a graph is sent only its input. So to
understand "the red one", a node has to put the earlier turns into that input. At a
terminal the chat goes on until you send an empty line.

    python conversation.py "My name is Ana" "I need a kettle" "The red one"
    python conversation.py "Hello again"    # a new session, which still knows the name
"""

from pathlib import Path
from typing import Literal
from uuid import uuid4

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.agents.run_config import RunConfig
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import START
from pydantic import BaseModel, Field

from tutorial_kit import MODEL, GuardPauses, HideDrafts, Sample, launch, show, turns, user_message
from tutorial_kit.events import text_in

MAX_TURNS = 6  # earlier turns that an agent is sent
EVENTS_PER_TURN = 10  # more than a run of this graph stores
MAX_NAME = 80  # characters

Product = Literal["red kettle", "blue kettle", "red toaster", "steel toaster"]
PRICES = {"red kettle": 30, "blue kettle": 35, "red toaster": 40, "steel toaster": 55}
PRICE_LIST = "\n".join(f"- {name}: ${dollars}" for name, dollars in PRICES.items())


class Turn(BaseModel):
    customer: str
    shop: list[str] = []


class Chat(BaseModel):
    customer_name: str | None
    earlier_turns: list[Turn]
    message: str


class Wish(BaseModel):
    action: Literal["buy", "talk"]
    matches: list[Product] = Field(description="Each product that the customer may mean.")
    customer_name: str | None = Field(description="Null, unless they introduce themselves.")


class Confirmation(BaseModel):
    confirmed: bool


def recall(ctx: Context) -> Chat:
    """Collect what the customer has seen: their own words, and every reply that was shown."""
    history: list[Turn] = []
    for event in ctx.session.events:
        text = text_in(event)  # empty for a node's output, and for a hidden draft
        if text and event.author == "user":
            history.append(Turn(customer=text))
        elif text and history:
            history[-1].shop.append(text)
    # The session already holds the current message. Take it out, or it would be sent twice.
    message = history.pop().customer if history else ""
    return Chat(
        customer_name=ctx.state.get("user:name"),
        earlier_turns=history[-MAX_TURNS:],
        message=message,
    )


wish_reader = Agent(
    name="wish_reader",
    model=MODEL,
    instruction=(
        "You read a customer's latest message to a kitchen shop. Use the earlier turns to work "
        "out what words such as 'the red one' refer to. The action is 'buy' if they want to buy "
        "something or are choosing what to buy, and 'talk' for anything else, questions included. "
        "If several products fit their words, list them all. Never choose for them. "
        "Give the customer's name only if the latest message says what they are called. "
        f"The shop sells these products:\n{PRICE_LIST}"
    ),
    output_schema=Wish,
)

shop_guide = Agent(
    name="shop_guide",
    model=MODEL,
    instruction=(
        "You work in a kitchen shop. Reply to the customer's latest message in a sentence or two, "
        "and use their name if you know it. You cannot place, change or confirm an order. "
        f"Take every fact from this price list, and say so if it has no answer:\n{PRICE_LIST}"
    ),
)


def route_wish(ctx: Context, node_input: Wish) -> Event:
    name = node_input.customer_name
    # What is stored lasts, so keep a name only if the customer really wrote it.
    if name and len(name) <= MAX_NAME and name.lower() in recall(ctx).message.lower():
        ctx.state["user:name"] = name  # "user:" shares it with all of this user's sessions
    if node_input.action == "talk":
        return Event(route="talk")
    matches = [product for product in PRICES if product in node_input.matches]
    if len(matches) == 1:
        return Event(route="chosen", output=matches[0], message=f"You chose the {matches[0]}.")
    return Event(route="unclear", output=matches or list(PRICES))


def ask_which(node_input: list[str]) -> Event:
    """This run ends with a question. The reply starts the next run, which recalls the question."""
    offers = [f"the {name} (${PRICES[name]})" for name in node_input]
    return Event(message=f"Which would you like: {' or '.join(offers)}?")


def ask_to_confirm(ctx: Context, node_input: str) -> RequestInput:
    """A yes that commits the customer is a pause, so that code reads it and no model does."""
    ctx.state["product"] = node_input
    return RequestInput(
        message=f"Order the {node_input} for ${PRICES[node_input]}?",
        response_schema=Confirmation,
        payload={"answered_by": "user"},  # so a typed "yes" or "no" answers it too
    )


def place_order(node_input: Confirmation, product: str) -> Event:
    if not node_input.confirmed:
        return Event(message=f"The {product} is not ordered.")
    return Event(message=f"The {product} is ordered.")


talk = Workflow(name="talk", edges=[(START, recall, shop_guide)])

root_agent = Workflow(
    name="conversation_workflow",
    edges=[
        (START, recall, wish_reader, route_wish),
        (route_wish, {"chosen": ask_to_confirm, "unclear": ask_which, "talk": talk}),
        (ask_to_confirm, place_order),
    ],
)

# While the pause waits, questions go to `talk` alone, from which no edge leads to an order.
guard = GuardPauses(meanwhile=talk)
app = App(name="conversation", root_agent=root_agent, plugins=[guard, HideDrafts(wish_reader)])


async def main(*messages: str, db: Path = Path("conversation.db")) -> None:
    sessions = SqliteSessionService(str(db))
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    session_id = uuid4().hex
    # Without this limit every turn loads the whole session, and is slower than the one before.
    recent = GetSessionConfig(num_recent_events=MAX_TURNS * EVENTS_PER_TURN)
    for text in turns(messages, more=lambda: True):
        async for event in runner.run_async(
            user_id="alice",
            session_id=session_id,
            new_message=user_message(text),
            run_config=RunConfig(get_session_config=recent),
        ):
            show(event)


if __name__ == "__main__":
    first_visit = Sample("I need a kettle", "The red one", "How much is the blue one?", "yes")
    launch(main, samples=[first_visit, Sample("My name is Ana"), Sample("Hello again")])
