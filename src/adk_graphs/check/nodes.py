"""Reading each kind of node: functions, agents with their tools and callbacks, and the rest."""

import inspect
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from google.adk import Context, Workflow
from google.adk.agents import BaseAgent, LlmAgent
from google.adk.workflow import BaseNode, FunctionNode, JoinNode

from adk_graphs.check import private
from adk_graphs.check import values as v
from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.facts import Pauses, Reads, Runs, Writes
from adk_graphs.check.fitting import converted
from adk_graphs.check.reading import Outcome, Reading, definition_of, read, unknown
from adk_graphs.check.reading.adk import reply_of
from adk_graphs.check.reading.calls import is_readable
from adk_graphs.check.reading.expressions import hints_of
from adk_graphs.check.reading.frame import names_in
from adk_graphs.check.values import DATA, Special, Value
from adk_graphs.graphs import nodes_of
from adk_graphs.source import Place, Sources


@contextmanager
def passing_over(what: str) -> Iterator[None]:
    """Anybody's code can trip the checker. That must cost only the findings in that code."""
    try:
        yield
    except Exception:
        logging.getLogger(__name__).info("Passed over %s", what, exc_info=True)


def handed_on(node: BaseNode, output: Value) -> Value:
    """A node's output, as the next node gets it."""
    if v.is_model(node.output_schema) and not isinstance(node, LlmAgent):
        output = tuple(map(v.dumped, converted(output, node.output_schema)))
    return v.handed_on(output) or DATA


