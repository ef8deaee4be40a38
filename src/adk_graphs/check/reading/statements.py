"""Reading a function's body, one path at a time."""

import ast
import importlib.util
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

from google.genai import types

from adk_graphs.check import values as v
from adk_graphs.check.reading.calls import Calls
from adk_graphs.check.reading.expressions import Inner, code_of, in_turn, module_named, stored_in
from adk_graphs.check.reading.frame import Certainty, Note, Path, Reading, TooHard, merged, names_in
from adk_graphs.check.source import Definition, Place
from adk_graphs.check.values import (
    DATA,
    NONE,
    OPAQUE,
    UNSET,
    Atom,
    Const,
    Emit,
    Items,
    Object,
    Record,
    Special,
    Value,
    union,
)

MAX_DEPTH = 8


class Exit(NamedTuple):
    path: Path
    value: Value
    at: Place
    falls_off: bool = False  # it reached the end of the function, with no `return`


class Statements(Calls):
    def __init__(self, function: FunctionType, reading: Reading, is_node: bool = False) -> None:
        super().__init__(function, reading)
        self.is_node = is_node  # what it yields goes to ADK, not to a caller
        self.exits: list[Exit] = []
        self.yielded: list[Value] = []
        self.broke: list[Path] = []
        self.continued: list[Path] = []

    def read(self, definition: Definition, path: Path) -> None:
        if definition in self.reading.stack or len(self.reading.stack) > MAX_DEPTH:
            raise TooHard
        self.reading.stack.append(definition)
        try:
            if isinstance(definition, ast.Lambda):
                self.exits = [Exit(path, self.value(definition.body, path), self.place(definition))]
            else:
                ended = self.block(definition.body, [path])
                self.exits += [Exit(one, NONE, self.place(definition), True) for one in ended]
        finally:
            self.reading.stack.pop()

    def follow(
        self, function: Any, args: list[Value], keywords: dict[str, Value], path: Path
    ) -> Value:
        key = function, tuple(args), tuple(keywords.items()), self.reading.answer
        found = self.reading.results.get(key)
        if found is None:
            found = self._summary(function, args, keywords, path)
            if not isinstance(function, Inner):
                self.reading.results[key] = found
        result, notes, route, output = found
        self.notes |= notes
        path.route = union(path.route if atom is Special.UNSET else (atom,) for atom in route)
        path.output = union(path.output if v.is_none(atom) else (atom,) for atom in output)
        return tuple(result)

    def _summary(
        self, function: Any, args: list[Value], keywords: dict[str, Value], path: Path
    ) -> tuple[Value, dict[Any, None], Value, Value]:
        """A helper's result, its notes, and the route and output that it sets on the context."""
        names: dict[str, Value] = {}
        if isinstance(function, Inner):
            frame = Statements(function.frame.function, self.reading)
            definition: Definition | None = function.definition
            names = function.names | (path.names if function.frame is self else {})
        else:
            frame = Statements(function, self.reading)
            definition = frame.file.definition(function.__code__)
        try:
            if definition is None:
                raise TooHard
            frame.read(definition, Path(names | parameters(function, definition, args, keywords)))
        except TooHard:
            given = union([*args, *keywords.values(), *names.values()])
            if {Special.CONTEXT, Special.STATE, Special.ACTIONS}.intersection(given):
                raise
            return OPAQUE if "Event" in frame.function.__globals__ else DATA, {}, UNSET, NONE
        if is_generator(definition):
            result: Value = (Items(tuple(frame.yielded), exact=False),)
        else:
            result = union(map(_returned, frame.exits))
        route = union(_as_likely(one.path.route, one.path) for one in frame.exits) or UNSET
        return result, frame.notes, route, union(one.path.output for one in frame.exits) or NONE

    def block(self, statements: list[ast.stmt], paths: list[Path]) -> list[Path]:
        for statement in statements:
            paths = self._few(
                [after for path in paths for after in self._statement(statement, path)]
            )
        return paths

    def _few(self, paths: list[Path], limit: int = 0) -> list[Path]:
        """Merge similar paths, so that a row of `if`s does not double their number each time."""
        if len(paths) <= (limit or self.reading.max_paths):
            return paths
        groups = defaultdict(list)
        for path in paths:
            kind = bool(path.certainty), path.pause, bool(path.said), path.route == UNSET
            groups[kind].append(path)
        return [merged(group) for group in groups.values()]

    def _statement(self, statement: ast.stmt, path: Path) -> list[Path]:
        self.step()
        if path.asked_at and path.certainty and statement.lineno > path.asked_at:
            self._check_after_pause(statement, path)
        match statement:
            case ast.Expr(ast.Yield() | ast.YieldFrom() as yielded):
                return self._yield(yielded, path)
            case ast.Assign([target], ast.Yield() as yielded) | ast.AnnAssign(
                target, _, ast.Yield() as yielded
            ):
                paths = self._yield(yielded, path)
                for one in paths:
                    self.assign(target, DATA, one)
                    if one.pause:
                        self.note("after pause", "answer", statement)
                return paths
            case ast.Expr(expression):
                self.value(expression, path)
            case ast.Assign(_, ast.IfExp() as choice) | ast.Return(ast.IfExp() as choice):
                branches = [[_with_value(statement, x)] for x in (choice.body, choice.orelse)]
                return self._statement(
                    ast.copy_location(ast.If(choice.test, *branches), choice), path
                )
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
                self.note("raises", None, statement)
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
            case ast.Import() | ast.ImportFrom():
                self._import(statement, path)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                inner = (Object(Inner(statement, self, path)),)
                path.bind(statement.name, OPAQUE if statement.decorator_list else inner)
            case ast.ClassDef():
                path.bind(statement.name, OPAQUE)
            case ast.Delete(targets):
                for target in targets:
                    self.changed(getattr(target, "value", target), path)
        return [path]

    def _assignment(self, targets: list[ast.expr], expression: ast.expr, path: Path) -> None:
        value = self.value(expression, path)
        for target in targets:
            self.assign(target, value, path)
            if not isinstance(target, ast.Name) or target.id in names_in(expression):
                continue
            if isinstance(expression, ast.Attribute | ast.Subscript):
                path.known[code_of(expression)] = value, names_in(expression)
            elif isinstance(expression, ast.Call) or value == v.BOOL:
                path.tests[target.id] = expression

    def assign(self, target: ast.expr, value: Value, path: Path) -> None:
        match target:
            case ast.Name(name):
                path.bind(name, value)
            case ast.Starred(inner):
                self.assign(inner, DATA, path)
            case ast.Tuple(parts) | ast.List(parts):
                rows = [in_turn((atom,)) for atom in value if not v.is_none(atom)]
                even = [row for row in rows if row and len(row) == len(parts)]
                for n, part in enumerate(parts):
                    column = union(row[n] for row in even)
                    self.assign(part, column if len(even) == len(rows) else v.elements(value), path)
            case ast.Attribute(whole, name):
                for atom in self.value(whole, path):
                    self._set_attribute(atom, name, value, target, path)
            case ast.Subscript(whole, index):
                key = self.value(index, path)
                for atom in self.value(whole, path):
                    if atom is Special.STATE:
                        self.note_keys("writes", key, target)
                        path.forget(next(iter(names_in(whole))))
                        path.known[code_of(target)] = value, names_in(target)
                    else:
                        new = stored_in(atom, key, value) if isinstance(atom, Record) else None
                        self.changed(whole, path, atom, new)

    def _set_attribute(
        self, of: Atom, name: str, value: Value, at: ast.Attribute, path: Path
    ) -> None:
        if of not in (Special.CONTEXT, Special.ACTIONS):
            new = stored_in(of, (Const(name),), value) if isinstance(of, Record) else None
            self.changed(at.value, path, of, new)
            if {Special.CONTEXT, Special.STATE}.intersection(value):
                self.escape(at, path)
        elif name == "route":
            path.route, path.routed_at = value, self.place(at)
        elif name == "output":
            path.output, path.output_at = value, self.place(at)
        elif name == "state_delta":
            self.write_all(value, at)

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
        made_here = (
            isinstance(yielded.value, ast.Call) or getattr(yielded.value, "id", "") in path.tests
        )
        if made_here and not several and all(isinstance(atom, v.Pause) for atom in value):
            for one in paths:
                one.asked_at = yielded.lineno
        return paths

    def emit(self, value: Value, at: Place, path: Path) -> list[Path]:
        """The paths after a node hands this to ADK."""
        paths = []
        for atom in value:
            unsure = isinstance(atom, Const | Emit) and atom.maybe
            one = path.fork(Certainty.UNLIKELY if unsure else Certainty.SURE)
            output: Value = NONE
            if isinstance(atom, Emit):
                if atom.route != UNSET:
                    one.route, one.routed_at = atom.route, atom.at
                one.said |= {atom.at} if atom.says else set()
                output = atom.output
            elif isinstance(atom, v.Pause):
                one.pause = atom
            elif atom is Special.OPAQUE:
                one.route = one.output = OPAQUE
                self.notes[Note("writes", None, at)] = None
            elif v.kind_of(atom) is types.Content:
                one.said |= {at}
            else:
                output = (v.dumped(atom),)
            if output and not all(map(v.is_none, output)):
                if one.certainty and all(
                    v.kind_of(a) and not v.is_none(a) for a in output + one.output
                ):
                    self.notes[Note("second output", None, at)] = None
                one.output, one.output_at = output, at
            paths.append(one)
        return paths

    def _check_after_pause(self, statement: ast.stmt, path: Path) -> None:
        kind = "effect"
        match statement:
            case ast.Assign([ast.Subscript() | ast.Attribute() as target]) | ast.AugAssign(
                ast.Subscript() | ast.Attribute() as target
            ):
                whole = self.value(target.value, path.fork(Certainty.UNLIKELY))
                acts = not any(isinstance(atom, Record | Items) for atom in whole)
                kind = "state" if Special.STATE in whole else kind
            case ast.Expr(ast.Yield(ast.expr() as yielded)):
                acts = not all(isinstance(a, v.Pause) for a in self.value(yielded, path.fork()))
            case ast.Expr(ast.Call() | ast.Await() as done):
                acts = not self._is_harmless(done, path)
            case ast.Assign(_, ast.Await() | ast.Call(ast.Name()) as done) | ast.Return(
                ast.Call(ast.Name()) as done
            ):
                acts = not self._is_harmless(done, path)
            case ast.Assign(_, ast.Call(ast.Attribute(owner)) as done):
                whole = self.value(owner, path.fork(Certainty.UNLIKELY))
                acts = all(isinstance(a, Object) for a in whole) and not self._is_harmless(
                    done, path
                )
            case _:
                acts = False
        if acts:
            self.note("after pause", kind, statement)

    def _is_harmless(self, done: ast.expr, path: Path) -> bool:
        """Logging, sleeping, making an object, or changing a local one."""
        call = done.value if isinstance(done, ast.Await) else done
        for atom in self.value(getattr(call, "func", call), path.fork(Certainty.UNLIKELY)):
            owner = atom.of if isinstance(atom, v.Method) else atom
            it = owner.it if isinstance(owner, Object) else v.kind_of(owner)
            home = getattr(it, "__module__", None) or ""
            quiet = home.partition(".")[0] in ("builtins", "logging", "time", "asyncio")
            if not (quiet or (owner is atom and isinstance(it, type))):
                return False
        return True

    def _loop(self, loop: ast.For | ast.AsyncFor | ast.While, path: Path) -> list[Path]:
        """A short, known sequence is played in full. Any other loop is played twice."""
        outer = self.broke, self.continued
        self.broke, going, ended = [], [path], []
        over = () if isinstance(loop, ast.While) else self.value(loop.iter, path)
        turns = in_turn(over)
        for item in [v.elements(over)] * 2 if turns is None else turns:
            self.continued = []
            if isinstance(loop, ast.While):
                sides = [self.split(loop.test, one) for one in going]
                going = [p for side in sides for p in side[0]]
            else:
                sides = [([], [one]) for one in going if turns is None]
                going = [one.fork() for one in going]
                for one in going:
                    self.assign(loop.target, item, one)
            ended += [p.fork(Certainty.DOUBTFUL) for side in sides for p in side[1]]
            going = self._few(self.block(loop.body, going) + self.continued)
        ended += going if turns is not None else [one.fork(Certainty.DOUBTFUL) for one in going]
        if isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant) and loop.test.value:
            ended = []
        broke = self.broke
        self.broke, self.continued = outer
        return self.block(loop.orelse, self._few(ended)) + broke

    def _try(self, statement: ast.Try | ast.TryStar, path: Path) -> list[Path]:
        going, failed, earlier = [path], [], len(self.exits)
        self.guarded += bool(statement.handlers)
        for part in statement.body:
            failed += [one.fork() for one in going]
            going = self.block([part], going)
        self.guarded -= bool(statement.handlers)
        going, failed = self.block(statement.orelse, going), self._few(failed, 4)
        for handler in statement.handlers:
            caught = [one.fork(Certainty.DOUBTFUL) for one in failed]
            for one in caught:
                one.bind(handler.name or "", DATA)
            going += self.block(handler.body, caught)
        for end in self.exits[earlier:] if statement.finalbody else []:
            for after in self.block(statement.finalbody, [replace(end.path.fork(), asked_at=0)]):
                end.path.route = union([end.path.route, after.route])
        paused = next((one.pause for one in going if one.pause), None)
        if paused and statement.finalbody:  # tidying up is no effect
            raise TooHard
        return self.block(statement.finalbody, going)

    def _with(self, statement: ast.With | ast.AsyncWith, path: Path) -> list[Path]:
        for item in statement.items:
            value = self.value(item.context_expr, path)
            if item.optional_vars:
                same = all(isinstance(a, v.Typed) or a is Special.OPAQUE for a in value)
                self.assign(item.optional_vars, value if same else DATA, path)
        if any("suppress" in code_of(item.context_expr) for item in statement.items):
            handler = ast.ExceptHandler(None, None, [])
            return self._try(ast.Try(statement.body, [handler], [], []), path)
        return self.block(statement.body, [path])

    def _match(self, statement: ast.Match, path: Path) -> list[Path]:
        going, ended, subject = [path], [], statement.subject
        for case in statement.cases:
            options, rest = _options(case.pattern), []
            for one in going:
                if options is None:  # a pattern that is not followed
                    self._restrict(subject, self.value(subject, one), DATA, one)
                    yes, no = [one.fork()], [one.fork(Certainty.DOUBTFUL)]
                elif options:
                    test = ast.Compare(subject, [ast.In()], [ast.Tuple(options, ast.Load())])
                    yes, no = self.split(
                        ast.fix_missing_locations(ast.copy_location(test, subject)), one
                    )
                else:
                    yes, no = [one], []
                for taken in yes:
                    value = DATA if options is None else self.value(subject, taken)
                    for part in ast.walk(case.pattern):
                        if name := getattr(part, "name", None) or getattr(part, "rest", None):
                            taken.bind(name, value)
                    passed, failed = self.split(case.guard, taken) if case.guard else ([taken], [])
                    ended += self.block(case.body, passed)
                    rest += failed
                rest += no
            going = self._few(rest)
        return ended + going

    def _import(self, statement: ast.Import | ast.ImportFrom, path: Path) -> None:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                path.bind(alias.asname or name, module_named(name))
                continue
            name = "." * statement.level + (statement.module or "")
            with suppress(ImportError):
                name = importlib.util.resolve_name(
                    name, self.function.__globals__.get("__package__")
                )
            value = self.attribute(module_named(name)[0], alias.name, ast.Name("", lineno=1))
            path.bind(alias.asname or alias.name, value)


