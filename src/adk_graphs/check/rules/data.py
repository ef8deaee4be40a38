"""State that nothing writes, and values that do not fit."""

import re
from collections.abc import Iterator

from google.adk.agents import LlmAgent
from google.adk.workflow import START, FunctionNode

from adk_graphs.check import values as v
from adk_graphs.check.behaviour import MESSAGE, Behaviour
from adk_graphs.check.fitting import describe, misfit, name_of
from adk_graphs.check.flow import Flow, emitted, reach
from adk_graphs.check.reading import Certainty, Outcome
from adk_graphs.check.reading.calls import LASTING
from adk_graphs.check.rule import Fault, letters, nearest, rule
from adk_graphs.check.source import Place

_UNFILLED = re.compile(r"(\$?)\{\s*(\w+)((?:\.[^\W\d]\w*|\[[\w'\"]+\])*)\??\s*\}")


@rule
def unset_state(flow: Flow) -> Iterator[Fault]:
    """A parameter, a `{key}` or `ctx.state[key]` reads state that no earlier node writes."""
    for name, node in flow.members():
        for key, at, what, fix in _reads(flow, node):
            own = _written_by(flow.nodes[name], node)
            if key.startswith(LASTING) or any(
                one in own or _is_written_before(flow, name, one) for one in (key, None)
            ):
                continue
            others = filter(None, [*flow.writers, *flow.supplied])
            if key in flow.writers:
                fix = f"{flow.writers[key][0]} writes it, but does not come first."
            elif meant := nearest(key, sorted(others)):
                fix = f"Did you mean {meant[0]}?"
            message = f"{what} is read from state, where no earlier node puts it, so it raises."
            yield Fault(name, at, message, fix)


@rule
def unfilled_placeholder(flow: Flow) -> Iterator[Fault]:
    """An instruction has `{Model.field}` or `${key}`, which ADK does not fill in."""
    for name, node in flow.members():
        instruction = getattr(node.node, "instruction", None)
        for match in _UNFILLED.finditer(instruction if isinstance(instruction, str) else ""):
            dollar, root, field = match.group(1, 2, 3)
            # Anything else may be a sample of code, meant for the model as it stands.
            ours = root in ("node_input", "input", "state", "ctx") or root in flow.nodes
            ours |= letters(root) == letters(name_of(node.takes))
            if field and (ours or flow.may_have(root) or (root[0].isupper() and not dollar)):
                fix = "Name the field in words, as the agent is sent its input, or use a {key}."
            elif dollar and flow.may_have(root):
                fix = "ADK skips braces after a $, so put a space between them."
            else:
                continue
            at = flow.sources.named(node.node.name, node.at, "instruction")
            yield Fault(name, at, f"{match[0]} is not filled in: the model gets the braces.", fix)
            break


@rule
def output_mismatch(flow: Flow) -> Iterator[Fault]:
    """An output cannot fit the type that the next node, or the node itself, declares."""
    for name, node in flow.nodes.items():
        schema = node.node.output_schema if isinstance(node.node, FunctionNode) else None
        for outcome in node.outcomes if schema else []:
            if what := _misfit(outcome, schema, allows_none=True):
                message = f"It returns {what}, but is annotated {name_of(schema)}, so it raises."
                yield Fault(name, outcome.at, message, "Change the value or the annotation.")
        for _, (key, hint, reply), at in node.noted("takes reply"):
            if all(reasons := [misfit(atom, hint) for atom in reply]):
                message = f"The agent stores {reasons[0]} under {key}, but this takes"
                fix = "Give the agent a matching output_schema, or change the annotation."
                yield Fault(name, at, f"{message} {name_of(hint)}, so it raises.", fix)
        handovers = list(_handovers(flow, name))
        fed = {target for outcome, target in handovers if not all(map(v.is_none, outcome.output))}
        for outcome, target in handovers:
            taker = flow.nodes[target]
            if outcome.certainty and target not in fed:  # whichever way it goes, it hands on None
                outcome = outcome._replace(certainty=Certainty.SURE)
            if taker.inner:  # it takes a list apart, and treats anything else as one item
                each = [v.elements((a,)) if v.kind_of(a) is list else (a,) for a in outcome.output]
                taker, outcome = taker.inner, outcome._replace(output=v.union(each))
            allows_none = not isinstance(taker.node, FunctionNode)
            if taker.takes and (what := _misfit(outcome, taker.takes, allows_none)):
                fix = "Change the output or that type."
                if what == "None":
                    fix = "Hand something on, with return or Event(output=...)."
                elif isinstance(node.node, LlmAgent) and not node.node.output_schema:
                    fix = "Give the agent an output_schema, or take a str."
                message = f"It hands on {what}, but {target} takes {name_of(taker.takes)}"
                yield Fault(name, outcome.at, f"{message}, so that node raises.", fix)


