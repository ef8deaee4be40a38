"""`require_confirmation` pauses before a node, and runs it only after a yes."""

from google.adk import Event, Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, node
from google.genai import types

from tutorial_kit import Sample, answer_pause, launch, show


@node(require_confirmation=True)
def publish(node_input: str) -> dict[str, str]:
    return {"published": node_input}


def report(node_input: dict[str, str]) -> Event:
    """This runs after a no as well."""
    return Event(message="Nothing was published." if "error" in node_input else "Published.")


root_agent = Workflow(name="publishing", edges=[(START, publish, report)])


async def main(text: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    message: types.Content | None = types.UserContent(text)
    while message:
        async for event in runner.run_async(user_id="u", session_id="s", new_message=message):
            show(event)
        message = await answer_pause(runner, "u", "s")


if __name__ == "__main__":
    no = Sample("report.pdf", answers=[{"confirmed": False}])
    yes = Sample("report.pdf", answers=[{"confirmed": True}])
    launch(main, samples=[no, yes])
