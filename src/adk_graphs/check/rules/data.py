"""Values that do not fit where they go."""

from collections.abc import Iterator
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.workflow import FunctionNode

from adk_graphs.check import values as v
from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.facts import Misreads, Reads
from adk_graphs.check.fitting import MESSAGE, all_misfit, describe, name_of
from adk_graphs.check.flow import Flow, emitted
from adk_graphs.check.reading import Certainty, Outcome
from adk_graphs.check.rule import Fault, is_slip, rule


@rule
def output_mismatch(flow: Flow) -> Iterator[Fault]:
    """An output cannot fit the type that the next node declares."""
    for name, node in flow.members():
        for read in node.noted(Reads):
            if read.hint and (what := all_misfit(flow.replies.get(read.key or "", ()), read.hint)):
                message = f"The agent stores {what} under {read.key}, but this takes"
                fix = "Give the agent a matching output_schema, or change the annotation."
                yield Fault(name, read.at, f"{message} {name_of(read.hint)}, so it raises.", fix)
        if node.started_by and (refusal := _refusal(node.started_by.given, node)):
            message = f"It hands on {refusal}"
            yield Fault(name, node.started_by.at, message, "Change the value or that type.")
    for name, node in flow.nodes.items():
        for outcome, target in _handovers(flow, name):
            if refusal := _refusal(outcome.output, flow.nodes[target]):
                fix = "Change the output or that type."
                if outcome.answered:
                    fix = "Change the pause's response_schema or that type."
                elif all(map(v.is_none, outcome.output)):
                    fix = "Hand something on, with return or Event(output=...)."
                elif isinstance(node.node, LlmAgent) and not node.node.output_schema:
                    fix = "Give the agent an output_schema, or take a str."
                opening = "Its answer is" if outcome.answered else "It hands on"
                yield Fault(name, outcome.at, f"{opening} {refusal}", fix)


@rule
def input_misread(flow: Flow) -> Iterator[Fault]:
    """A node uses a key or an attribute that its input, an answer or a result cannot have."""
    for name, node in flow.members():
        for fact in node.noted(Misreads):
            use, keys, kind = fact.use, v.keys_of(fact.value) or [], v.kind_of(fact.value)
            result, fix = "raises", "Change this line, or where the value comes from."
            if use.startswith(".get("):  # a default may be meant, so only a slip is a fault
                meant = [key for key in keys if is_slip(use[4:], key)]
                if not meant or flow.sources.mentions(meant[0], fact.at):
                    continue
                result, fix = "never finds anything", f"Did you mean {meant[0]!r}?"
            elif fact.value in MESSAGE:
                fix = "After START it is the user's message. For its text, annotate it with str."
            elif use == "json.loads":
                fix = "It is parsed already: use it as it is."
            elif kind is dict and use.startswith("."):
                fix = f"Use [{use[1:]!r}], or make it a pydantic model first."
            elif v.is_model(kind) and use.startswith("['"):
                fix = f"Use .{use[2:-2]}."
            elif keys:
                fix = f"It has {', '.join(map(repr, keys))}."
            message = f"The value is {describe(fact.value)}, so {use} {result}."
            yield Fault(name, fact.at, message, fix)
            break


def _handovers(flow: Flow, name: str) -> Iterator[tuple[Outcome, str]]:
    """All that may take an edge is judged together, and so is all that one line surely sends."""
    for target in flow.after[name]:
        outcomes = [choice.outcome for choice in flow.likely(name) if target in choice.targets]
        sure = [one for one in outcomes if one.certainty is Certainty.SURE and one.one_route]
        lines = {one.at for one in sure if v.constants(tuple(emitted(one))) is not None}
        by_line = [[one for one in outcomes if one.at == at] for at in lines]
        for group in filter(None, [outcomes, *by_line]):
            yield group[0]._replace(output=v.union(one.output for one in group)), target


def _refusal(value: v.Value, taker: Behaviour) -> str | None:
    if taker.inner:  # it takes a list apart, and treats anything else as one item
        value = v.union(v.elements((a,)) if v.kind_of(a) is list else (a,) for a in value)
        taker = taker.inner
    what = taker.takes and _misfit(value, taker.takes, not isinstance(taker.node, FunctionNode))
    if not what:
        return None
    wanted = f"{taker.node.name} takes {name_of(taker.takes)}"
    return f"{what}, but {wanted}, so that node raises."


def _misfit(value: v.Value, hint: Any, allows_none: bool) -> str | None:
    unsure = all(isinstance(atom, v.Const) and atom.maybe for atom in value)
    unsure |= allows_none and any(map(v.is_none, value))
    return None if unsure else all_misfit(value, hint)
