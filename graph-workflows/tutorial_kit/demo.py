"""A script's graph for ADK's own tools, which choose the user id themselves."""

from functools import cache

from google.adk import Workflow

from storefront.sample import sample_shop
from tutorial_kit import catalog


@cache
def graph(name: str, user: str = "user") -> Workflow:
    """In the shop, `user` is Alice. The dev UI says "user", and `adk run` says "test_user"."""
    script = catalog.load(catalog.find(name))
    build = getattr(script, "build_workflow", None)
    workflow: Workflow = build(sample_shop(alice=user)) if build else script.root_agent
    return workflow
