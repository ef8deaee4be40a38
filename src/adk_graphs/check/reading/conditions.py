"""Reading a test: what each of its two sides knows that the other does not."""

import ast
from typing import Any

from pydantic import BaseModel

from adk_graphs.check import values as v
from adk_graphs.check.reading.expressions import Expressions, code_of
from adk_graphs.check.reading.frame import Certainty, Path, names_in
from adk_graphs.check.values import DATA, Atom, Const, Items, Object, Record, Special, Typed, Value

Sides = tuple[list[Path], list[Path]]


def can_equal(atom: Atom, constant: object) -> bool:
    if isinstance(atom, Const):
        return bool(atom.value == constant)
    kind = v.kind_of(atom)
    if isinstance(atom, Typed) and kind is str:
        return isinstance(constant, str) and (
            not atom.case or getattr(constant, atom.case)() == constant
        )
    return not (constant is None and (kind or isinstance(atom, v.Emit | v.Pause | Object)))


def _choices(container: Value) -> list[Any] | None:
    """What `x in container` allows, if that is known."""
    match container:
        case [Items(exact=True)] | [Record(open=False, model=None)]:
            return v.constants(v.elements(container))
        case [Items() as items] if not items.filtered and items.items:
            return v.constants(v.elements(container))
    return None


class Conditions(Expressions):
    def split(self, test: ast.expr, path: Path) -> Sides:
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return self.split(inner, path)[::-1]
            case ast.BoolOp(op, parts):
                stops = isinstance(op, ast.And)  # the index of the side that ends the test
                going, stopped = [path], []
                for part in parts:
                    sides = [self.split(part, one) for one in going]
                    stopped += [p for side in sides for p in side[stops]]
                    going = _likeliest([p for side in sides for p in side[not stops]])
                return (going, _likeliest(stopped)) if stops else (_likeliest(stopped), going)
            case ast.Name(name) if name in path.tests:
                if not isinstance(path.tests[name], ast.Call):
                    return self.split(path.tests[name], path)
                self._blur_arguments(path.tests[name], path)
            case ast.Compare(left, [op], [right]) if not isinstance(
                op, ast.Lt | ast.LtE | ast.Gt | ast.GtE
            ):
                sides_ = self._compare(left, right, isinstance(op, ast.In | ast.NotIn), path)
                return sides_[::-1] if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn) else sides_
            case ast.Compare(left, _, others):
                # Ranges are not worked out, so a second test of a number may contradict the first.
                numbers = [n for n in [left, *others] if not isinstance(n, ast.Constant)]
                for number in numbers:
                    self.value(number, path)
                again = [self._tested_before(number, path) for number in numbers]
                certainty = Certainty.DOUBTFUL if any(again) else Certainty.SURE
                return [path.fork(certainty)], [path.fork(certainty)]
            case ast.Call(ast.Name("isinstance"), [subject, kinds]):
                return self._is_instance(subject, self.value(kinds, path), path)
        return self._truth(test, path)

    def _truth(self, test: ast.expr, path: Path) -> Sides:
        value = self.value(test, path)
        self._blur_arguments(test, path)
        if Special.STATE in value:
            self.note("consults", None, test)
        yes = tuple(a for a in value if not isinstance(a, Const) or a.value)
        no = tuple(a for a in value if not (a.value if isinstance(a, Const) else _is_true(a)))
        if all(isinstance(a, Items) and a.exact and not a.items for a in value):
            yes = ()
        sides = self._narrowed(test, value, yes, no, path)
        return self._remembered(code_of(test), test, sides, path)

    def _compare(self, left: ast.expr, right: ast.expr, within: bool, path: Path) -> Sides:
        subject, other = self.value(left, path), self.value(right, path)
        if not within and isinstance(left, ast.Constant):
            left, right, subject, other = right, left, other, subject
        choices = _choices(other) if within else v.constants(other) if len(other) == 1 else None
        code = f"{code_of(left)} {'in' if within else '=='} {code_of(right)}"
        both = ast.Tuple([left, right])
        if choices is None or (within and isinstance(left, ast.Constant)):
            if Special.STATE in other:
                self.note_keys("consults", subject, right)
            if any(v.kind_of(atom) is not str and v.kind_of(atom) for atom in other):
                self._restrict(right, other, DATA, path)  # it may guard the use of a key
            if not (len(subject) == 1 and isinstance(subject[0], Const)):
                self._restrict(left, subject, DATA, path)
            return self._remembered(code, both, ([path.fork()], [path.fork()]), path)
        at = self.place(left)
        yes = v.union(
            ((a,) if a.value in choices else ())
            if isinstance(a, Const)
            else tuple(Const(c, at, "sample") for c in choices if can_equal(a, c))
            for a in subject
        )
        no = tuple(a for a in subject if not (isinstance(a, Const) and a.value in choices))
        again = self._tested_before(left, path)
        sides = self._narrowed(left, subject, yes, no, path)
        if not yes and subject and all(map(_is_declared, subject)) and _are_words(choices):
            sides = [], sides[1]  # a misspelling, not a defence
        for side in sides[0] if isinstance(left, ast.Call) else []:
            self._blur_text(left, side)
        if again and not v.is_free(subject) and v.constants(subject) is None:
            # The tests may cover every value that really comes.
            sides = sides[0], [side.fork(Certainty.DOUBTFUL) for side in sides[1]]
        return self._remembered(code, both, sides, path)

    def _is_instance(self, subject: ast.expr, kinds: Value, path: Path) -> Sides:
        value = self.value(subject, path)
        listed = v.elements(kinds) if kinds and isinstance(kinds[0], Items) else kinds
        classes = tuple(a.it for a in listed if isinstance(a, Object) and type(a.it) in _CLASSES)
        yes: list[Atom] = []
        no: list[Atom] = []
        unsure = False
        for atom in value:
            kind = v.kind_of(atom)
            # A model comes back from storage as a dict, and Items may be any sequence.
            vague = isinstance(atom, Items) or (isinstance(atom, Record) and atom.model)
            if kind and classes and len(classes) == len(listed) and not vague and kind is not float:
                (yes if issubclass(kind, classes) else no).append(atom)
            else:
                unsure = True
                unknown = atom if isinstance(atom, Special) or v.is_free((atom,)) else Special.DATA
                yes.append(unknown)
                no.append(unknown)
        sides = self._narrowed(subject, value, tuple(yes), tuple(no), path)
        return sides[0], [side.fork(Certainty.DOUBTFUL) if unsure else side for side in sides[1]]

    def _narrowed(self, subject: ast.expr, old: Value, yes: Value, no: Value, path: Path) -> Sides:
        sample = any(isinstance(atom, Const) and atom.origin == "sample" for atom in old)
        sides = []
        for value in (yes, no):
            impossible = Certainty.DOUBTFUL if sample else Certainty.UNLIKELY
            side = path.fork(Certainty.SURE if value else impossible)
            self._restrict(subject, old, value or (DATA if sample else ()), side)
            sides.append(side)
        return [sides[0]], [sides[1]]

    def _restrict(self, subject: ast.expr, old: Value, new: Value, path: Path) -> None:
        if isinstance(subject, ast.NamedExpr):
            subject = subject.target
        if any(isinstance(atom, Special) and atom is not Special.DATA for atom in old):
            return
        if isinstance(subject, ast.Name):
            path.names[subject.id] = new
        elif not isinstance(subject, ast.Constant):
            path.known[code_of(subject)] = new, names_in(subject)
        if len(old) > 2 and old != new:  # `a = b.c` gave the same choice a second name
            path.names = {n: new if value is old else value for n, value in path.names.items()}
            path.known = {c: (new, k[1]) if k[0] is old else k for c, k in path.known.items()}

    def _remembered(self, code: str, test: ast.expr, sides: Sides, path: Path) -> Sides:
        """The same test gives the same result later."""
        earlier = path.known.get(f"if {code}")
        for truth, side in zip(v.BOOL, sides, strict=True):
            for one in side:
                if earlier and truth not in earlier[0]:
                    one.certainty = Certainty.UNLIKELY
                one.known[f"if {code}"] = (truth,), names_in(test)
        return sides

    def _tested_before(self, subject: ast.expr, path: Path) -> bool:
        code = f"tested {code_of(subject)}"
        before = code in path.known
        path.known[code] = (), names_in(subject)
        return before

    def _blur_arguments(self, call: ast.expr, path: Path) -> None:
        """A function that is asked about a value may be what rules some values out."""
        for argument in call.args if isinstance(call, ast.Call) else []:
            if isinstance(argument, ast.Name | ast.Attribute | ast.Subscript):
                old = self.value(argument, path.fork(Certainty.DOUBTFUL))
                if not any(isinstance(atom, Object) for atom in old):
                    self._restrict(argument, old, DATA, path)

    def _blur_text(self, expression: ast.expr, path: Path) -> None:
        for name in names_in(expression) & path.names.keys():
            if any(v.kind_of(atom) is str for atom in path.names[name]):
                path.names[name] = v.TEXT


_CLASSES = (type, type(BaseModel))


def _is_true(atom: Atom) -> bool:
    if isinstance(atom, Items):
        return atom.exact and bool(atom.items)
    return isinstance(atom, v.Emit | v.Pause)


def _is_declared(atom: Atom) -> bool:
    if isinstance(atom, Const):
        return atom.origin == "type" and isinstance(atom.value, str)
    return isinstance(atom, Typed) and atom.case is not None


def _are_words(choices: list[Any]) -> bool:
    return all(isinstance(choice, str) and choice for choice in choices)


def _likeliest(paths: list[Path]) -> list[Path]:
    """Keeps a long `a or b or …` from multiplying the paths that never happen."""
    likely = [path for path in paths if path.certainty]
    return likely or paths[:1]
