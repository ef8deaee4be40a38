"""Reading the methods of text, dicts and models, and what changes an object."""

import ast
from dataclasses import replace
from typing import Any

from adk_graphs.check import values as v
from adk_graphs.check.facts import Changes, Misreads, Writes
from adk_graphs.check.reading.adk import AdkCalls, Call
from adk_graphs.check.reading.frame import Path
from adk_graphs.check.reading.misuse import lacks_key
from adk_graphs.check.values import DATA, Atom, Const, Items, Record, Special, Typed, Value
from adk_graphs.source import root_name


def as_text(atom: Atom) -> Atom:
    if isinstance(atom, Const):
        return replace(atom, value=str(atom.value))
    return atom if v.kind_of(atom) is str else Typed(str, free=v.is_free((atom,)))


def _text_method(of: Atom, name: str, call: Call) -> Value | None:
    free = v.is_free((of,))
    if name in ("lower", "casefold", "upper", "strip") and isinstance(of, Const) and not call.args:
        return (replace(of, value=getattr(str, name)(of.value)),)
    if name in ("lower", "casefold", "upper"):
        return (Typed(str, free, case="upper" if name == "upper" else "lower"),)
    if name.endswith("strip") or name.startswith("remove"):
        return (Typed(str, free, case=of.case if isinstance(of, Typed) else None),)
    if v.kind_of(of) is not str and not free:  # others have methods of these names too
        return None
    if "split" in name or "partition" in name:
        return (Typed(list[str], free),)
    return (Typed(str, free),) if name in ("format", "join", "replace", "title") else DATA


class Methods(AdkCalls):
    def known_method(self, of: Atom, name: str, call: Call) -> Value | None:
        kind = v.kind_of(of)
        owner = of.it if isinstance(of, v.Object) else kind
        if hasattr(str, name) and (kind is str or owner is None):
            return _text_method(of, name, call)
        if kind is dict or (isinstance(of, Typed) and of.hint is Any):
            return self._get(of, call) if name == "get" else _view(of, name)
        match name if v.is_model(owner) else None:
            case "model_validate" | "model_validate_json":
                return v.of_type(owner, free=v.is_free(call.given(0)))
            case "model_dump":
                plain = not call.args and call.keywords.keys() <= {"exclude_none"}
                return (v.dumped(of) if plain else Typed(dict),)
            case "model_dump_json":
                return v.TEXT
        return None

    def _get(self, of: Atom, call: Call) -> Value:
        key, default = call.given(0), call.given(1, default=v.NONE)
        keys = v.constants(key)
        if keys and len(keys) == 1 and lacks_key(of, keys[0]):
            if (of,) in self.reading.received or v.is_free((of,)):
                self.note(Misreads(self.place(call.at), f".get({keys[0]!r})", of))
            call.path.idle = True
        is_table = isinstance(of, Record) and not of.open
        if isinstance(of, Record) and is_table and keys is not None:
            declared = any(isinstance(atom, Const) and atom.origin == "type" for atom in key)
            return v.union(of.fields.get(k, default if declared else default + DATA) for k in keys)
        if not is_table or (default == v.NONE and not v.is_free(key)):
            default = v.possibly(default)
        return v.union([self.item(of, key, call.at, call.path), default])

    def changed(
        self, whole: ast.expr, path: Path, old: Atom | None = None, new: Atom | None = None
    ) -> None:
        """Something in `whole` has been changed: into `new`, or beyond knowing."""
        root = root_name(whole)
        self.note(Changes(self.place(whole)))
        path.forget(root)
        if old and new and (isinstance(whole, ast.Name) or isinstance(old, v.Emit)):
            path.swap(old, new)
            return
        for atom in [*path.names.get(root or "", ()), old or Special.DATA]:
            self.forget(atom, whole, path)

    def forget(self, atom: Atom, at: ast.expr, path: Path) -> None:
        """Nothing is known any longer of what the object holds."""
        kind = v.kind_of(atom)
        if isinstance(atom, v.Emit | v.Pause):
            path.swap(atom, Special.OPAQUE)
        elif isinstance(atom, Record | Items | Typed) and kind is not str:
            path.swap(atom, Typed(kind) if kind and kind is not list else Special.DATA)
            stored = [key for key, reply in self.reading.state.items() if atom in reply]
            self.note(*(Writes(self.place(at), key) for key in stored))


def _view(of: Atom, name: str) -> Value:
    if isinstance(of, Record) and not of.open and name == "items":
        pairs = zip(v.elements((of,)), of.fields.values(), strict=False)
        return (Items(tuple((Items(((key,), value)),) for key, value in pairs)),)
    return (replace(of),) if name == "copy" and isinstance(of, Record | Typed) else DATA
