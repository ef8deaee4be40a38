"""Whether a value can pass pydantic's validation for a type, and what it becomes."""

import re
from typing import Any, get_origin

from google.genai import types

from adk_graphs.check import values as v
from adk_graphs.check.values import Atom, Typed

MESSAGE: v.Value = (Typed(types.Content, free=True),)  # what START hands on
_SCALARS = (str, int, float, bool, type(None))
_WORDS = {str: "text", dict: "a dict", list: "a list", type(None): "None", float: "a number"}


def describe(atom: Atom) -> str:
    kind = v.kind_of(atom)
    if isinstance(atom, Typed) and atom.dumped and v.is_model(atom.hint):
        return f"a dict of {atom.hint.__name__}'s fields"
    return _WORDS.get(kind) or f"an instance of {name_of(kind)}" if kind else "a value"


def name_of(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else re.sub(r"[\w<>]+\.", "", str(hint))


def misfit(atom: Atom, hint: Any) -> str | None:
    """What the value is, if it certainly does not fit."""
    reasons = [_misfit(atom, option) for option in v.alternatives(hint)]
    return reasons[0] if all(reasons) else None


def _misfit(atom: Atom, hint: Any) -> str | None:
    kind, wanted = v.kind_of(atom), get_origin(hint) or hint
    is_plain = kind in (*_SCALARS, dict, list) or (v.is_model(kind) and kind is not types.Content)
    if kind is None or not is_plain:
        return None
    if wanted in _SCALARS:  # pydantic turns text into a number, but nothing into text or None
        is_converted = kind in _SCALARS and wanted not in (str, type(None)) and not v.is_none(atom)
        return None if kind is wanted or is_converted else describe(atom)
    if wanted is list:
        return None if kind is list or v.is_model(kind) else describe(atom)
    if wanted is dict:
        return None if kind is dict else describe(atom)
    if v.is_model(wanted) and not wanted.__pydantic_root_model__:
        return _misfit_of_model(atom, kind, wanted)
    return None


def _misfit_of_model(atom: Atom, kind: type, model: Any) -> str | None:
    if model.__pydantic_decorators__.model_validators or model.model_config.get("from_attributes"):
        return describe(atom) if v.is_none(atom) else None
    if kind is not dict:
        return None if issubclass(kind, model) else describe(atom)
    keys, fields = v.keys_of(atom), model.model_fields.items()
    required = [name for name, info in fields if info.is_required() and not info.validation_alias]
    missing = [repr(name) for name in required if keys is not None and name not in keys]
    return f"a dict without {', '.join(missing)}" if missing else None


def all_misfit(value: v.Value, hint: Any) -> str | None:
    """One possibility that does not fit proves nothing: it may never come this way."""
    reasons = [misfit(atom, hint) for atom in value]
    return reasons[0] if reasons and all(reasons) else None


def converted(incoming: v.Value, hint: Any) -> v.Value:
    """An input, once ADK has converted it to a parameter's type."""
    if hint in (None, Any, object):
        return incoming

    def one(atom: Atom) -> v.Value:
        kind, declared = v.kind_of(atom), v.of_type(hint, v.is_free((atom,)))
        if atom in MESSAGE:
            return tuple(a for a in declared if not v.is_none(a))
        if kind not in (list, None) and kind in map(v.kind_of, declared):
            return (atom,)
        return declared if v.is_free((atom,)) else v.possibly(declared)

    return v.union(map(one, incoming))
