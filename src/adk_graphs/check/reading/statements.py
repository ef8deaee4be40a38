"""Reading a function's body, one path at a time."""

import ast
from dataclasses import replace
from types import FunctionType
from typing import NamedTuple

from google.adk.sessions import State

from adk_graphs.check import values as v
from adk_graphs.check.facts import ActsAfterPause, Follows, Raises, Writes
from adk_graphs.check.reading.emitting import Emitting
from adk_graphs.check.reading.expressions import code_of, in_turn, keys_in, pair, updated
from adk_graphs.check.reading.frame import Certainty, Path, Reading, Summary, TooHard, few, names_in
from adk_graphs.check.values import DATA, NONE, OPAQUE, UNSET, Atom, Record, Special, Value, union
from adk_graphs.source import Definition, Place, already_imported, changed_in, is_generator

MAX_DEPTH = 8
Loop = ast.For | ast.AsyncFor | ast.While


class Exit(NamedTuple):
    path: Path
    value: Value
    at: Place
    falls_off: bool = False  # it reached the end of the function, with no `return`


class Statements(Emitting):
    def __init__(self, function: FunctionType, reading: Reading, is_node: bool = False) -> None:
        super().__init__(function, reading)
        self.is_node = is_node  # what it yields goes to ADK, not to a caller
        self.exits: list[Exit] = []
        self.yielded: list[Value] = []
        self.broke: list[Path] = []
        self.continued: list[Path] = []

    def read(self, args: list[Value], keywords: dict[str, Value]) -> Definition:
        definition, stack = self.file.definition(self.function.__code__), self.reading.stack
        if not definition or definition in stack or len(stack) > MAX_DEPTH:
            raise TooHard
        path = Path(_parameters(self.function, definition, args, keywords))
        self.reading.stack.append(definition)
        self.note(Follows(self.place(definition), definition))
        try:
            if isinstance(definition, ast.Lambda):
                self.exits = [Exit(path, self.value(definition.body, path), self.place(definition))]
            else:
                ended = self.block(definition.body, [path])
                self.exits += [Exit(one, NONE, self.place(definition), True) for one in ended]
        finally:
            self.reading.stack.pop()
        return definition

    def follow(
        self, function: FunctionType, args: list[Value], keywords: dict[str, Value], path: Path
    ) -> Value:
        key = function, tuple(args), tuple(keywords.items()), self.reading.answer
        if key not in self.reading.results:
            self.reading.results[key] = self._summary(function, args, keywords)
        result, facts, route, output = self.reading.results[key]
        self.note(*facts)
        path.route = union(path.route if atom is Special.UNSET else (atom,) for atom in route)
        path.output = union(path.output if v.is_none(atom) else (atom,) for atom in output)
        return result

    def _summary(
        self, function: FunctionType, args: list[Value], keywords: dict[str, Value]
    ) -> Summary:
        frame = Statements(function, self.reading)
        try:
            definition = frame.read(args, keywords)
        except TooHard:
            if v.HANDLES.intersection(union([*args, *keywords.values()])):
                raise
            return OPAQUE if "Event" in function.__globals__ else DATA, {}, UNSET, NONE
        result = union(map(_returned, frame.exits))
        if is_generator(definition):
            result = (v.Items(tuple(frame.yielded), exact=False),)
        route = union(_as_likely(one.path.route, one.path) for one in frame.exits) or UNSET
        return result, frame.facts, route, union(one.path.output for one in frame.exits) or NONE

    def block(self, statements: list[ast.stmt], paths: list[Path]) -> list[Path]:
        for statement in statements:
            paths = few([after for path in paths for after in self._statement(statement, path)])
        return paths

    def _statement(self, statement: ast.stmt, path: Path) -> list[Path]:
        self.step()
        if path.asked_at and path.certainty and statement.lineno > path.asked_at:
            self.check_after_pause(statement, path)
        match statement:
            case ast.Expr(ast.Yield() | ast.YieldFrom() as yielded):
                return self._yield(yielded, path)
            case ast.Assign([target], ast.Yield() as yielded):
                self.assign(target, DATA, path)
                paths = self._yield(yielded, path)
                self.note(*(ActsAfterPause(self.place(target), "answer") for p in paths if p.pause))
                return paths
            case ast.Expr(expression):
                if not self.value(expression, path):  # such as a helper that always raises
                    path.certainty = Certainty.UNLIKELY
            case ast.Assign(targets, expression):
                self._assignment(targets, expression, path)
            case ast.AnnAssign(target, _, ast.expr() as expression):
                self._assignment([target], expression, path)
            case ast.AugAssign(target, op, expression):
                operation = ast.copy_location(ast.BinOp(target, op, expression), statement)
                self.assign(target, self.value(operation, path), path)
            case ast.Return(returned):
                value = self.value(returned, path) if returned else NONE
                self.exits.append(Exit(path, value, self.place(statement)))
                return []
            case ast.Raise():
                self.note(Raises(self.place(statement)))
                return []
            case ast.Assert(test):
                return self.split(test, path)[0]
            case ast.If(test, body, orelse):
                yes, no = self.split(test, path)
                return self.block(body, yes) + self.block(orelse, no)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(statement, path)
            case ast.Break():
                self.broke.append(path)
                return []
            case ast.Continue():
                self.continued.append(path)
                return []
            case ast.Try() | ast.TryStar():
                return self._try(statement, path)
            case ast.With() | ast.AsyncWith():
                return self._with(statement, path)
            case ast.Match():
                return self._match(statement, path)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for name in (alias.asname or alias.name.partition(".")[0] for alias in aliases):
                    it = already_imported(self.file.imports.get(name, name))
                    path.bind(name, OPAQUE if it is None else v.of_object(it))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                path.bind(statement.name, self.unread(statement, path))
            case ast.Delete(targets):
                for whole in (getattr(target, "value", target) for target in targets):
                    if self.value(whole, path) == (Special.STATE,):
                        self.lacks(State, "del", whole, path)
                    self.changed(whole, path)
        return [path]

    def _assignment(self, targets: list[ast.expr], expression: ast.expr, path: Path) -> None:
        value = self.value(expression, path)
        for target in targets:
            self.assign(target, value, path)
        is_field = isinstance(expression, ast.Attribute | ast.Subscript) and len(value) > 2
        if is_field and not names_in(targets[0]) & names_in(expression):  # a test of one tests both
            path.known[code_of(expression)] = value, names_in(expression)

    def assign(self, target: ast.expr, value: Value, path: Path) -> None:
        match target:
            case ast.Name(name):
                path.bind(name, value)
            case ast.Starred(inner):
                self.assign(inner, DATA, path)
            case ast.Tuple(parts) | ast.List(parts):
                rows = [in_turn((atom,)) for atom in value if not v.is_none(atom)]
                even = [row for row in rows if row and len(row) == len(parts)]
                unknown = v.possibly(v.elements(value))
                for n, part in enumerate(parts):
                    column = union(row[n] for row in even)
                    self.assign(part, column if len(even) == len(rows) else unknown, path)
            case ast.Attribute(whole, name):
                for atom in self.value(whole, path):
                    self._set_attribute(atom, name, value, target, path)
            case ast.Subscript(whole, index):
                key = self.value(index, path)
                for atom in self.value(whole, path):
                    if atom in v.STATES:
                        self.note(*(Writes(self.place(target), one) for one in keys_in(key)))
                        path.forget(next(iter(names_in(whole))))
                        path.known[code_of(target)] = value, names_in(target)
                    else:
                        new = updated(atom, pair(key, value)) if isinstance(atom, Record) else None
                        self.changed(whole, path, atom, new)

    def _set_attribute(
        self, of: Atom, name: str, value: Value, at: ast.Attribute, path: Path
    ) -> None:
        if isinstance(of, v.Emit) and name in ("route", "output"):
            new = replace(of, route=value) if name == "route" else replace(of, output=value)
            self.changed(at.value, path, of, new)
        elif of not in (Special.CONTEXT, Special.ACTIONS):
            self.changed(at.value, path)
            if v.HANDLES.intersection(value):
                self.escape(at, path)
        elif name == "route":
            path.route, path.routed_at = value, self.place(at)
        elif name == "output":
            path.output, path.output_at = value, self.place(at)
        elif name == "state_delta":
            self.write_all(value, at)
        else:
            path.known[code_of(at)] = DATA, frozenset()

    def _yield(self, yielded: ast.Yield | ast.YieldFrom, path: Path) -> list[Path]:
        value = self.value(yielded.value, path) if yielded.value else NONE
        several = isinstance(yielded, ast.YieldFrom)
        value = v.elements(value) if several else value
        if not self.is_node:
            self.yielded.append(value)
            return [path]
        if several:
            path.certainty = min(path.certainty, Certainty.DOUBTFUL)
        paths = self.emit(value, self.place(yielded), path) or [path][:several]
        # An event that it only relays from a helper may be the helper's last.
        made_here = not isinstance(self.file.parents[self.file.parents[yielded]], Loop)
        if made_here and not several and all(isinstance(atom, v.Pause) for atom in value):
            for one in paths:
                one.asked_at = yielded.lineno
        return paths

    def _loop(self, loop: Loop, path: Path) -> list[Path]:
        """One round stands for all, once the names that carry a value between them are unknown."""
        over = () if isinstance(loop, ast.While) else self.value(loop.iter, path)
        uses = [part for part in ast.walk(loop) if isinstance(part, ast.Name)]
        stored = {use.id for use in uses if not isinstance(use.ctx, ast.Load)}
        read = {use.id for use in uses if isinstance(use.ctx, ast.Load)}
        counted = {code_of(p.target) for p in ast.walk(loop) if isinstance(p, ast.AugAssign)}
        for name in path.names.keys() & {*(stored & read), *counted, *changed_in(loop)}:
            unknown = OPAQUE if "Event" in read else DATA
            path.bind(name, tuple(v.HANDLES.intersection(path.names[name])) or unknown)
        if isinstance(loop, ast.While):
            going, ended = self.split(loop.test, path)
        else:
            going, ended = [path.fork()], [] if in_turn(over) else [path]
            self.assign(loop.target, v.elements(over), going[0])
        outer, self.broke, self.continued = (self.broke, self.continued), [], []
        ended += self.block(loop.body, going) + self.continued
        broke, (self.broke, self.continued) = self.broke, outer
        ended = [one.fork(Certainty.DOUBTFUL) for one in few(ended)]
        if isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant) and loop.test.value:
            return broke + [one.fork(Certainty.UNLIKELY) for one in ended]
        return self.block(loop.orelse, ended) + broke

    def _try(self, statement: ast.Try | ast.TryStar, path: Path) -> list[Path]:
        going, failed, earlier = [path], [], len(self.exits)
        self.guarded += bool(statement.handlers)
        for part in statement.body:
            failed += [one.fork() for one in going]
            going = self.block([part], going)
        self.guarded -= bool(statement.handlers)
        going, failed = self.block(statement.orelse, going), few(failed)
        for handler in statement.handlers:
            caught = [one.fork(Certainty.DOUBTFUL) for one in failed]
            for one in caught:
                one.bind(handler.name or "", DATA)
            going += self.block(handler.body, caught)
        for end in self.exits[earlier:]:
            for after in self.block(statement.finalbody, [replace(end.path.fork(), asked_at=0)]):
                end.path.route = union([end.path.route, after.route])
        tidying = [replace(one, asked_at=0) for one in going]  # which is no effect of a pause
        return self.block(statement.finalbody, tidying) if statement.finalbody else going

    def _with(self, statement: ast.With | ast.AsyncWith, path: Path) -> list[Path]:
        for item in statement.items:
            value = self.value(item.context_expr, path)
            if item.optional_vars:
                self.assign(item.optional_vars, OPAQUE if value == OPAQUE else DATA, path)
        if any("suppress" in code_of(item.context_expr) for item in statement.items):
            handler = ast.ExceptHandler(None, None, [])
            return self._try(ast.Try(statement.body, [handler], [], []), path)
        return self.block(statement.body, [path])

    def _match(self, statement: ast.Match, path: Path) -> list[Path]:
        """Patterns are not followed. A wildcard, or no match at all, may be only a defence."""
        self.value(statement.subject, path)
        self.blur([statement.subject], path)
        ended = [path.fork(Certainty.UNLIKELY)]
        for case in statement.cases:
            is_wildcard = isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern
            taken = path.fork(Certainty.UNLIKELY if is_wildcard else Certainty.DOUBTFUL)
            for part in ast.walk(case.pattern):
                taken.bind(getattr(part, "name", None) or getattr(part, "rest", None) or "", DATA)
            passed = self.split(case.guard, taken)[0] if case.guard else [taken]
            ended += self.block(case.body, passed)
        return ended


def _parameters(
    function: FunctionType, definition: Definition, args: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    spec = definition.args
    positional = [arg.arg for arg in [*spec.posonlyargs, *spec.args]]
    names = dict.fromkeys([*positional, *(arg.arg for arg in spec.kwonlyargs)], DATA)
    defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults |= function.__kwdefaults__ or {}
    names |= {name: v.of_object(it) for name, it in defaults.items()}
    others = {name: value for name, value in keywords.items() if name not in names}
    names |= dict(zip(positional, args, strict=False))
    names |= {name: value for name, value in keywords.items() if name in names}
    if spec.vararg:
        names[spec.vararg.arg] = (v.Items(tuple(args[len(positional) :])),)
    if spec.kwarg:
        names[spec.kwarg.arg] = (Record(others),)
    return names


def _as_likely(value: Value, path: Path) -> Value:
    return value if path.certainty else v.unlikely(value)


def _returned(end: Exit) -> Value:
    if end.path.certainty is Certainty.DOUBTFUL and all(map(v.is_none, end.value)):
        return v.unlikely(end.value)
    return _as_likely(end.value, end.path)
