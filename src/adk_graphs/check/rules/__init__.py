"""The rules, by kind. Importing a module registers its rules."""

from adk_graphs.check.rules import data, joins, pauses, routes, shape

__all__ = ["data", "joins", "pauses", "routes", "shape"]
