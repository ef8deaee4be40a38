"""Pauses in a chat: typed answers, reminders, withdrawal, and questions in the meantime."""

import random
from enum import StrEnum

import pytest
from google.adk import Agent, Context, Event, Workflow
from google.adk.agents.run_config import RunConfig
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.models.llm_response import LlmResponse
from google.adk.sessions import InMemorySessionService
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import START, node
from google.genai import types
from pydantic import BaseModel

from harness import Chat
from tutorial_kit import MODEL, GuardPauses, ScriptedModel, converse, withdrawn
from tutorial_kit.pauses import WITHDRAWN, answer_message, withdrawal

QUESTION = "Pay $5 to the zebra?"
ENDED = "Your request is withdrawn. Send a new one whenever you like."


class Decision(BaseModel, extra="forbid"):
    approved: bool
    note: str | None = None


class Signed(BaseModel):
    approved: bool
    by: str


class Details(BaseModel):
    words: str


class Colour(StrEnum):
    red = "red"


class Choice(BaseModel):
    colour: Colour


def asking(schema=Decision, meanwhile=None, question=QUESTION, **terms):
    def ask():
        return RequestInput(message=question, response_schema=schema, payload=terms or None)

    def act(ctx: Context, node_input):
        return Event(message=f"{'withdrawn' if withdrawn(ctx) else 'got'} {node_input}")

    graph = Workflow(name="asking", edges=[(START, ask, act)])
    return App(name="asking", root_agent=graph, plugins=[GuardPauses(meanwhile)])


@pytest.mark.parametrize(
    ("schema", "typed", "got"),
    [
        (Decision, "yes", "{'approved': True"),
        (Decision, " No. ", "{'approved': False"),
        (bool, "YES!", "True"),
        (Details, "no, the red one", "{'words': 'no, the red one'}"),
        (Details, "cancel my order", "{'words': 'cancel my order'}"),
        (str, "Tuesday", "Tuesday"),
        (None, "Tuesday", "Tuesday"),
        (int, "3", "3"),
        (Choice, "red", "{'colour': 'red'}"),
    ],
)
def test_typed_words_answer_the_users_own_pause(schema, typed, got):
    chat = converse(asking(schema, answered_by="user"), "Go", typed)
    assert (chat.waiting, len(chat.said)) == ([], 1)
    assert chat.said[0].startswith(f"got {got}")


