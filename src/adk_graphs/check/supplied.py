"""The state that comes from outside a graph: from its caller, or from a plugin."""

import ast
from collections.abc import Iterable

from google.adk.workflow import START

from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.comments import comments_in
from adk_graphs.check.nodes import Reader
from adk_graphs.check.reading.calls import is_readable
from adk_graphs.source import File, Place


def from_callers(file: File) -> set[str | None]:
    """The keys that a comment declares, or that the file gives to a session or a run."""
    given = [
        keyword.value
        for call in file.parts
        if isinstance(call, ast.Call)
        for keyword in call.keywords
        if keyword.arg in ("state", "state_delta", "initial_state")
        and not ast.unparse(call.func).endswith(("Event", "EventActions"))
    ]
    keys: set[str | None] = {*comments_in(file.data).supplied}
    for state in given:
        names = state.keys if isinstance(state, ast.Dict) else [None]
        keys |= {str(k.value) if isinstance(k, ast.Constant) else None for k in names}
    if None in keys:  # it is built elsewhere, so any word in the file may be a key
        keywords = {part.arg for part in file.parts if isinstance(part, ast.keyword) and part.arg}
        return {*file.strings, *keywords, *keys} - {None}
    return keys


def from_plugins(plugins: Iterable[object], reader: Reader, near: Place) -> set[str | None]:
    """The kit's own plugins are left out, since they write none."""
    found = Behaviour(START, near, [])
    for plugin in plugins:
        for name in dir(type(plugin)):
            hook = getattr(type(plugin), name) if name.endswith("_callback") else None
            if is_readable(hook) and not hook.__module__.startswith("tutorial_kit."):
                reader.hook(getattr(plugin, name), found)
    return found.writes
