"""Refusals and bad replies, through the real clients."""

import asyncio
import os
import time
import traceback
from email.utils import formatdate
from types import SimpleNamespace
from typing import Literal

import pytest
from google.adk import Agent, Workflow
from pydantic import BaseModel, field_validator

from harness import STREAMING, Chat
from stand_in import KEY, Raw
from tutorial_kit import MODEL, ScriptedModel
from tutorial_kit.errors import NoModel, explain
from tutorial_kit.model import quota
from tutorial_kit.model.chosen import REPLIES, Blocked, NoReply
from tutorial_kit.model.watching import Cost, Usage

BILLING = "You exceeded your current quota, please check your plan and billing details."


class Stock(BaseModel):
    count: int
    state: Literal["new", "used"] = "new"
    note: str = ""

    @field_validator("note")
    @classmethod
    def is_lower_case(cls, note):
        if note != note.lower():
            raise ValueError(f"{note} is shouted")
        return note


def chat(model=MODEL, **options):
    agent = Agent(name="clerk", model=model, instruction="Help.", **options)
    return Chat(Workflow(name="w", edges=[("START", agent)]))


def refusal(status, message, headers=None, **more):
    return Raw(status, {"error": {"code": status, "message": message, **more}}, headers)


def ending(reason):
    return Raw(200, {"candidates": [{"finishReason": reason}]})


def calling(name, **args):
    return [{"functionCall": {"name": name, "args": args}}]


def text(words):
    return [{"text": words}]


@pytest.fixture
def replies(live):
    """The stand-in gives these in order, and repeats the last."""
    script = []
    live.respond = lambda request: script.pop(0) if len(script) > 1 else script[0]
    return script