@pytest.mark.parametrize(
    ("schema", "typed", "how"),
    [
        (Decision, "yes, but only if it is free", 'Type "yes" or "no"'),
        (Decision, "yes?", 'Type "yes" or "no"'),
        (Decision, "Do not cancel", 'Type "yes" or "no"'),
        (Signed, "yes", "answer in its form"),
        (Details, " ", "Type your answer"),
        (Details, "x" * 20_001, "the limit is 20,000"),
        (int, "three", "Type a whole number"),
        (Choice, "green", "'green' is not one of ['red']"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_words_are_told_how_to_answer(schema, typed, how):
    chat = converse(asking(schema, answered_by="user"), "Go", typed)
    [reply] = chat.said
    assert chat.waiting == [QUESTION]
    assert all(words in reply for words in (QUESTION, how, 'type "withdraw"'))


@pytest.mark.parametrize("schema", [Decision, str])
@pytest.mark.parametrize(
    ("terms", "who"), [({"answered_by": "manager"}, "from the manager"), ({}, "in the form")]
)
def test_typed_words_never_answer_or_reveal_anybody_elses_pause(schema, terms, who):
    chat = converse(asking(schema, **terms), "Go", "yes", "no", "How do I start over?")
    assert (chat.waiting, len(chat.said)) == ([QUESTION], 3)
    for reply in chat.said:
        assert all(words in reply for words in (who, "reload the page", 'type "withdraw"'))
        assert "zebra" not in reply


async def test_a_yes_with_an_attachment_is_no_answer():
    chat = Chat(asking(answered_by="user"))
    await chat.say("Go")
    file = types.Part.from_bytes(data=b"but not today", mime_type="text/plain")
    [reply] = (await chat.send(types.UserContent(["yes", file]))).said
    assert ("attachment cannot be read" in reply, QUESTION in reply) == (True, True)


@pytest.mark.parametrize("word", ["cancel", "Withdraw."])
@pytest.mark.parametrize("terms", [{"answered_by": "user"}, {"answered_by": "manager"}, {}])
async def test_any_pause_can_be_withdrawn_for_good(terms, word):
    chat = Chat(asking(**terms), sessions=SqliteSessionService("s.db"))
    first = await chat.say("Go")
    assert (await chat.say(word)).said == [ENDED]
    assert "request was withdrawn" in (await chat.answer(first, approved=True)).said[0]
    again = await chat.send(None, invocation_id=first.pause.invocation_id)  # as after a crash
    assert again.said == [ENDED]
    second = await chat.say("Go")
    assert (await chat.answer(second, approved=True)).said[0].startswith("got")


@pytest.mark.parametrize(("schema", "answer"), [(Decision, {"approved": False}), (str, "none")])
async def test_a_graph_that_tidies_up_tells_a_withdrawal_from_a_no(schema, answer):
    declared = answer if isinstance(answer, dict) else {"result": answer}
    chat = Chat(asking(schema, answered_by="manager", if_withdrawn=declared))
    await chat.say("Go")
    assert (await chat.say("cancel")).said[0].startswith("withdrawn")
    asked = await chat.say("Go")
    assert (await chat.answer(asked, **declared)).said[0].startswith("got")
    asked = await chat.say("Go")  # as a service cancels
    cancelled = await chat.send(answer_message(asked.pause, withdrawal(asked.pause)))
    assert cancelled.said[0].startswith("withdrawn")


async def test_a_yes_cannot_pass_for_a_withdrawal():
    chat = Chat(asking(answered_by="manager", if_withdrawn={"approved": False}))
    forged = await chat.answer(await chat.say("Go"), approved=True, **{WITHDRAWN: True})
    assert "was not used" in forged.said[0]


@pytest.mark.parametrize(
    ("typed", "said"), [("Yes", "got {'approved': True"), ("cancel", ENDED), ("eh", "That answer")]
)
def test_words_at_the_prompt_of_adk_run(typed, said):
    [reply] = converse(asking(answered_by="manager"), "Go", {"result": typed}).said
    assert reply.startswith(said)


def test_a_form_whose_answer_is_the_word_cancel_withdraws_nothing():
    chat = converse(asking(str, answered_by="manager"), "Go", {"result": "cancel"})
    assert chat.said == ["got cancel"]


def two_branches(first, second):
    def branch(name, terms):
        def ask():
            return RequestInput(message=f"{name}?", response_schema=Decision, payload=terms)

        def act(ctx: Context, node_input: Decision):
            return Event(message=f"{name} {'withdrawn' if withdrawn(ctx) else node_input.approved}")

        return START, node(ask, name=f"ask_{name}"), node(act, name=f"act_{name}")

    graph = Workflow(name="both", edges=[branch("a", first), branch("b", second)])
    return App(name="both", root_agent=graph, plugins=[GuardPauses()])


def test_a_typed_yes_answers_the_users_branch_and_not_the_managers():
    app = two_branches({"answered_by": "manager"}, {"answered_by": "user"})
    chat = converse(app, "Go", "yes", "yes")
    assert (chat.said[0], chat.waiting) == ("b True", ["a?"])


def test_of_two_open_questions_neither_acts_on_one_typed_word():
    app = two_branches({"answered_by": "user"}, {"answered_by": "user"})
    [reply] = converse(app, "Go", "yes").said
    assert "noted for this: a?" in reply
    assert "waiting for an answer to this: b?" in reply
    assert sorted(converse(app, "Go", "yes", "no").said[1:]) == ["a True", "b False"]
    assert converse(app, "Go", "yes", "cancel").said[1:] == [ENDED]


def test_a_withdrawal_closes_every_branch_and_resumes_only_those_that_tidy_up():
    app = two_branches({"if_withdrawn": {"approved": False}}, {"answered_by": "manager"})
    chat = converse(app, "Go", "cancel")
    assert (chat.said, chat.waiting) == (["a withdrawn"], [])


async def test_pauses_inside_one_turns_tools_resume_together():
    def ask(node_input: Details):
        return RequestInput(message=node_input.words, response_schema=Decision)

    tool = Workflow(name="pay", description="Pay.", input_schema=Details, edges=[(START, ask)])
    graph = Workflow(name="g", edges=[(START, Agent(name="payer", model=MODEL, tools=[tool]))])
    chat = Chat(App(name="g", root_agent=graph, plugins=[GuardPauses()]))
    calls = [ScriptedModel.call("pay", words=words) for words in ("Ann", "Ben")]
    both = LlmResponse(content=types.ModelContent(calls))
    with ScriptedModel(replies={"payer": [both, "Done."]}) as model:
        asked = await chat.say("Go")
        assert "noted" in (await chat.answer(asked, approved=True)).said[0]
        assert "first answer stands" in (await chat.answer(asked, approved=False)).said[0]
        asked.pause = type(asked)(asked.events[::-1]).pause
        assert (await chat.answer(asked, approved=False)).said == ["Done."]
    results = [p.function_response.response for p in model.requests[-1].contents[-1].parts]
    assert [result["approved"] for result in results] == [True, False]


async def test_a_pause_older_than_the_loaded_events_is_still_guarded():
    recent = RunConfig(get_session_config=GetSessionConfig(num_recent_events=3))
    chat = Chat(asking(answered_by="user"), sessions=SqliteSessionService("s.db"))
    await chat.say("Go", run_config=recent)
    for _ in range(6):
        assert (await chat.say("Go", run_config=recent)).pause is None
    assert (await chat.say("yes", run_config=recent)).said[0].startswith("got")


def test_the_graph_for_the_meantime_can_talk_and_do_nothing_else():
    seen = []

    def meddle(ctx: Context, node_input: str):
        seen.append(ctx.session.model_dump_json())
        yield Event(message=f"About {node_input}", state={"paid": True, "user:paid": True})
        yield RequestInput(message="Pay again?", payload={"answered_by": "user"})

    meanwhile = Workflow(name="meanwhile", edges=[(START, meddle)])
    app = asking(meanwhile=meanwhile, answered_by="manager")
    chat = converse(app, "Go", "the logs", "yes", "the time")
    assert [reply.split("\n")[0][:13] for reply in chat.said] == [
        "About the log",
        "Still waiting",
        "About the tim",
    ]
    assert chat.waiting == [QUESTION]
    assert not any(event.actions.state_delta for event in chat.events)
    assert ("About the logs" in seen[1], "zebra" in seen[1]) == (True, False)


def with_a_guide():
    meanwhile = Workflow(name="meanwhile", edges=[(START, Agent(name="guide", model=MODEL))])
    return asking(meanwhile=meanwhile, answered_by="user")


def test_a_failure_in_the_meantime_is_logged_and_leaves_the_pause_answerable(caplog):
    with ScriptedModel(replies={"guide": [ConnectionError("down")]}):
        sorry, done = converse(with_a_guide(), "Go", "Why?", "yes").said
    assert sorry.startswith("I cannot answer that just now.\n\nStill waiting")
    assert ("down" in sorry, done.startswith("got")) == (False, True)
    assert "The graph meanwhile failed. ConnectionError: down" in caplog.text


@pytest.mark.parametrize(("text", "why"), [(" ", "is empty"), ("x" * 200_000, "limit")], ids=len)
def test_empty_or_overlong_text_reaches_no_model_and_is_not_kept(model, text, why):
    chat = converse(with_a_guide(), "Go", text, {"approved": True, "note": "x" * 20_001})
    assert (why in chat.said[0], "limit" in chat.said[1]) == (True, True)
    assert (chat.waiting, model.requests, "xxx" in str(chat.events)) == ([QUESTION], [], False)


@pytest.mark.parametrize(("word", "other"), [("cancel", "withdraw"), ("withdraw", "cancel")])
def test_a_word_that_the_users_question_holds_is_ambiguous(word, other):
    question = f"{word.title()} it?"
    app = asking(question=question, answered_by="user")
    for sent in word, {"result": word}:
        again, ended = converse(app, "Go", sent, other).said
        assert all(words in again for words in ("could mean", question, f'type "{other}"'))
        assert ended == ENDED
    unseen = asking(question=question, answered_by="manager")
    assert converse(unseen, "Go", word).said == [ENDED]


@pytest.mark.parametrize(
    ("schema", "last", "said"),
    [(Decision, "yes", "got {"), (int, "3", "got 3"), (Decision, "cancel", ENDED)],
)
async def test_talk_during_a_pause_loads_only_the_recent_events(schema, last, said):
    limits = []

    class Watched(InMemorySessionService):
        async def get_session(self, *, config=None, **ids):
            limits.append(config and config.num_recent_events)
            return await super().get_session(config=config, **ids)

    recent = RunConfig(get_session_config=GetSessionConfig(num_recent_events=4))
    chat = Chat(asking(schema, answered_by="user"), sessions=Watched())
    await chat.say("Go", run_config=recent)
    for _ in range(12):
        assert QUESTION in (await chat.say("Why?", run_config=recent)).said[0]
    assert max(filter(None, limits)) == 4
    assert (await chat.say(last, run_config=recent)).said[0].startswith(said)
    assert (await chat.say("Go", run_config=recent)).pause


@pytest.mark.parametrize("seed", range(10))
async def test_whatever_is_sent_each_request_is_acted_on_once_at_most(seed):
    chance, chat = random.Random(seed), Chat(asking(answered_by="user"))
    asked, waiting = [await chat.say("Go")], True
    for _ in range(15):
        sent = chance.choice(["yes", "no", "cancel", "Go", {"approved": True}, {"approved": 7}])
        if isinstance(sent, str):
            run, answers = await chat.say(sent), sent in ("yes", "no")
        else:
            form = chance.choice(asked)
            run = await chat.answer(form, **sent)
            answers = form is asked[-1] and sent["approved"] is True
        assert any(said.startswith("got") for said in run.said) == (waiting and answers)
        assert bool(run.pause) == (not waiting and isinstance(sent, str))
        asked += [run] if run.pause else []
        waiting = bool(run.pause) or (waiting and not answers and sent != "cancel")
