"""Running a second graph on a copy of a session, where it can change nothing in the real one."""

import logging
from copy import deepcopy

from google.adk import Event, Runner, Workflow
from google.adk.agents import InvocationContext
from google.adk.apps import App
from google.adk.events import get_active_events
from google.adk.plugins import BasePlugin
from google.adk.sessions import InMemorySessionService
from google.genai import types

from .errors import explain
from .events import text_in

MAX_MESSAGES = 100

logger = logging.getLogger(__name__)


async def reply_aside(
    graph: Workflow, context: InvocationContext, without: BasePlugin
) -> list[str]:
    """What `graph` says to the session's last message.

    The copy has the state and the recent chat. It has no pause, and so no pause's question.
    """
    real, sessions = context.session, InMemorySessionService()
    state = deepcopy(real.state)
    copy = await sessions.create_session(
        app_name=real.app_name, user_id=real.user_id, session_id=real.id, state=state
    )
    *earlier, last = get_active_events(real.events)
    for event in [event for event in earlier if text_in(event)][-MAX_MESSAGES:]:
        role = "user" if event.author == "user" else "model"
        said = types.Content(role=role, parts=[types.Part(text=text_in(event))])
        await sessions.append_event(copy, Event(author=event.author, content=said))
    plugins = [plugin for plugin in context.plugin_manager.plugins if plugin is not without]
    app = App(name="meanwhile", root_agent=graph, plugins=plugins)
    runner = Runner(app=app, app_name=real.app_name, session_service=sessions)
    events = runner.run_async(user_id=real.user_id, session_id=real.id, new_message=last.content)
    try:
        return [text_in(event) async for event in events if not event.partial]
    except Exception as error:  # the pause is unharmed, so the chat goes on
        logger.warning("The graph %s failed. %s", graph.name, " ".join(explain(error)))
        return ["I cannot answer that just now."]
