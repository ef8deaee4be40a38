"""Whether a value can pass pydantic's validation for a type, and what it becomes."""

from enum import Enum
from typing import Annotated, Any, Literal, get_args, get_origin

from google.genai import types
from pydantic import TypeAdapter, ValidationError

from adk_graphs.check import values as v
from adk_graphs.check.values import Atom, Const, Items, Record, Typed

MESSAGE: v.Value = (Typed(types.Content, free=True),)  # what START hands on
_SCALARS = (str, int, float, bool, type(None))
_WORDS = {str: "text", dict: "a dict", list: "a list", type(None): "None", float: "a number"}


def describe(atom: Atom) -> str:
    kind = v.kind_of(atom)
    if isinstance(atom, Typed) and atom.dumped and v.is_model(atom.hint):
        return f"a dict of {atom.hint.__name__}'s fields"
    return _WORDS.get(kind) or f"a value of type {name_of(kind)}" if kind else "a value"


def name_of(hint: Any) -> str:
    if get_origin(hint) in (list, dict):
        return f"{get_origin(hint).__name__}[{', '.join(map(name_of, get_args(hint)))}]"
    if len(options := v.alternatives(hint)) > 1:
        return " | ".join(map(name_of, options))
    return hint.__name__ if isinstance(hint, type) else str(hint).removeprefix("typing.")


def misfit(atom: Atom, hint: Any) -> str | None:
    """What the value is, if it certainly does not fit."""
    reasons = [_misfit(atom, option) for option in v.alternatives(hint)]
    return reasons[0] if all(reasons) else None


def _misfit(atom: Atom, hint: Any) -> str | None:
    kind, wanted = v.kind_of(atom), get_origin(hint) or hint
    if kind is None or kind is types.Content or wanted is Annotated:
        return None
    if not (kind in (*_SCALARS, dict, list) or v.is_model(kind)):
        return None
    is_choice = wanted is Literal or (isinstance(wanted, type) and issubclass(wanted, Enum))
    if wanted in _SCALARS or is_choice:
        if kind not in _SCALARS:
            return describe(atom)
        if isinstance(atom, Const):
            return None if _validates(atom.value, hint) else _shown(atom)
        return (
            describe(atom) if wanted is type(None) or (wanted is str and kind is not str) else None
        )
    if wanted is list:
        if kind is not list:
            return None if v.is_model(kind) else describe(atom)
        certain = isinstance(atom, Typed) or (isinstance(atom, Items) and atom.items)
        inside = all_misfit(v.elements((atom,)), [*get_args(hint), Any][0]) if certain else None
        return inside and f"a list that holds {inside}"
    if wanted is dict:
        return None if kind is dict else describe(atom)
    if v.is_model(wanted) and not wanted.__pydantic_root_model__:
        return _misfit_of_model(atom, kind, wanted)
    return None


def _misfit_of_model(atom: Atom, kind: type, model: Any) -> str | None:
    converts = model.__pydantic_decorators__.model_validators or model.model_config.get(
        "from_attributes"
    )
    if converts and kind is not type(None):
        return None
    if kind is not dict:
        return None if issubclass(kind, model) else describe(atom)
    keys = v.keys_of(atom)
    plain = {name: info for name, info in model.model_fields.items() if not info.validation_alias}
    missing = [
        n for n, info in plain.items() if info.is_required() and keys is not None and n not in keys
    ]
    if missing:
        return f"a dict without {', '.join(map(repr, missing))}"
    for name, info in ({} if v.has_validators(model) else plain).items():
        value: v.Value = ()
        if isinstance(atom, Record):
            value = atom.fields.get(name, ())
        elif isinstance(atom, Typed) and keys and name in atom.hint.model_fields:
            # An absent field is left out, and nested models are not compared: they may recurse.
            value = tuple(a for a in v.field_of(atom, name) if v.kind_of(a) is str)
        converting = any(hasattr(rule, "func") for rule in info.metadata)
        if not converting and (inside := all_misfit(value, info.annotation)):
            return f"a dict whose {name!r} is {inside}"
    return None


def all_misfit(value: v.Value, hint: Any) -> str | None:
    """One possibility that does not fit proves nothing: it may never come this way."""
    reasons = [misfit(atom, hint) for atom in value]
    return reasons[0] if reasons and all(reasons) else None


def _validates(value: object, hint: Any) -> bool:
    if type(value) is hint:
        return True
    try:
        TypeAdapter(hint).validate_python(value)
    except ValidationError:
        return False
    return True


def _shown(atom: Const) -> str:
    return repr(atom.value) if len(repr(atom.value)) <= 40 else describe(atom)


def converted(incoming: v.Value, hint: Any) -> v.Value:
    """An input, once ADK has converted it to a parameter's type."""
    if hint in (None, Any, object):
        return incoming

    def one(atom: Atom) -> v.Value:
        kind, declared = v.kind_of(atom), v.of_type(hint, v.is_free((atom,)))
        if atom in MESSAGE:
            return tuple(a for a in declared if not v.is_none(a))
        if kind is not list and any(
            isinstance(a, Typed) and v.kind_of(a) is kind for a in declared
        ):
            return (atom,) if kind else declared
        if isinstance(atom, Const) and (choices := v.constants(declared)):
            return (
                tuple(a for a, c in zip(declared, choices, strict=True) if c == atom.value)
                or v.DATA
            )
        return declared if v.is_free((atom,)) else v.possibly(declared)

    return v.union(map(one, incoming))
