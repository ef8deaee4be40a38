"""Map: run a node for each item of a list, a few at a time, and lose none to a bad one.

Use it when the number of items is known only at run time. Here each line is a review, which
starts with its stars. In the dev UI, type the reviews or attach a text file of them.

    python map_items.py "2: The app crashes"
    python map_items.py --file reviews.txt
"""

import asyncio
import re
from pathlib import Path
from typing import Any, Literal

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START, node
from google.genai import types
from pydantic import BaseModel

from tutorial_kit import MODEL, Blocked, HideDrafts, launch, quoted, show
from tutorial_kit.attachments import message_text
from tutorial_kit.errors import causes, explain
from tutorial_kit.events import text_in
from tutorial_kit.text import UserError, count

# ADK allows a run 500 model calls, and reads the run's history before each one. A call for each
# review would be too many and ever slower, so an item of the list is a batch of reviews.
BATCH = 50
MAX_REVIEWS = 20_000
MAX_CHARACTERS = 10_000_000
STARS = re.compile(r"([1-5])\s*:")


class Label(BaseModel):
    id: int
    topic: Literal["billing", "shipping", "tech", "other"]


class Labels(BaseModel):
    labels: list[Label]


class Review(BaseModel):
    text: str
    topic: str | None = None
    error: str | None = None  # why it has no topic


batch_labeller = Agent(
    name="batch_labeller",
    model=MODEL,
    instruction=(
        "You are given a list of customers' complaints. For each one, give its id and the topic "
        "that it is mainly about. If no topic fits, choose other."
    ),
    output_schema=Labels,
)
digester = Agent(
    name="digester",
    model=MODEL,
    instruction="You are given customers' complaints on one topic. Sum them up in one sentence.",
)


def lines_of(message: types.Content) -> list[str]:
    text = message_text(message, limit=MAX_CHARACTERS)  # typed, or in attached text files
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > MAX_REVIEWS:
        raise UserError(f"There are {len(lines):,} reviews; the limit is {MAX_REVIEWS:,}.")
    if not any(STARS.match(line) for line in lines):
        raise UserError('No review could be read. Give one on each line, as in "2: It crashes".')
    return lines


# As a `str`, node_input would lose its attachments.
def split_lines(node_input: types.Content) -> Event:
    try:
        return Event(route="reviews", output=lines_of(node_input))
    except UserError as error:  # left to rise, it would reach a chat as a server error
        return Event(route="unreadable", output=str(error))


def give_hint(node_input: str) -> Event:
    return Event(message=node_input)


def batch_complaints(node_input: list[str]) -> Event:
    """Code can read the stars, so only the complaints cost a model call."""
    complaints, malformed = [], []
    for line in node_input:
        stars = STARS.match(line)
        if not stars:
            malformed.append(Review(text=line, error="It does not start with 1 to 5 and a colon."))
        elif int(stars[1]) <= 3:
            complaints.append(line)

    batches = [complaints[start : start + BATCH] for start in range(0, len(complaints), BATCH)]
    # State outlives a run, so clear what the session's last list left there.
    return Event(output=batches, state={"malformed": malformed, "digests": [], "unread": []})


def with_topics(texts: list[str], reply: Labels) -> list[Review]:
    """Go through our own list, not the model's, because a model may skip a review."""
    topics = {item.id: item.topic for item in reply.labels}
    reviews = []
    for number, text in enumerate(texts):
        if number in topics:
            reviews.append(Review(text=text, topic=topics[number]))
        else:
            reviews.append(Review(text=text, error="The model gave it no label."))
    return reviews


async def label(ctx: Context, texts: list[str]) -> list[Review]:
    numbered = [{"id": number, "text": text} for number, text in enumerate(texts)]
    try:
        # Each call gets a branch of its own, so that no agent sees another's conversation.
        reply = await ctx.run_node(batch_labeller, numbered, use_sub_branch=True)
        return with_topics(texts, Labels.model_validate(reply))
    except Exception as error:
        blocked = any(isinstance(cause, Blocked) for cause in causes(error))
        if blocked and len(texts) > 1:  # halve the batch, to find the review that a filter stops
            half = len(texts) // 2
            return await label(ctx, texts[:half]) + await label(ctx, texts[half:])
        # One item that raises fails the whole worker, so report the failure as data.
        return [Review(text=text, error=explain(error)[0]) for text in texts]