@rule
def input_misread(flow: Flow) -> Iterator[Fault]:
    """A node uses a key or an attribute that its input cannot have."""
    for name, node in flow.members():
        for _, (use, atom), at in node.noted("misreads")[:1]:
            keys, kind = v.keys_of(atom) or [], v.kind_of(atom)
            fix = "Change this line, or what the last node hands on."
            if atom in MESSAGE:
                fix = "After START it is the user's message. For its text, annotate it with str."
            elif use == "json.loads":
                fix = "It is parsed already: use it as it is."
            elif kind is dict and use.startswith("."):
                fix = f"Use [{use[1:]!r}], or annotate node_input with a pydantic model."
            elif v.is_model(kind) and use.startswith("['"):
                fix = f"Use .{use[2:-2]}."
            elif meant := nearest(use, keys):
                fix = f"Did you mean {meant[0]!r}?"
            elif keys:
                fix = f"It has {', '.join(map(repr, keys))}."
            yield Fault(name, at, f"Its input is {describe(atom)}, so {use} raises.", fix)


@rule
def second_output(flow: Flow) -> Iterator[Fault]:
    """A node yields two outputs."""
    for name, node in flow.members():
        for note in node.noted("second output")[:1]:
            message = "A node has one output, so this second one raises."
            yield Fault(name, note.at, message, "Send progress with Event(message=...).")


def _handovers(flow: Flow, name: str) -> Iterator[tuple[Outcome, str]]:
    """A computed route may never take an edge that the node has a literal route for."""
    choices = flow.likely(name)
    literal = [
        c.outcome.paired and v.constants(tuple(emitted(c.outcome))) is not None for c in choices
    ]
    spoken_for = {t for c, sure in zip(choices, literal, strict=True) if sure for t in c.targets}
    for choice, sure in zip(choices, literal, strict=True):
        for target in sorted(choice.targets if sure else choice.targets - spoken_for):
            yield choice.outcome, target


def _misfit(outcome: Outcome, hint: object, allows_none: bool) -> str | None:
    doubts_none = allows_none or outcome.certainty is not Certainty.SURE
    reasons = [
        None
        if isinstance(atom, v.Const) and (atom.maybe or (doubts_none and atom.value is None))
        else misfit(atom, hint)
        for atom in outcome.output
    ]
    if not outcome.certainty or not (outcome.paired or all(reasons)):
        return None
    return next(filter(None, reasons), None)


def _reads(flow: Flow, node: Behaviour) -> Iterator[tuple[str, Place, str, str]]:
    """Each key that the node cannot do without: where and how it is read, and the likely fix."""
    for key, at in node.parameters.items():
        fix = "If it should be the last node's output, call it node_input."
        if key.endswith(("context", "ctx")):
            fix = "To get the context, call it ctx or annotate it with Context."
        elif node.node_input:
            fix = "Write it in an earlier node, or give it a default."
        yield key, at, f"The parameter {key}", fix
    for key in node.placeholders:
        fix = f"Write it first, or use {{{key}?}}. The agent is sent its input anyway."
        at = flow.sources.named(node.node.name, node.at, "instruction")
        yield key, at, f"The instruction's {{{key}}}", fix
    allowed_for = {note.subject for note in node.noted("consults")} | node.writes
    for _, key, at in node.noted("needs"):
        if not allowed_for & {None, key}:
            yield str(key), at, repr(key), "Write it in an earlier node, or use .get()."


def _written_by(whole: Behaviour, reader: Behaviour) -> set[str | None]:
    """By an agent's callbacks, or by the node that runs this one and the others that it runs."""
    keys = {note.subject for note in reader.noted("writes") if not reader.parameters}
    if reader is not whole and reader is not whole.inner:
        keys |= whole.writes
    schemas = [member.node.state_schema for member in (whole, reader)]
    return keys.union(*(schema.model_fields for schema in schemas if schema))


def _is_written_before(flow: Flow, name: str, key: str | None) -> bool:
    schema, writers = flow.workflow.state_schema, flow.writers.get(key, [])
    if key in flow.supplied or (schema and key in schema.model_fields):
        return True
    if any(writer != name and flow.leads_to(writer, name) for writer in writers):
        return True
    # A function on a parallel branch may well be quicker. A model is not.
    if any(
        flow.is_beside(name, w) and not isinstance(flow.nodes[w].node, LlmAgent) for w in writers
    ):
        return True
    if writers:
        without_it = reach([START.name], flow.after, avoid=name)
        earlier = without_it & reach([name], flow.before, avoid=name)
        # A graph that routes on state may have visited another branch in an earlier turn.
        if any(flow.routed[n] and _uses_state(flow.nodes[n]) for n in earlier):
            earlier = without_it
        if earlier.intersection(writers):
            return True
    return bool(flow.parent and _is_written_before(*flow.parent, key))


def _uses_state(node: Behaviour) -> bool:
    return bool(node.noted("consults") or node.noted("needs"))
