"""The rules, by kind. Importing a module registers its rules."""

from adk_graphs.check.rules import agents, code, data, joins, pauses, routes, shape, state

__all__ = ["agents", "code", "data", "joins", "pauses", "routes", "shape", "state"]
