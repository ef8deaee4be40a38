"""Reading calls of ADK's own: events, pauses, and the methods of the context."""

import ast
from typing import NamedTuple

from google.adk.agents import LlmAgent

from adk_graphs.check import values as v
from adk_graphs.check.facts import Builds, Pauses, Reads, Runs, Writes
from adk_graphs.check.reading.conditions import Conditions
from adk_graphs.check.reading.expressions import keys_in
from adk_graphs.check.reading.frame import Path
from adk_graphs.check.values import DATA, NONE, OPAQUE, UNSET, Emit, Record, Special, Value


class Call(NamedTuple):
    at: ast.Call
    args: list[Value]
    keywords: dict[str, Value]
    complete: bool  # no `*` or `**` hides an argument
    path: Path

    def given(self, index: int, name: str = "", default: Value = ()) -> Value:
        return self.args[index] if index < len(self.args) else self.keywords.get(name, default)

    @property
    def atoms(self) -> Value:
        direct = v.union([*self.args, *self.keywords.values()])
        return v.union([direct, *(v.elements((a,)) for a in direct if isinstance(a, v.Items))])


def reply_of(agent: LlmAgent) -> Value:
    """What an agent hands on."""
    if agent.output_schema is None:
        return DATA if agent.mode == "task" else v.FREE_TEXT
    return v.of_type(agent.output_schema, free=True, dumped=True)


class AdkCalls(Conditions):
    def event(self, call: Call, state: str) -> Value:
        """An Event or an EventActions. They have different keywords for `state`."""
        actions = call.keywords.get("actions", ())
        if not call.complete or not all(isinstance(atom, Emit) for atom in actions):
            return OPAQUE
        inner = v.union(atom.route for atom in actions if isinstance(atom, Emit))
        route = call.keywords.get("route", inner or UNSET)
        output = call.keywords.get("output", NONE)
        self.write_all(call.keywords.get(state, ()), call.at)
        said = call.keywords.get("message", ()) + call.keywords.get("content", ())
        return (Emit(self.place(call.at), route, output, not all(map(v.is_none, said))),)

    def pause(self, call: Call) -> Value:
        match call.keywords.get("response_schema", NONE):
            case [v.Object(schema)]:
                answer = v.of_type(schema, free=True, dumped=True)
            case [v.Const(None)] if call.complete:
                answer = v.FREE_DATA
            case _:
                answer = DATA
        ids = call.keywords.get("interrupt_id", call.keywords.get("interruptId", ()))
        self.note(Pauses(self.place(call.at), ids if call.complete else DATA, answer))
        return (v.Pause(self.place(call.at), answer),)

    def write_all(self, mapping: Value, at: ast.expr) -> None:
        for atom in mapping:
            keys = [] if v.is_none(atom) else v.keys_of(atom)
            self.note(*(Writes(self.place(at), key) for key in ([None] if keys is None else keys)))

    def context_method(self, of: Special, name: str, call: Call) -> Value:
        first, at = call.given(0, "key"), self.place(call.at)
        match Special.STATE if of in v.STATES else of, name:
            case Special.CONTEXT, "run_node":
                return self._run_node(call)
            case Special.CONTEXT, "get_invocation_context":
                return (Special.SESSION,)
            case Special.CONTEXT, "request_confirmation" | "request_credential":
                self.note(Pauses(at, DATA, DATA))
            case Special.STATE, "update":
                self.write_all((*first, Record(call.keywords, not call.complete)), call.at)
            case Special.STATE, "setdefault" | "__setitem__":
                self.note(*(Writes(at, key) for key in keys_in(first)))
            case Special.STATE | Special.ANSWERS, "get":
                default = call.given(1, "default", NONE)
                return v.union([self.item(of, first, call.at, call.path), v.unlikely(default)])
            case Special.STATE, _:
                self.note(Reads(at))
        return DATA

    def _run_node(self, call: Call) -> Value:
        at, results = self.place(call.at), []
        given = call.given(1, "node_input", NONE) if call.complete else DATA
        self.note(Builds(at, call.at, "coroutine"))
        for child in (atom for atom in call.given(0, "node", DATA) if not v.is_none(atom)):
            known = child if isinstance(child, v.Object) else None
            self.note(Runs(at, known, given if call.path.certainty and not self.guarded else DATA))
            results.append(self.reading.result_of(known.it) if known else DATA)
        if "use_as_output" in call.keywords:
            call.path.output = DATA
        self.reading.received += (result := v.union(results),)
        return result
