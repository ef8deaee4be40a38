"""`max_llm_calls` ends a run that has called models too often."""

from google.adk import Agent, Event, Runner, Workflow
from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START

from tutorial_kit import MODEL, launch, show, user_message

drafter = Agent(name="drafter", model=MODEL, instruction="Write a short reply.")


def never_satisfied() -> Event:  # adk-graphs: ignore[endless-cycle]
    return Event(route="again")


root_agent = Workflow(name="endless", edges=[(START, drafter, never_satisfied, {"again": drafter})])


async def main(text: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    config = RunConfig(max_llm_calls=2)
    message = user_message(text)
    run = runner.run_async(user_id="u", session_id="s", new_message=message, run_config=config)
    try:
        async for event in run:
            show(event)
    except LlmCallsLimitExceededError:
        print("Stopped at the limit.")


if __name__ == "__main__":
    launch(main, samples=["My parcel arrived damaged"])