# A parallel worker is given a list and runs once for each item. Its output is a list, in order.
@node(parallel_worker=True, max_parallel_workers=3, rerun_on_resume=True)
async def read_batch(ctx: Context, node_input: list[str]) -> list[Review]:
    return await label(ctx, node_input)


def collect(node_input: list[list[Review]], malformed: list[Review]) -> list[Review]:
    """Errors were kept as data. If there is nothing else, the run has failed and must say so."""
    reviews = []
    for batch in node_input:
        reviews += batch
    if reviews and all(review.error for review in reviews):
        raise UserError(f"No complaint could be read. {reviews[0].error}")
    return reviews + malformed


def choose_work(node_input: list[Review]) -> Event:
    """A list of routes takes every edge that matches one of them."""
    routes: list[Any] = []
    if any(review.topic for review in node_input):
        routes.append("complaints")
    if any(review.error for review in node_input):
        routes.append("errors")
    return Event(route=routes or "nothing", output=node_input)


@node(rerun_on_resume=True)
async def digest_topics(ctx: Context, node_input: list[Review]) -> Event:
    """A fan-out of our own making: one model call for each topic that drew a complaint."""

    async def digest(topic: str) -> str:
        texts = [review.text for review in node_input if review.topic == topic]
        heading = f"{topic}, {count(len(texts), 'complaint')}"
        try:
            summary = await ctx.run_node(digester, texts, use_sub_branch=True)
        except Exception as error:
            listed = ", ".join(quoted(text) for text in texts)
            return f"{heading}: {listed}. No summary: {quoted(explain(error)[0])}"
        return f"{heading}: {quoted(summary)}"

    topics = sorted({review.topic for review in node_input if review.topic})
    digests = await asyncio.gather(*[digest(topic) for topic in topics])
    return Event(state={"digests": digests})


def set_aside(node_input: list[Review]) -> Event:
    unread = []
    for review in node_input:
        if review.error:
            unread.append(f"Not read: {quoted(review.text)} {quoted(review.error)}")
    return Event(state={"unread": unread})


def nothing_to_do() -> Event:
    return Event(state={"digests": ["No complaints."]})


# How the routes meet again. A JoinNode would wait for a branch that was not taken, and a node
# after both would run twice. A nested Workflow ends once, when the branches that ran have ended.
# Only one of its last nodes may have an output, so each writes to a state key of its own.
follow_up = Workflow(
    name="follow_up",
    edges=[
        (START, choose_work),
        (
            choose_work,
            {"complaints": digest_topics, "errors": set_aside, DEFAULT_ROUTE: nothing_to_do},
        ),
    ],
)


def report(digests: list[str], unread: list[str]) -> Event:
    return Event(message="\n\n".join(digests + unread))


root_agent = Workflow(
    name="map_workflow",
    edges=[
        (START, split_lines),
        (split_lines, {"reviews": batch_complaints, "unreadable": give_hint}),
        (batch_complaints, read_batch, collect, follow_up, report),
    ],
)
app = App(name="map", root_agent=root_agent, plugins=[HideDrafts(batch_labeller, digester)])


async def main(reviews: str | None = None, *, file: Path | None = None) -> None:
    parts = [types.Part(text=reviews or "")]
    if file:
        with file.open("rb") as opened:
            data = opened.read(4 * MAX_CHARACTERS + 1)  # enough to tell that a file is too large
        parts.append(types.Part.from_bytes(data=data, mime_type="text/plain"))

    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message = types.UserContent(parts)
    hint = None
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        if event.node_info.name == "give_hint":
            hint = text_in(event)
        else:
            show(event)
    if hint:  # a command that has read nothing must fail
        raise UserError(hint)


if __name__ == "__main__":
    mixed = "1: The app crashes\n2: My parcel came late\nten: Superb\n5: Works well"
    launch(main, samples=[mixed, "5: Quick delivery"])
