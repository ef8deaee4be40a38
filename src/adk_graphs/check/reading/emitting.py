"""Reading what a node hands to ADK, and what it does after a pause."""

import ast
from typing import Literal

from google.genai import types

from adk_graphs.check import values as v
from adk_graphs.check.facts import ActsAfterPause, Writes
from adk_graphs.check.reading.calls import Calls
from adk_graphs.check.reading.frame import Certainty, Path
from adk_graphs.check.values import Emit, Special, Value
from adk_graphs.source import Place


class Emitting(Calls):
    def emit(self, value: Value, at: Place, path: Path) -> list[Path]:
        """The paths after a node hands this to ADK."""
        paths, plain = [], []
        for atom in value:
            one = path.fork(Certainty.UNLIKELY if getattr(atom, "maybe", False) else Certainty.SURE)
            if isinstance(atom, Emit):
                if atom.route != v.UNSET:
                    one.route, one.routed_at = atom.route, atom.at
                one.said |= {atom.at} if atom.says else set()
                one.hand_on(atom.output, at)
            elif isinstance(atom, v.Pause):
                one.pause = atom
            elif atom is Special.OPAQUE:
                one.route = one.output = v.OPAQUE
                self.note(Writes(at))
            elif v.kind_of(atom) is types.Content:
                one.said |= {at}
            else:
                plain.append(v.dumped(atom))
                continue
            paths.append(one)
        if plain:  # they stay together, since nothing shows that each of them happens
            paths.append(path.fork(Certainty.DOUBTFUL if paths else Certainty.SURE))
            paths[-1].hand_on(tuple(plain), at)
        return paths

    def check_after_pause(self, statement: ast.stmt, path: Path) -> None:
        how: Literal["effect", "state"] = "effect"
        trial = path.fork(Certainty.UNLIKELY)
        match statement:
            case ast.Assign([ast.Subscript(whole) | ast.Attribute(whole)]) | ast.AugAssign(
                ast.Subscript(whole) | ast.Attribute(whole)
            ):
                changed = self.value(whole, trial)
                acts = not any(isinstance(atom, v.Record | v.Items) for atom in changed)
                how = "state" if v.STATES.intersection(changed) else how
            case ast.Expr(ast.Yield(ast.expr() as yielded)):
                acts = not all(isinstance(atom, v.Pause) for atom in self.value(yielded, trial))
            case ast.Expr(ast.Call(callee) | ast.Await(ast.Call(callee))):
                acts = not all(map(_is_harmless, self.value(callee, trial)))
            case ast.Assign(_, ast.Call(callee) | ast.Await(ast.Call(callee))) | ast.Return(
                ast.Call(callee)
            ):
                owners = [getattr(atom, "of", atom) for atom in self.value(callee, trial)]
                acts = all(isinstance(a, v.Object) and not _is_harmless(a) for a in owners)
            case _:
                acts = False
        if acts:
            self.note(ActsAfterPause(self.place(statement), how))


def _is_harmless(callee: v.Atom) -> bool:
    """Logging, sleeping, making an object, or changing a local one."""
    owner = callee.of if isinstance(callee, v.Method) else callee
    it = owner.it if isinstance(owner, v.Object) else v.kind_of(owner)
    home = (getattr(it, "__module__", None) or "").partition(".")[0]
    is_class = owner is callee and isinstance(it, type)
    return is_class or home in ("builtins", "logging", "time", "asyncio")
