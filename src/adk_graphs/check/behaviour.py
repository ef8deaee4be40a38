"""What each kind of node takes, emits and writes."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, get_origin

from google.adk import Context, Workflow
from google.adk.agents import BaseAgent, LlmAgent
from google.adk.workflow import BaseNode, FunctionNode, JoinNode
from google.genai import types

from adk_graphs.check import private
from adk_graphs.check import values as v
from adk_graphs.check.reading import Certainty, Note, Outcome, Reading, place_of, read
from adk_graphs.check.reading.calls import is_readable, reply_of
from adk_graphs.check.reading.expressions import hints_of
from adk_graphs.check.source import Place
from adk_graphs.check.values import DATA, Atom, Special, Value
from adk_graphs.graphs import nodes_of

MESSAGE: Value = (v.Typed(types.Content, free=True),)
_CONTEXT: Value = (Special.CONTEXT,)
_STATE_KEY = re.compile(r"((app|user|temp):)?[^\W\d]\w*")
_RUN_METHODS = ("run_node_impl", "_run_async_impl", "_run_impl")


@dataclass
class Behaviour:
    node: BaseNode
    at: Place
    outcomes: list[Outcome]
    notes: list[Note] = field(default_factory=list)
    takes: Any = None  # the type that ADK checks its input against
    parameters: dict[str, Place] = field(default_factory=dict)  # that must come from state
    defaulted: set[str] = field(default_factory=set)  # parameters that may come from state
    node_input: Value = ()  # if it has a parameter of that name
    inner: "Behaviour | None" = None  # of a parallel worker
    children: "list[Behaviour]" = field(default_factory=list)  # that it runs itself

    def noted(self, kind: str) -> list[Note]:
        return [note for note in self.notes if note.kind == kind]

    def family(self) -> "Iterator[Behaviour]":
        yield self
        for member in [*self.children, *filter(None, [self.inner])]:
            yield from member.family()

    @property
    def writes(self) -> set[str | None]:
        """State keys. None stands for keys that are not known."""
        keys = {note.subject for member in self.family() for note in member.noted("writes")}
        return keys | {getattr(m.node, "output_key", None) or "" for m in self.family()} - {""}

    @property
    def placeholders(self) -> list[str]:
        """The state keys that an agent's instruction cannot do without."""
        found = private.placeholders(getattr(self.node, "instruction", None))
        return list(dict.fromkeys(filter(_STATE_KEY.fullmatch, found)))

    @property
    def waits(self) -> bool:
        """It may stop for a person."""
        return any(
            member.noted("pauses")
            or getattr(member.node, "mode", None) in ("task", "chat")
            or getattr(member.node, "require_confirmation", False)
            for member in self.family()
        )


def unknown(at: Place) -> list[Outcome]:
    return [Outcome(at, v.OPAQUE, Special.OPAQUE, certainty=Certainty.DOUBTFUL)]


