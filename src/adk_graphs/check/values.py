"""What an expression can be, as far as reading the code tells.

A `Value` is a tuple of possibilities. `DATA` and `OPAQUE` stand for what could not be followed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeGuard, Union, get_args, get_origin

from pydantic import BaseModel

from adk_graphs.source import Place

MAX_POSSIBILITIES = 512


class Special(Enum):
    DATA = auto()  # anything but an Event
    OPAQUE = auto()  # anything at all
    UNSET = auto()  # the route of a node that sets none
    CONTEXT = auto()
    SESSION = auto()  # or anything else that leads to state, but is no Context
    STATE = auto()
    RAW_STATE = auto()  # state as a plain dict
    ACTIONS = auto()
    ANSWERS = auto()  # ctx.resume_inputs


@dataclass(frozen=True)
class Const:
    value: Any
    at: Place | None = None
    # A "sample" was written outside the function, so other values may take its place one day.
    origin: Literal["literal", "sample", "type"] = "literal"
    maybe: bool = False  # it cannot be ruled out, but nothing shows that it happens
    kind: type = field(init=False)  # keeps True apart from 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", type(self.value))


@dataclass(frozen=True, eq=False)
class Typed:
    """Some value of a type."""

    hint: Any
    free: bool = False  # a user or a model wrote it
    dumped: bool = False  # a model that has become a dict
    case: Literal["lower", "upper", None] = None


@dataclass(frozen=True)
class Template(Typed):
    text: str = "*"  # of an f-string, with a * for each value


@dataclass(frozen=True, eq=False)
class Record:
    """A dict."""

    fields: dict[Any, "Value"]
    open: bool = False  # it may have other keys


@dataclass(frozen=True, eq=False)
class Items:
    """A list, tuple or set. Unless `exact`, it holds any number of these, in any order."""

    items: tuple["Value", ...]
    exact: bool = True


@dataclass(frozen=True, eq=False)
class Emit:
    """An Event, or the EventActions for one."""

    at: Place
    route: "Value"
    output: "Value"
    says: bool = False
    maybe: bool = False


@dataclass(frozen=True, eq=False)
class Pause:
    at: Place
    answer: "Value"


@dataclass(frozen=True)
class Object:
    """A function, class, module or other object that exists now."""

    it: Any = field(compare=False)
    identity: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", id(self.it))


@dataclass(frozen=True)
class Method:
    of: "Atom"
    name: str


Atom = Special | Const | Typed | Record | Items | Emit | Pause | Object | Method
Value = tuple[Atom, ...]

DATA: Value = (Special.DATA,)
OPAQUE: Value = (Special.OPAQUE,)
UNSET: Value = (Special.UNSET,)
NONE: Value = (Const(None),)
BOOL: Value = (Const(True, origin="type"), Const(False, origin="type"))
TEXT: Value = (Typed(str),)
FREE_TEXT: Value = (Typed(str, free=True),)
FREE_DATA: Value = (Typed(Any, free=True),)
STATES = frozenset({Special.STATE, Special.RAW_STATE})
HANDLES = STATES | {Special.CONTEXT, Special.SESSION, Special.ACTIONS}


def union(values: Iterable[Value]) -> Value:
    atoms = tuple(dict.fromkeys(atom for value in values for atom in value))
    return atoms if len(atoms) <= MAX_POSSIBILITIES else OPAQUE


def is_model(hint: object) -> TypeGuard[type[BaseModel]]:
    return isinstance(hint, type) and issubclass(hint, BaseModel)


def is_none(atom: Atom) -> bool:
    return isinstance(atom, Const) and atom.value is None


def is_free(value: Value) -> bool:
    return any(isinstance(atom, Typed) and atom.free for atom in value)


def constants(value: Value) -> list[Any] | None:
    """The possibilities, if all are known."""
    known = [atom.value for atom in value if isinstance(atom, Const)]
    return known if len(known) == len(value) else None


def possibly(value: Value) -> Value:
    """The same possibilities, with nothing to show that any one of them happens."""
    return tuple(replace(a, maybe=True) if isinstance(a, Const | Emit) else a for a in value)


def unlikely(value: Value) -> Value:
    """What is left of a value from a branch that seems never to be taken."""
    return tuple(a for a in possibly(value) if not isinstance(a, Typed | Record))


def vague(value: Value) -> Value:
    return TEXT if value and all(kind_of(atom) is str for atom in value) else DATA


def alternatives(hint: Any) -> list[Any]:
    if get_origin(hint) in (Union, UnionType):
        return [one for arg in get_args(hint) for one in alternatives(arg)]
    return [hint]


def of_type(hint: Any, free: bool = False, dumped: bool = False) -> Value:
    origin, args = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return union(of_type(arg, free, dumped) for arg in args)
    if origin is Annotated:  # which may constrain it
        return of_type(args[0], False, dumped)
    if origin is Literal:
        return tuple(Const(arg, origin="type") for arg in args)
    if hint is bool:
        return BOOL
    if hint in (None, NoneType):
        return (Const(None, origin="type", maybe=not free),)
    if isinstance(hint, type) and issubclass(hint, Enum):
        return tuple(Const(member, origin="type") for member in hint)
    if hint in (Any, object) or not isinstance(origin or hint, type):
        return FREE_DATA if free and hint is Any else DATA
    if is_model(hint) and hint.__pydantic_root_model__:
        return DATA
    return (Typed(hint, free, dumped),)


def has_validators(model: type[BaseModel]) -> bool:
    found = model.__pydantic_decorators__
    return bool(found.field_validators or found.model_validators or found.validators)


def field_of(atom: Typed, name: str) -> Value:
    info = atom.hint.model_fields[name]
    patterned = any(getattr(rule, "pattern", None) for rule in info.metadata)
    if atom.hint.__module__.startswith("google."):  # where every field is optional
        return tuple(a for a in of_type(info.annotation, atom.free, atom.dumped) if not is_none(a))
    free = atom.free and not (patterned or has_validators(atom.hint))
    value = of_type(info.annotation, free, atom.dumped)
    value = value if atom.free else possibly(value)  # code may use only some of a type's values
    return DATA if atom.hint.model_config.get("use_enum_values") else value


def kind_of(atom: Atom) -> type | None:
    """The class of the value, where that is certain."""
    match atom:
        case Const():
            return atom.kind
        case Record():
            return dict
        case Items():
            return list
        case Typed() if atom.hint is not Any:
            kind = get_origin(atom.hint) or atom.hint
            return dict if issubclass(kind, dict) or (atom.dumped and is_model(kind)) else kind
    return None


def keys_of(atom: Atom) -> list[Any] | None:
    """Every key that a dict or a model can have, if that is known."""
    if isinstance(atom, Record):
        return None if atom.open else list(atom.fields)
    if isinstance(atom, Typed) and is_model(atom.hint):
        model = atom.hint
        renames = any(info.alias for info in model.model_fields.values())
        plain = not (renames or model.__pydantic_decorators__.model_serializers)
        if plain and model.model_config.get("extra") != "allow":
            return [*model.model_fields, *model.model_computed_fields]
    return None


def can_equal(atom: Atom, constant: object) -> bool:
    if isinstance(atom, Const):
        return bool(atom.value == constant)
    if isinstance(atom, Typed) and atom.hint is str:
        cased = getattr(str, atom.case or "__str__")
        return isinstance(constant, str) and cased(constant) == constant
    return not (constant is None and (kind_of(atom) or isinstance(atom, Emit | Pause | Object)))


def parts_of(atom: Atom) -> Iterable[Value]:
    return atom.fields.values() if isinstance(atom, Record) else getattr(atom, "items", ())


def elements(value: Value) -> Value:
    """What a `for` loop over the value yields."""

    def of(atom: Atom) -> Value:
        if isinstance(atom, Items):
            return union(atom.items)
        if isinstance(atom, Record) and not atom.open:
            return tuple(Const(key, origin="sample") for key in atom.fields)
        if isinstance(atom, Typed) and get_origin(atom.hint) in (list, set):
            return of_type([*get_args(atom.hint), Any][0], atom.free, atom.dumped)
        return OPAQUE if atom is Special.OPAQUE else DATA

    return union(map(of, value))


def dumped(atom: Atom) -> Atom:
    """As `model_dump` leaves it."""
    return replace(atom, dumped=True) if isinstance(atom, Typed) and is_model(atom.hint) else atom


def handed_on(value: Value, depth: int = 3) -> Value:
    """An output as the next node sees it."""

    def one(atom: Atom) -> Atom:
        match atom:
            case Const() if atom.origin == "literal":
                return replace(atom, origin="sample", at=None)
            case Const() | Typed():
                return atom
            case Record() if depth:
                fields = {key: handed_on(v, depth - 1) for key, v in atom.fields.items()}
                return replace(atom, fields=fields)
            case Items() if depth:
                return replace(atom, items=tuple(handed_on(v, depth - 1) for v in atom.items))
        return Special.DATA

    few = len(value) <= 2 * 2**depth or constants(value)
    return union([tuple(map(one, value))]) if few else DATA


def of_object(it: object, depth: int = 0) -> Value:
    """The value of a global, a default or a closure's variable."""
    if it is None or isinstance(it, str | int | float | Enum):
        return (Const(it, origin="sample"),)
    if not isinstance(it, dict | list | tuple | set | frozenset):
        return (Object(it),)
    if not 0 < len(it) <= MAX_POSSIBILITIES or depth > 2:
        return DATA
    if isinstance(it, dict):
        if depth or type(it) is not dict:  # rows of sample data, or a defaultdict
            return DATA
        return (Record({key: of_object(item, depth + 1) for key, item in it.items()}),)
    ordered = sorted(it, key=repr) if isinstance(it, set | frozenset) else it
    return (Items(tuple(of_object(item, depth + 1) for item in ordered)),)
