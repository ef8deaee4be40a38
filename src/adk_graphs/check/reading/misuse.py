"""Noticing a key or an attribute that a value from ADK cannot have."""

import ast

from google.adk import Context
from google.adk.sessions import State

from adk_graphs.check import values as v
from adk_graphs.check.facts import Lacks, Misreads
from adk_graphs.check.reading.frame import Frame, Path
from adk_graphs.check.values import Atom, Special, Value

_CLASSES: dict[Atom, type] = {Special.CONTEXT: Context, Special.STATE: State}


def lacks_attribute(kind: type | None, name: str) -> bool:
    if name.startswith("_") or hasattr(kind, name):
        return False
    if v.is_model(kind):
        return kind.model_config.get("extra") != "allow" and name not in kind.model_fields
    return kind in (str, dict, list, type(None), Context, State)


def lacks_key(atom: Atom, name: object) -> bool:
    kind, keys = v.kind_of(atom), v.keys_of(atom)
    if kind is dict:
        return keys is not None and name not in keys
    if v.is_model(kind):
        return not hasattr(kind, "__getitem__")
    return kind is type(None) or (kind in (str, list) and isinstance(name, str))


class Misuse(Frame):
    def misread(self, use: str, whole: Value, at: ast.expr, path: Path) -> None:
        """Only what ADK hands over is judged, since it has checked or made that value's type."""
        if whole and self.is_sure(path) and (whole in self.reading.received or v.is_free(whole)):
            self.note(Misreads(self.place(at), use, whole[0]))

    def check_attribute(self, whole: Value, name: str, at: ast.expr, path: Path) -> None:
        if all(lacks_attribute(v.kind_of(atom), name) for atom in whole):
            self.misread(f".{name}", whole, at, path)
        owner = _CLASSES.get(whole[0]) if len(whole) == 1 else None
        if owner and lacks_attribute(owner, name):
            self.lacks(owner, name, at, path)

    def check_key(self, whole: Value, key: Value, at: ast.expr, path: Path) -> None:
        match key:
            case [v.Const(str() | int() as name)] if all(lacks_key(a, name) for a in whole):
                self.misread(f"[{name!r}]", whole, at, path)

    def lacks(self, owner: type, name: str, at: ast.expr, path: Path) -> None:
        if self.is_sure(path):
            self.note(Lacks(self.place(at), owner, name))
