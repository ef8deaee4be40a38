"""A run that failed can go on under its `invocation_id`, without repeating finished nodes."""

from google.adk import Runner, Workflow
from google.adk.apps import App, ResumabilityConfig
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START

from tutorial_kit import launch, show, user_message

outages = [ConnectionError("the courier is down")]


def pack(node_input: str) -> str:
    return f"packed {node_input}"


def ship(node_input: str) -> str:
    if outages:
        raise outages.pop()
    return f"{node_input}, and shipped it"


root_agent = Workflow(name="dispatch", edges=[(START, pack, ship)])
app = App(
    name="depot", root_agent=root_agent, resumability_config=ResumabilityConfig(is_resumable=True)
)


async def main(text: str) -> None:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message = user_message(text)
    run = runner.run_async(user_id="u", session_id="s", invocation_id="job", new_message=message)
    try:
        async for event in run:
            show(event)
    except ConnectionError:
        # With no message, the id alone says which run to go on with.
        async for event in runner.run_async(user_id="u", session_id="s", invocation_id="job"):
            show(event)


if __name__ == "__main__":
    launch(main, samples=["order 8492"])
