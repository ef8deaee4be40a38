"""A script's graph for ADK's own tools, which choose the user id themselves."""

from functools import cache

from google.adk import Workflow
from google.adk.apps import App

from storefront.sample import sample_shop

from . import catalog
from .attachments import with_attachments
from .model.chosen import choose_for_demo


@cache
def graph(name: str, user: str = "user") -> Workflow:
    """In the shop, `user` is Alice. The dev UI says "user", and `adk run` says "test_user"."""
    choose_for_demo()
    script = catalog.load(catalog.find(name))
    if hasattr(script, "build_workflow"):
        workflow: Workflow = script.build_workflow(sample_shop(alice=user))
    elif hasattr(script, "app"):
        workflow = script.app.root_agent
    else:
        workflow = script.root_agent
    return workflow


def app(name: str, user: str = "user", app_name: str = "demo") -> App:
    """The same graph with the script's plugins, and with one that reads attached text files."""
    workflow = graph(name, user)
    own: App | None = getattr(catalog.load(catalog.find(name)), "app", None)
    own = own or App(name=app_name, root_agent=workflow)
    return with_attachments(own.model_copy(update={"name": app_name, "root_agent": workflow}))