class Reader:
    def __init__(self, sources: Sources, replies: dict[str, Value]) -> None:
        self.reading = Reading(sources, replies, self._result_of)
        self._open: list[int] = []  # the nodes being read, since a node may run itself
        self._results: dict[v.Object, Value] = {}

    def behaviour(self, node: BaseNode, incoming: Value, near: Place) -> Behaviour:
        with passing_over(node.name):
            return self._behaviour(node, incoming, near)
        return Behaviour(node, near, unknown(near), [Writes(near)])

    def _behaviour(self, node: BaseNode, incoming: Value, near: Place) -> Behaviour:
        if worker := private.worker_in(node):
            lists = tuple(a for a in incoming if v.kind_of(a) is list)
            inner = self.behaviour(worker, v.elements(lists) if lists == incoming else DATA, near)
            results = v.union(outcome.output for outcome in inner.outcomes if outcome.certainty)
            output = (v.Items((handed_on(worker, results),), exact=False),)
            return Behaviour(node, inner.at, [Outcome(inner.at, output)], inner=inner)
        if isinstance(node, FunctionNode):
            found = self._function(node, incoming, near)
        else:
            found = self._other(node, incoming, self.reading.sources.named(node.name, near))
        runs = found.noted(Runs)
        for run in {(run.at, run.child): run for run in runs}.values():
            given = v.union(r.given for r in runs if (r.at, r.child) == (run.at, run.child))
            if child := self._child(run.child.it if run.child else None, given, found.at):
                found.children.append(replace(child, started_by=replace(run, given=given)))
            else:
                found.facts.append(Writes(run.at))
        if node.wait_for_output and isinstance(node, FunctionNode):  # it may start no other node
            found.outcomes = unknown(found.at)
        return found

    def _child(self, child: Any, given: Value, near: Place) -> Behaviour | None:
        name = getattr(child, "__name__", "").strip("<>")
        node = FunctionNode(func=child, name=name) if is_readable(child) else child
        if id(child) in self._open or not isinstance(node, BaseNode):
            return None
        self._open.append(id(child))
        found = self.behaviour(node, v.handed_on(given), near)
        self._open.pop()
        return found

    def _result_of(self, child: object) -> Value:
        if (key := v.Object(child)) not in self._results:
            self._results[key] = DATA
            found = self._child(child, DATA, Place("", 0))
            if found and not getattr(child, "parallel_worker", False):
                outputs = v.union(one.output for one in found.outcomes if one.certainty)
                self._results[key] = handed_on(found.node, outputs)
        return self._results[key]

    def _function(self, node: FunctionNode, incoming: Value, at: Place) -> Behaviour:
        function = private.function_in(node)
        file, definition = definition_of(function, self.reading)
        at = Place(file, definition.lineno) if definition else at
        arguments = [*definition.args.args, *definition.args.kwonlyargs] if definition else []
        places = {argument.arg: Place(file, argument.lineno) for argument in arguments}
        found = Behaviour(node, at, unknown(at))
        found.uses_input = bool(definition and "node_input" in names_in(definition))
        hints, signature = _hints(function), inspect.signature(function).parameters
        contexts = [name for name in signature if Context in v.alternatives(hints.get(name))]
        given: dict[str, Value] = {}
        for name, parameter in signature.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if name == [*contexts, "ctx"][0]:
                given[name] = (Special.CONTEXT,)
            elif node.parameter_binding != "state":
                given[name] = v.of_type(hints.get(name, Any))
            elif name == "node_input":
                found.takes = hints.get(name)
                given[name] = found.node_input = converted(incoming, found.takes)
            else:
                given[name] = converted(self.reading.state.get(name, DATA), hints.get(name))
                required, place = parameter.default is parameter.empty, places.get(name, at)
                found.facts.append(Reads(place, name, required, "parameter", hints.get(name)))
        reading = replace(self.reading, received=(found.node_input,))
        found.outcomes, facts = read(function, given, reading, at, node.rerun_on_resume)
        pauses = [fact for fact in facts if isinstance(fact, Pauses)]
        if len({pause.at for pause in pauses}) == 1:  # now the type of its answer is known
            reading = replace(reading, answer=pauses[0].answer)
            found.outcomes, facts = read(function, given, reading, at, node.rerun_on_resume)
        found.facts += facts
        return found

    def _other(self, node: BaseNode, incoming: Value, at: Place) -> Behaviour:
        found = Behaviour(node, at, unknown(at), takes=node.input_schema)
        if private.runs_own_code(node):
            found.facts += [Writes(at), Reads(at)]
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
        at = self.reading.sources.named(agent.name, found.at, "instruction")
        for key, optional in private.placeholders(agent.instruction):
            found.facts.append(Reads(at, key, not optional, "instruction"))
        routes = self._callbacks(agent, found) + (unknown(found.at) if agent.sub_agents else [])
        skippable = not routes  # a callback always runs, but the model may call no tool
        routes += [route for tool in agent.tools for route in self._tool(tool, found)]
        edited = agent.after_model_callback or agent.after_agent_callback
        reply = DATA if edited and not agent.output_schema else reply_of(agent)
        plain = Outcome(found.at, reply, said=frozenset([found.at]))
        return [plain._replace(falls_off=skippable)] + [
            plain._replace(route=one.route, routed_at=one.routed_at, certainty=one.certainty)
            for one in routes
        ]

    def _callbacks(self, agent: BaseAgent, found: Behaviour) -> list[Outcome]:
        given = [value for name, value in agent if name.endswith("_callback") and value]
        hooks = [hook for one in given for hook in (one if isinstance(one, list) else [one])]
        return [route for hook in hooks for route in self.hook(hook, found)]

    def _tool(self, tool: Any, found: Behaviour) -> list[Outcome]:
        if private.needs_confirmation(tool) or getattr(tool, "is_long_running", False) is True:
            found.facts.append(Pauses(found.at, DATA, DATA))
        inner = getattr(tool, "agent", None) or getattr(tool, "node", None) or tool
        if isinstance(inner, BaseNode):
            found.children.append(self.behaviour(inner, DATA, found.at))
            return []
        function = getattr(tool, "func", tool)
        if callable(function):
            return self.hook(function, found)
        if type(tool).__module__.startswith("google."):
            return []
        found.facts.append(Writes(found.at))
        return unknown(found.at)

    def hook(self, function: Any, found: Behaviour) -> list[Outcome]:
        """Add what a tool or a callback does, and give the ways in which it sets a route."""
        hints = _hints(function)
        given: dict[str, Value] = {
            name: (Special.SESSION if name.startswith("invocation") else Special.CONTEXT,)
            for name in inspect.signature(function).parameters
            if name.endswith(("context", "ctx")) or Context in v.alternatives(hints.get(name))
        }
        if not given or (getattr(function, "__module__", None) or "").startswith("google."):
            return []
        outcomes, facts = read(function, given, self.reading, found.at)
        found.facts += [replace(f, required=False) if isinstance(f, Reads) else f for f in facts]
        return [outcome for outcome in outcomes if outcome.route is not Special.UNSET]


def _hints(function: Any) -> dict[str, Any]:
    plain = getattr(function, "func", function)  # of a partial
    return hints_of(plain if inspect.isroutine(plain) else type(plain).__call__)