class Reader:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._open: list[int] = []  # the nodes being read, since a node may run itself

    def behaviour(self, node: BaseNode, incoming: Value, near: Place) -> Behaviour:
        if worker := private.worker_in(node):
            lists = tuple(a for a in incoming if v.kind_of(a) is list)
            inner = self.behaviour(worker, v.elements(lists) if lists == incoming else DATA, near)
            results = v.union(outcome.output for outcome in inner.outcomes if outcome.certainty)
            output = (v.Items((v.handed_on(results),), exact=False),)
            return Behaviour(node, inner.at, [Outcome(inner.at, output)], inner=inner)
        self._open.append(id(node))
        try:
            if isinstance(node, FunctionNode):
                found = self._function(node, incoming, near)
            else:
                found = self._other(node, incoming, self.reading.sources.named(node.name, near))
            found.children += [c for n in found.noted("runs") for c in self._child(n, found)]
        finally:
            self._open.pop()
        if node.wait_for_output:
            found.outcomes = _without_waiting(found.outcomes) or unknown(found.at)
        return found

    def _function(self, node: FunctionNode, incoming: Value, near: Place) -> Behaviour:
        function = private.function_in(node)
        at = place_of(function, self.reading) or self.reading.sources.named(node.name, near)
        found = Behaviour(node, at, unknown(at), [Note("writes", None, at)])
        hints, signature = _hints(function), inspect.signature(function).parameters
        contexts = [name for name in signature if Context in v.alternatives(hints.get(name))]
        context, given = [*contexts, "ctx"][0], {}
        for name, parameter in signature.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if name == context:
                given[name] = _CONTEXT
            elif node.parameter_binding != "state":
                given[name] = v.of_type(hints.get(name, Any))
            elif name == "node_input":
                found.takes = hints.get(name)
                given[name] = found.node_input = converted(incoming, found.takes)
            else:
                given[name] = converted(self.reading.state.get(name, DATA), hints.get(name))
                if parameter.default is parameter.empty:
                    found.parameters[name] = self.reading.sources[at.file].parameter(name, at)
                else:
                    found.defaulted.add(name)
        reading = replace(self.reading, node_input=found.node_input)
        result = read(function, given, reading, node.rerun_on_resume)
        pauses = [note.subject for note in result[1] if note.kind == "pauses"] if result else []
        if len({pause.at for pause in pauses}) == 1:  # now the type of its answer is known
            reading = replace(reading, answer=pauses[0].answer)
            result = read(function, given, reading, node.rerun_on_resume)
        if result:
            found.outcomes, found.notes = result
            found.outcomes = [_as_annotated(one, hints.get("return")) for one in found.outcomes]
        for name in found.parameters.keys() & self.reading.state.keys() & hints.keys():
            subject = name, hints[name], self.reading.state[name]
            found.notes.append(Note("takes reply", subject, found.parameters[name]))
        if any(name not in ("node_input", context) for name in given):
            found.notes.append(Note("consults", "", at))
        return found

    def _other(self, node: BaseNode, incoming: Value, at: Place) -> Behaviour:
        found = Behaviour(node, at, unknown(at), takes=node.input_schema)
        own = [getattr(node, name, None) for name in _RUN_METHODS]
        own = [method for method in own if is_readable(getattr(method, "__func__", None))]
        if own:
            given = {"ctx": _CONTEXT, "node_input": DATA}
            result = read(own[0], given, self.reading, node.rerun_on_resume)
            found.notes = result[1] if result else [Note("writes", None, at)]
            if result and not (
                isinstance(node, BaseAgent) or hasattr(node, "max_parallel_workers")
            ):
                found.outcomes = result[0]
        elif isinstance(node, JoinNode):
            found.takes = None
            found.outcomes = [Outcome(at, DATA if node.input_schema else incoming)]
        elif isinstance(node, Workflow):  # its own graph is checked as a Flow
            found.children = [self.behaviour(child, DATA, at) for child in nodes_of(node)[1:]]
        elif isinstance(node, LlmAgent):
            found.outcomes = self._agent_outcomes(node, found)
        elif tool := getattr(node, "tool", None):
            self._tool(tool, found)
        if isinstance(node, BaseAgent):
            found.children += [self.behaviour(child, DATA, at) for child in node.sub_agents]
            if not isinstance(node, LlmAgent):
                self._callbacks(node, found)
        return found

    def _agent_outcomes(self, agent: LlmAgent, found: Behaviour) -> list[Outcome]:
        routes = self._callbacks(agent, found)
        routes += [route for tool in agent.tools for route in self._tool(tool, found)]
        routes += unknown(found.at) if agent.sub_agents else []
        edited = agent.after_model_callback or agent.after_agent_callback
        reply = DATA if edited and not agent.output_schema else reply_of(agent)
        plain = Outcome(found.at, reply, said=frozenset([found.at]))
        return [plain] + [
            plain._replace(route=one.route, routed_at=one.routed_at, certainty=one.certainty)
            for one in routes
        ]

    def _callbacks(self, agent: BaseAgent, found: Behaviour) -> list[Outcome]:
        given = [value for name, value in agent if name.endswith("_callback") and value]
        hooks = [hook for one in given for hook in (one if isinstance(one, list) else [one])]
        return [route for hook in hooks for route in self.hook(hook, found)]

    def _tool(self, tool: Any, found: Behaviour) -> list[Outcome]:
        inner = getattr(tool, "agent", None) or getattr(tool, "node", None) or tool
        if isinstance(inner, BaseNode):
            found.children.append(self.behaviour(inner, DATA, found.at))
            return []
        function = getattr(tool, "func", tool)
        if callable(function):
            return self.hook(function, found)
        if type(tool).__module__.startswith("google."):
            return []
        found.notes.append(Note("writes", None, found.at))
        return unknown(found.at)

    def hook(self, function: Any, found: Behaviour) -> list[Outcome]:
        """Add what a tool or a callback writes, and give the ways in which it sets a route."""
        hints = _hints(function)
        given = {
            name: _CONTEXT
            for name in inspect.signature(function).parameters
            if name.endswith(("context", "ctx")) or Context in v.alternatives(hints.get(name))
        }
        if not given or (getattr(function, "__module__", None) or "").startswith("google."):
            return []
        result = read(function, given, self.reading)
        outcomes, notes = result or (unknown(found.at), [Note("writes", None, found.at)])
        found.notes += [note for note in notes if note.kind in ("writes", "runs", "pauses")]
        return [outcome for outcome in outcomes if outcome.route is not Special.UNSET]

    def _child(self, run: Note, parent: Behaviour) -> Iterator[Behaviour]:
        child = run.subject.it if run.subject else None
        if id(private.worker_in(child) if isinstance(child, BaseNode) else None) in self._open:
            return
        if isinstance(child, BaseNode):
            if id(child) not in self._open:
                yield self.behaviour(child, DATA, parent.at)
        elif child and is_readable(child) and id(child) not in self._open:
            self._open.append(id(child))
            yield self.behaviour(FunctionNode(func=child, name="child"), DATA, parent.at)
            self._open.pop()
        else:
            parent.notes.append(Note("writes", None, run.at))


