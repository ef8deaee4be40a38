import asyncio

from google.adk import Agent, Event, Workflow
from google.adk.workflow import START, JoinNode, node

from harness import STREAMING, Chat, play
from tutorial_kit import ScriptedModel
from tutorial_kit.trace import Trace


def screen(capsys, *chain, **options):
    graph = Workflow(name="w", edges=[(START, *chain)])
    trace = Trace([graph])
    for event in asyncio.run(Chat(graph).say("Go", **options)).events:
        trace.show(event)
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_only_a_long_value_that_is_passed_on_unchanged_is_left_out(capsys):
    case = {"ticket": "The box was far too large. " * 3, "note": None}
    steps = [node(lambda: case, name="s0"), node(lambda: dict(case), name="s1")]
    steps.append(node(lambda: Event(output=case | {"note": "big"}, state=case), name="s2"))
    ticket = f"ticket={case['ticket'].strip()}"
    assert screen(capsys, *steps) == [
        *(f"s0 output {ticket}", "note=null"),
        "s1 output (unchanged from s0)",
        *(f"s2 output {ticket}", "note=big", f"state {ticket}", "note=null"),
    ]


def test_a_join_shows_what_it_hands_on(capsys):
    branches = tuple(node(lambda: 1, name=name) for name in "dcba")
    assert screen(capsys, branches, JoinNode(name="join"))[-1] == "join output a=1, b=1, c=1, d=1"


def test_a_long_value_is_cut_and_a_long_ticket_is_not_repeated():
    assert "(--verbose shows the rest)" in play("01", "word " * 200).stdout
    assert "(unchanged from ticket)" in play("02", "word " * 200).stdout
    assert "unchanged" not in play("02", "--verbose", "word " * 200).stdout


def test_verbose_shows_what_the_model_was_sent(model):
    shown = play("01", "--verbose", "word " * 200).stdout
    (sent,) = model.requests
    assert f"instruction: {sent.instruction}" in shown
    assert f"user: {sent.texts[0]}" in shown
    assert "--verbose shows" not in shown


def test_the_fallback_is_named():
    assert "unknown (taken by DEFAULT_ROUTE)" in play("02", "Hmm").stdout
    assert "DEFAULT_ROUTE" not in play("02", "My invoice").stdout


def test_a_short_value_is_always_shown(capsys):
    steps = []
    for index, number in enumerate([1, 2, 1, 1]):
        steps.append(node((lambda n: lambda: {"n": n})(number), name=f"s{index}"))
    rows = ["s0 output n=1", "s1 output n=2", "s2 output n=1", "s3 output n=1"]
    assert screen(capsys, *steps) == rows


def test_workers_are_numbered(capsys):
    def items():
        return ["a", "b"]

    def shout(node_input: str):
        return node_input.upper()

    rows = screen(capsys, items, node(shout, parallel_worker=True))
    assert rows[1:] == ["shout #1 output A", "shout #2 output B", 'shout output ["A", "B"]']


def test_tools_progress_and_streamed_text_printed_once(capsys):
    def add(a: int, b: int) -> int:
        """Add."""
        return a + b

    def start():
        yield Event(message="Working", partial=True)
        yield "Add 1 and 2"

    model = ScriptedModel(replies={"helper": [ScriptedModel.call("add", a=1, b=2), "It is three."]})
    agent = Agent(name="helper", model=model, tools=[add])
    assert screen(capsys, start, agent, run_config=STREAMING) == [
        "start progress Working",
        "start output Add 1 and 2",
        "helper call add(a=1, b=2)",
        "helper result add: result=3",
        "helper model It is three.",
    ]
    assert model.requests[1].tool_results == {"add": {"result": 3}}


def test_a_comma_in_a_value_gives_each_field_its_own_line(capsys):
    step = node(lambda: {"task": "Read, then answer", "order": {"id": 7}}, name="s")
    assert screen(capsys, step) == ["s output task=Read, then answer", 'order={"id": 7}']


def test_a_model_that_was_asked_again_is_a_retry(capsys):
    reply = Event(message="Hi", model_version="m", custom_metadata={"attempts": 2}, author="a")
    Trace().show(reply)
    assert "retry    the model was asked 2 times" in capsys.readouterr().out