@pytest.fixture
def openai(live, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", live.url)
    monkeypatch.setattr(MODEL, "model", "openai:x")


async def failure(kind=Exception, **options):
    with pytest.raises(kind) as caught:
        await chat(**options).say("Hello")
    return "\n".join(explain(caught.value))


NO_FREE_TIER = refusal(
    429,
    f"{BILLING * 9} Quota exceeded for metric: free_tier_requests, limit: 0. Please retry in 7s.",
    details=[{"violations": [{"quotaId": "RequestsPerDay-FreeTier"}]}, {"retryDelay": "7s"}],
)


@pytest.mark.parametrize(
    ("reply", "advice", "reason"),
    [
        (refusal(429, "Your prepayment credits are depleted."), "no credit", "are depleted"),
        (refusal(429, "Your project exceeded its monthly spending cap."), "no credit", "cap"),
        (NO_FREE_TIER, "no quota for this model", "limit: 0"),
        (refusal(402, f"Pay for {KEY}."), "no credit", "Pay for ***."),
        (refusal(429, "Slow down.", {"Retry-After": "3600"}), "used up", "Slow down."),
    ],
)
async def test_what_no_wait_cures_stops_at_once(live, replies, capsys, reply, advice, reason):
    replies.append(reply)
    for _ in range(2):  # the second run is told the same, and sends nothing
        said = await failure(NoModel)
        assert (advice in said, reason in said, "tomorrow" in said) == (True, True, False)
    assert (len(live.requests), capsys.readouterr().err) == (1, "")


def test_an_openai_server_is_reached_from_one_event_loop_after_another(openai, replies):
    choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": "Hi."}}
    replies.append(Raw(200, {"model": "x", "choices": [choice]}))
    assert [asyncio.run(chat().say("Hello")).said for _ in range(3)] == [["Hi."]] * 3


async def test_openais_spent_credit_stops_at_once(live, openai, replies):
    replies.append(refusal(429, "No more.", {"Retry-After": "1"}, code="insufficient_quota"))
    said = await failure(NoModel)
    assert ("no credit" in said, "No more." in said, len(live.requests)) == (True, True, 1)


@pytest.mark.parametrize(
    "reply",
    [
        refusal(400, "User location is not supported for the API use."),
        refusal(400, "Your credit balance is too low."),
        refusal(429, "Request too large for gpt-x on tokens per min."),
    ],
)
async def test_another_refusal_is_given_in_the_servers_words(live, replies, reply):
    replies.append(reply)
    said = await failure()
    assert reply.body["error"]["message"] in said
    assert ("ADK_MODEL" in said, len(live.requests)) == (False, 1)


@pytest.mark.parametrize(
    "reply",
    [
        refusal(429, "Resource exhausted. Please try again later."),
        refusal(429, BILLING, {"Retry-After": "0.01"}),
        refusal(429, "Rate limit reached. Upgrade at https://example.com/settings/billing"),
    ],
)
async def test_a_passing_refusal_is_waited_for_and_its_reason_shown(replies, capsys, reply):
    replies += [reply, text("Hi.")]
    assert (await chat().say("Hello")).said == ["Hi."]
    assert reply.body["error"]["message"] in capsys.readouterr().err


def test_litellms_refusal_is_read():
    """As LiteLLM raises it: the headers in a place of its own, and the server's body as text."""

    def read(message="Slow down.", **headers):
        error = Exception(message)
        error.status_code, error.response = 429, SimpleNamespace(headers={})
        error.litellm_response_headers = {k.replace("_", "-"): v for k, v in headers.items()}
        return quota.read_refusal(error)

    assert read(Retry_After="7").seconds == 7
    assert read(retry_after=formatdate(time.time() - 5, usegmt=True)).seconds == 0
    assert [read(retry_after=junk).seconds for junk in ("nan", "-1", "soon")] == [None] * 3
    body = f'{{"message": "{BILLING}", "quotaId": "PerMinute", "retryDelay": "12s"}}'
    assert (read(body).seconds, read(body).final) == (13, None)
    assert "daily" in read(body.replace("PerMinute", "RequestsPerDay")).final


@pytest.mark.parametrize("config", [None, STREAMING], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "bad",
    [
        text(""),
        ending("STOP"),
        ending("MALFORMED_FUNCTION_CALL"),
        ending("OTHER"),
        text("We have three."),
        text('{"count": "many"}'),
        calling("set_model_response", count="many"),
    ],
)
async def test_a_bad_reply_is_asked_for_again_and_the_tool_is_not(live, replies, bad, config):
    counted = []

    def count_stock():
        """Count the kettles."""
        counted.append(1)
        return 3

    replies += [calling("count_stock"), bad, calling("set_model_response", count=3)]
    with Cost() as cost:
        run = await chat(tools=[count_stock], output_schema=Stock).say("Hi", run_config=config)
    assert (run.output["count"], counted, cost.calls) == (3, [1], 3)
    first, second = live.requests[1:]
    assert first["contents"] == second["contents"]
    assert "could not be used" in str(second["systemInstruction"])
    assert "could not be used" not in str(first["systemInstruction"])


@pytest.mark.parametrize(
    ("bad", "tools", "reason"),
    [
        (text("ZEBRA"), [], "not JSON"),
        (text('{"count": 1, "state": "ZEBRA"}'), [], "state: Input should be 'new' or 'used'"),
        (text('{"count": 1, "note": "ZEBRA"}'), [], "note: Input is not valid"),
        (calling("set_model_response", count="ZEBRA"), [os.getcwd], "count: Input should be"),
        (text("ZEBRA"), [os.getcwd], "not by calling set_model_response"),
    ],
)
async def test_asking_again_is_bounded_and_quotes_no_reply(live, replies, bad, tools, reason):
    replies.append(bad)
    with Cost() as cost, pytest.raises(NoReply, match=reason) as caught:
        await chat(output_schema=Stock, tools=tools).say("Hello")
    assert cost.by_model == {"stand-in": Usage(REPLIES, 40 * REPLIES, 2 * REPLIES)}
    assert "ZEBRA" not in "".join(traceback.format_exception(caught.value)) + str(live.requests)


@pytest.mark.parametrize(
    ("bad", "options"),
    [
        (calling("no_such_tool"), {"tools": [os.getcwd]}),
        (calling("basename"), {"tools": [os.path.basename]}),
        (calling("finish_task", count="many"), {"mode": "task", "output_schema": Stock}),
    ],
)
async def test_adks_own_corrections_are_bounded_too(live, replies, bad, options):
    replies.append(bad)
    with pytest.raises(NoReply, match="calls a tool wrongly"):
        await chat(**options).say("Hello")
    assert len(live.requests) == REPLIES


async def test_a_tools_own_errors_are_not_counted_against_the_model(replies):
    def look_up():
        """Find the order."""
        return {"error": "No such order."}

    replies += [*[calling("look_up")] * (REPLIES + 1), text("I found none.")]
    assert (await chat(tools=[look_up]).say("Hello")).said == ["I found none."]


async def test_json_in_a_code_fence_is_no_flaw(live, replies):
    replies.append(text('```json\n{"count": 3}\n```'))
    assert (await chat(output_schema=Stock).say("Hello")).output["count"] == 3
    assert len(live.requests) == 1


@pytest.mark.parametrize("config", [None, STREAMING], ids=["whole", "streamed"])
@pytest.mark.parametrize("reason", ["OTHER", "SAFETY", "BLOCKED_REASON_UNSPECIFIED"])
async def test_a_blocked_prompt_is_blocked_whatever_the_reason(live, replies, reason, config):
    replies.append(Raw(200, {"promptFeedback": {"blockReason": reason}}))
    with pytest.raises(Blocked, match=reason):
        await chat().say("Hello", run_config=config)
    assert len(live.requests) == 1


async def test_a_scripted_test_is_told_why_there_was_another_call():
    with pytest.raises(AssertionError) as caught, ScriptedModel(replies={"clerk": ["Three."]}):
        await chat(output_schema=Stock).say("Hello")
    assert "asking again, because the reply is not JSON" in caught.value.__notes__[0]


async def test_cost_counts_each_task_apart_and_no_reply_twice(live):
    async def cost_of(*models):
        with Cost() as cost:
            for model in models:
                for event in (await chat(model).say("Hello", run_config=STREAMING)).events:
                    cost.add(event)
        await chat().say("This is no longer counted.")
        return cost.calls, cost.input_tokens, cost.output_tokens

    with Cost() as everything:
        costs = await asyncio.gather(cost_of(MODEL), cost_of(MODEL, "gemini-plain"))
    assert (costs, everything.calls) == ([(1, 40, 2), (2, 80, 4)], 4)


def test_data_that_does_not_fit_a_node_is_not_blamed_on_the_model():
    with pytest.raises(ValueError) as caught:
        Stock.model_validate({})
    assert explain(caught.value)[0] == "A node got data that does not fit its type."