def _hints(function: Any) -> dict[str, Any]:
    plain = getattr(function, "func", function)  # of a partial
    return hints_of(plain if inspect.isroutine(plain) else type(plain).__call__)


def _without_waiting(outcomes: list[Outcome]) -> list[Outcome]:
    """With `wait_for_output`, a node that has neither output nor route starts no other."""
    finished = []
    for outcome in outcomes:
        output = tuple(atom for atom in outcome.output if not v.is_none(atom))
        if outcome.route is not Special.UNSET:
            finished.append(outcome)
        elif output:
            finished.append(outcome._replace(output=output))
    return finished


def _as_annotated(outcome: Outcome, hint: Any) -> Outcome:
    """Where the code does not show what it returns, `-> dict` or `-> str` does."""
    vague = outcome.output in (DATA, v.FREE_DATA) and outcome.route is Special.UNSET
    if vague and not outcome.answered and (get_origin(hint) or hint) in (str, dict, list):
        return outcome._replace(output=v.of_type(hint, v.is_free(outcome.output)))
    return outcome


def converted(incoming: Value, hint: Any) -> Value:
    """An input, once ADK has converted it to a parameter's type."""
    if hint in (None, Any, object):
        return incoming

    def one(atom: Atom) -> Value:
        kind, from_user = v.kind_of(atom), atom in MESSAGE
        declared = v.of_type(hint, free=from_user)
        if from_user:
            return tuple(a for a in declared if not v.is_none(a))
        if kind and any(isinstance(a, v.Typed) and v.kind_of(a) is kind for a in declared):
            return (
                declared
                if kind is list and v.is_model(v.kind_of(v.elements(declared)[0]))
                else (atom,)
            )
        if isinstance(atom, v.Typed) and atom.hint in (hint, Any):
            return v.of_type(hint, atom.free)
        if isinstance(atom, v.Const) and (choices := v.constants(declared)):
            return (
                tuple(a for a, c in zip(declared, choices, strict=True) if c == atom.value) or DATA
            )
        if isinstance(atom, v.Record) and v.is_model(hint) and not v.has_validators(hint):
            kept = {k: x for k, x in atom.fields.items() if v.stays_as_it_is(hint, k, x)}
            return (v.Record(kept, open=True, model=hint),)
        return declared

    return v.union(map(one, incoming))