def parameters(
    function: Any, definition: Definition, args: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    spec = definition.args
    positional = [arg.arg for arg in [*spec.posonlyargs, *spec.args]]
    names = dict.fromkeys([*positional, *(arg.arg for arg in spec.kwonlyargs)], DATA)
    if isinstance(function, FunctionType):
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        for name, it in (defaults | (function.__kwdefaults__ or {})).items():
            names[name] = v.of_object(it)
    others = {name: value for name, value in keywords.items() if name not in names}
    names |= dict(zip(positional, args, strict=False))
    names |= {name: value for name, value in keywords.items() if name in names}
    if spec.vararg:
        names[spec.vararg.arg] = (Items(tuple(args[len(positional) :])),)
    if spec.kwarg:
        names[spec.kwarg.arg] = (Record(others),)
    return names


def is_generator(definition: Definition) -> bool:
    parts = list(ast.iter_child_nodes(definition))
    while parts:
        part = parts.pop()
        if isinstance(part, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(part, Definition):
            parts += ast.iter_child_nodes(part)
    return False


def _as_likely(value: Value, path: Path) -> Value:
    return value if path.certainty else v.unlikely(value)


def _returned(end: Exit) -> Value:
    if end.path.certainty is Certainty.DOUBTFUL and all(map(v.is_none, end.value)):
        return v.unlikely(end.value)
    return _as_likely(end.value, end.path)


def _with_value(statement: ast.Assign | ast.Return, value: ast.expr) -> ast.stmt:
    new = (
        ast.Return(value)
        if isinstance(statement, ast.Return)
        else ast.Assign(statement.targets, value)
    )
    return ast.copy_location(new, value)


def _options(pattern: ast.pattern) -> list[ast.expr] | None:
    """The values that a `case` names: none for a wildcard, and None for any other pattern."""
    match pattern:
        case ast.MatchValue(value):
            return [value]
        case ast.MatchSingleton(constant):
            return [ast.Constant(constant)]
        case ast.MatchAs(inner):
            return _options(inner) if inner else []
        case ast.MatchOr(patterns):
            each = [_options(one) for one in patterns]
            return [value for one in each for value in one or []] if all(each) else None
    return None
