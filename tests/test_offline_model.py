import os
from datetime import date
from decimal import Decimal
from typing import Literal
from unittest.mock import AsyncMock

import pytest
from google.adk import Agent, Workflow
from google.genai import types
from pydantic import BaseModel, Field

from harness import Chat, edited, play
from tutorial_kit import MODEL
from tutorial_kit.model.exchange import Sent
from tutorial_kit.offline.model import RULES


class Review(BaseModel):
    mood: Literal["happy", "angry", "unknown"]
    stars: int = Field(ge=1)
    tags: list[str]
    summary: str


class Plan(BaseModel):
    cost: float = None
    day: date
    share: float = Field(gt=0, lt=1)
    below: int = Field(le=-3)
    price: Decimal
    pair: tuple[int, bool]
    code: str = Field(min_length=20, max_length=20)
    review: Review
    rest: "list[Plan]"


def mine(**options):
    agent = Agent(name="mine", model=MODEL, instruction="Rate it.", **options)
    return Chat(Workflow(name="w", edges=[("START", agent)]))


@pytest.mark.parametrize("tools", [[], [os.getcwd]])
@pytest.mark.parametrize(("text", "mood"), [("I am angry", "angry"), ("It is blue", "unknown")])
async def test_a_readers_own_schema(text, mood, tools):
    run = await mine(output_schema=Review, tools=tools).say(text)
    assert run.output == {"mood": mood, "stars": 1, "tags": [], "summary": text}


async def test_a_demanding_schema_gets_valid_json(monkeypatch):
    monkeypatch.setattr("tutorial_kit.offline.model.rehearse", AsyncMock())  # Gemini refuses it
    plan = Plan.model_validate_json((await mine(output_schema=Plan).say("A weekend")).said[0])
    assert (plan.share, plan.below, plan.review.summary) == (0.5, -3, "A weekend")


async def test_an_unknown_agent_is_told_so():
    said = (await mine().say("A weekend")).said
    assert said == ["[The offline model has no rule for mine. It was sent: A weekend]"]


@pytest.mark.parametrize(("name", "field"), [("06", "feedback"), ("08", "tried")])
def test_renaming_a_field_changes_no_reply(name, field):
    def drafts(script):
        return [line for line in play(script).stdout.splitlines() if "  draft  " in line]

    assert drafts(edited(name, (field, "renamed"))) == drafts(name)
    assert len(set(drafts(name))) > 2


def test_an_orders_status_is_not_read_as_the_customers_words():
    told = '{"ticket": "The app crashes", "orders": ["order 7: Lamp, Cancelled"]}'
    sent = Sent("diagnose", "", [types.UserContent(told)], schema={})
    assert RULES["diagnose"](sent)["status"] == "answered"
