"""Lab intake: a task agent chats until it knows who the patient is, then code finds the orders.

Each argument is one turn; at a terminal the chat goes on. The patients are fictional.

    python lab_intake.py "Hello, I'm Jane Doe" "555 1234"
"""

import re
from uuid import uuid4

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.agents import RunConfig
from google.adk.apps import App
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from google.genai import types
from pydantic import BaseModel

from patients.records import orders_of
from tutorial_kit import (
    MODEL,
    HideDrafts,
    ReadAttachments,
    Sample,
    launch,
    show,
    turns,
    user_message,
)

MAX_MISSES = 3


class PatientIdentity(BaseModel):
    name: str
    phone_number: str


def open_intake(node_input: str) -> Event:
    """Straight after START, a task agent would lose the first message of a longer chat."""
    return Event(output=node_input, state={"misses": 0, "orders": ""})


def ends_a_chat(content: types.Content) -> bool:
    """A task agent ends by calling the tool `finish_task`, and ADK accepts that with a result."""
    for part in content.parts or []:
        if part.function_response and "result" in (part.function_response.response or {}):
            return True
    return False


def forget_earlier_patients(callback_context: Context, llm_request: LlmRequest) -> None:
    """If a session is reused, ADK replays its finished chats after this one's first message."""
    contents = llm_request.contents
    ends = [index for index, content in enumerate(contents) if ends_a_chat(content)]
    if ends:
        del contents[1 : ends[-1] + 1]


intake_agent = Agent(
    name="intake_agent",
    model=MODEL,
    mode="task",  # chats, over as many turns as it takes, until it can fill in the schema
    instruction=(
        "You check patients in at a lab. Ask for their full name and phone number until they "
        "have given both. Then finish, without comment, with every part of the name as they "
        "gave it and the number in digits. Never make either up."
    ),
    output_schema=PatientIdentity,
    before_model_callback=forget_earlier_patients,
)


def find_orders(node_input: PatientIdentity, misses: int) -> Event:
    orders = orders_of(node_input.name, node_input.phone_number)
    if orders:
        facts = "\n".join(f"- {test}: {preparation}" for test, preparation in orders.items())
        # With no output, the next agent would be sent the user's message, identity and all.
        return Event(route="found", output="Write the closing sentence.", state={"orders": facts})

    if misses + 1 >= MAX_MISSES:
        return Event(route="give_up")

    # Every miss gets the same answer, so that it tells a stranger nothing.
    missed = "We found no patient with that name and number."
    # The agent starts afresh, and sees only `output`. If it were told nothing, it could hand in
    # the same identity for ever.
    task = f"{missed} Ask for both again."
    return Event(route="retry", message=missed, output=task, state={"misses": misses + 1})


generate_instruction = Agent(
    name="generate_instruction",
    model=MODEL,
    instruction=(
        "A patient is sent this list of lab orders. Write one kind sentence to follow it. "
        "Repeat nothing from the list, and give no advice.\n"
        "<orders>\n{orders}\n</orders>"
    ),
)


def is_only_a_farewell(sentence: str, orders: str) -> bool:
    """It is one line that starts with a letter, with no figure and no long word of the orders."""
    if not sentence[:1].isalpha() or re.search(r"[\d\n]", sentence):
        return False
    long_words = re.findall(r"\w{4,}", orders.lower())
    return not any(word in sentence.lower() for word in long_words)


def send_message(node_input: str, orders: str) -> Event:
    """The orders go out once, word for word. The model's sentence must not retell them."""
    message = f"Your orders:\n\n{orders}"
    sentence = node_input.strip()
    if is_only_a_farewell(sentence, orders):
        message += f"\n\n{sentence}"
    return Event(message=message)


def front_desk() -> Event:
    return Event(message="We could not find your record. Please see the front desk.")


root_agent = Workflow(
    name="lab_intake",
    edges=[
        (START, open_intake, intake_agent, find_orders),
        (
            find_orders,
            {"found": generate_instruction, "retry": intake_agent, "give_up": front_desk},
        ),
        (generate_instruction, send_message),
    ],
)
# Without HideDrafts, the client would get the model's sentence before code has checked it.
app = App(
    name="lab_intake",
    root_agent=root_agent,
    plugins=[HideDrafts(generate_instruction), ReadAttachments()],
)


async def main(*messages: str) -> None:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    session_id = uuid4().hex
    chatting = True

    def still_chatting() -> bool:
        return chatting

    for text in turns(messages, more=still_chatting):
        async for event in runner.run_async(
            user_id="kiosk",
            session_id=session_id,
            new_message=user_message(text),
            run_config=RunConfig(max_llm_calls=10),  # for one turn; ADK's default is 500
        ):
            show(event)
        chatting = event.node_info.name == "intake_agent"  # it has asked a question
        if not chatting:
            session_id = uuid4().hex  # the next patient gets a session of their own


if __name__ == "__main__":
    john = "My name is John Doe, and my number is 123-456-7890."
    chats = [
        ["Hi, I am Jane Doe, my phone number is 555-1234."],
        ["I'm here for my blood work.", "jose o'neil", "+1 (202) 555 0147"],
        [john, "John Doe, 555-1234", "Jane Doe, 123-456-7890"],
    ]
    launch(main, [Sample(*chat) for chat in chats])
