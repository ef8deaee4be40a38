"""Reading a test: what each of its two sides knows that the other does not."""

import ast
from collections.abc import Callable
from typing import Any

from adk_graphs.check import values as v
from adk_graphs.check.facts import Reads, ReadsAnswer
from adk_graphs.check.reading.expressions import Expressions, code_of, ids_in, keys_in
from adk_graphs.check.reading.frame import Certainty, Path, Sides, names_in
from adk_graphs.check.values import Atom, Const, Items, Special, Value

Verdict = Callable[[Atom], bool | None]  # whether a test holds for an atom, if that is known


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
            case ast.Compare(left, [ast.Eq() | ast.Is() | ast.In() as op], [right]):
                return self._compare(left, right, isinstance(op, ast.In), path)
            case ast.Compare(left, [ast.NotEq() | ast.IsNot() | ast.NotIn() as op], [right]):
                return self._compare(left, right, isinstance(op, ast.NotIn), path)[::-1]
            case ast.Compare(left, _, others):  # ranges are not worked out
                numbers = [one for one in [left, *others] if not isinstance(one, ast.Constant)]
                self.spread(numbers, path)
                return _either_way(sum(path.retests(code_of(n), n) for n in numbers) > 0, path)
            case ast.Call(ast.Name("isinstance"), [subject, kinds]):
                return self._is_instance(subject, self.value(kinds, path), path)
        yes, no = self._narrow(test, _is_true, "", path)
        for side in yes + no if isinstance(test, ast.Call) else []:
            self.blur([test], side)  # a function may rule some values out
        yes[0].idle |= "hasattr" in names_in(test)
        return yes, no

    def _compare(self, left: ast.expr, right: ast.expr, within: bool, path: Path) -> Sides:
        if not within and isinstance(left, ast.Constant):
            left, right = right, left
        subject, other = self.value(left, path), self.value(right, path)
        if v.STATES.intersection(other):
            self.note(*(Reads(self.place(right), key) for key in keys_in(subject)))
        if within and Special.ANSWERS in other:
            self.note(*(ReadsAnswer(self.place(right), key) for key in ids_in(subject)))
            return _either_way(path.retests(f"{code_of(left)} is answered", left), path)
        choices = v.constants(v.elements(other) if within else other) if len(other) == 1 else None
        if choices is None or isinstance(left, ast.Constant):
            self.blur([left] if v.vague(other) == v.TEXT else [left, right], path)
            both = ast.Tuple([left, right])
            return _either_way(path.retests(code_of(both), both), path)

        def verdict(atom: Atom) -> bool | None:
            possible = any(v.can_equal(atom, choice) for choice in choices)
            return possible if isinstance(atom, Const) or not possible else None

        yes, no = self._narrow(left, verdict, repr(choices), path)
        is_declared = all(isinstance(a, Const) and a.origin == "type" for a in subject)
        if is_declared and subject and not yes[0].certainty and all(keys_in(subject + other)):
            return [], no  # a misspelling, not a defence
        self.blur([left] if isinstance(left, ast.Call) else [], yes[0])
        return yes, no

    def _is_instance(self, subject: ast.expr, kinds: Value, path: Path) -> Sides:
        listed = v.elements(kinds) if kinds and isinstance(kinds[0], Items) else kinds
        classes: Any = tuple(getattr(atom, "it", None) for atom in listed)
        plain = all(type(one) is type or v.is_model(one) for one in classes)

        def verdict(atom: Atom) -> bool | None:
            kind = v.kind_of(atom) if not isinstance(atom, Items) else None  # any sequence
            return issubclass(kind, classes) if kind and plain and kind is not float else None

        yes, no = self._narrow(subject, verdict, "type", path)
        return yes, [p.fork(Certainty.DOUBTFUL) for p in no]

    def _narrow(self, subject: ast.expr, verdict: Verdict, question: str, path: Path) -> Sides:
        old = self.value(subject, path)
        if v.STATES.intersection(old):
            self.note(Reads(self.place(subject)))
        verdicts = [(atom, verdict(atom)) for atom in old]
        # Free text can be anything. With other values, the tests may cover all that really come.
        asked = code_of(subject) + question * v.is_free(old)
        unsure = any(holds is None for _, holds in verdicts)
        sample = any(isinstance(atom, Const) and atom.origin == "sample" for atom in old)
        never = Certainty.DOUBTFUL if sample else Certainty.UNLIKELY
        sides = _either_way(unsure and path.retests(asked, subject), path)
        for truth, [side] in zip((True, False), sides, strict=True):
            new = tuple(atom for atom, holds in verdicts if holds in (truth, None))
            if truth and question and unsure:
                new = v.vague(new)
            if not new:
                side.certainty, side.idle = min(side.certainty, never), True
            self.restrict(subject, old, new or (v.DATA if sample else ()), side)
        return sides


def _either_way(again: bool, path: Path) -> Sides:
    """A second test of one thing may contradict the first."""
    certainty = Certainty.DOUBTFUL if again else Certainty.SURE
    return [path.fork(certainty)], [path.fork(certainty)]


def _is_true(atom: Atom) -> bool | None:
    if isinstance(atom, Const):
        return bool(atom.value)
    return True if isinstance(atom, v.Emit | v.Pause) else None


def _likeliest(paths: list[Path]) -> list[Path]:
    """Keeps a long `a or b or …` from multiplying the paths that never happen."""
    return [path for path in paths if path.certainty] or paths[:1]
