"""The smallest graph that pauses and resumes. It needs google-adk and nothing else."""

import asyncio

from google.adk import Runner, Workflow
from google.adk.events import RequestInput
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from google.genai import types
from pydantic import BaseModel


class Decision(BaseModel):
    approved: bool


def ask_manager(node_input: str) -> RequestInput:
    """Returning a RequestInput pauses the run. The answer becomes this node's output."""
    return RequestInput(
        message=f"Do you approve? {node_input}",
        response_schema=Decision,
        payload={"answered_by": "manager"},
    )


def conclude(node_input: Decision) -> str:
    return "Approved." if node_input.approved else "Rejected."


root_agent = Workflow(name="approval", edges=[(START, ask_manager, conclude)])


async def main() -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)

    # The first call ends at the pause, which ADK reports as a long-running function call.
    message: types.Content = types.UserContent("A day off on Friday")
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        if event.long_running_tool_ids:
            [pause] = event.get_function_calls()
    print("paused:", (pause.args or {})["message"])

    # The second call resumes the run. Its message is the response to that function call.
    answer = types.FunctionResponse(id=pause.id, name=pause.name, response={"approved": True})
    message = types.Content(role="user", parts=[types.Part(function_response=answer)])
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        print(f"{event.node_info.name}: {event.output}")


if __name__ == "__main__":
    asyncio.run(main())
