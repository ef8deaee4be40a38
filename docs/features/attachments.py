"""A file comes in as a part of the message, and is kept as an artifact."""

from google.adk import Context, Event, Runner, Workflow
from google.adk.artifacts import InMemoryArtifactService
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from google.genai import types

from tutorial_kit import launch, show


async def keep_files(ctx: Context, node_input: types.Content) -> list[str]:
    names: list[str] = []
    for part in node_input.parts or []:
        if part.inline_data:
            name = f"upload-{len(names)}"  # our own name, not the sender's
            await ctx.save_artifact(name, part)
            names.append(name)
    return names


async def measure(ctx: Context, node_input: list[str]) -> Event:
    size = 0
    for name in node_input:
        file = await ctx.load_artifact(name)
        if file and file.inline_data and file.inline_data.data:
            size += len(file.inline_data.data)
    return Event(message=f"We kept {size} bytes.")


root_agent = Workflow(name="uploads", edges=[(START, keep_files, measure)])


async def main(text: str) -> None:
    runner = Runner(
        node=root_agent,
        session_service=InMemorySessionService(),
        artifact_service=InMemoryArtifactService(),
        auto_create_session=True,
    )
    file = types.Part.from_bytes(data=b"USB-C Dock, 89.00", mime_type="text/csv")
    message = types.UserContent([types.Part(text=text), file])
    async for event in runner.run_async(user_id="u", session_id="s", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["Here is my receipt"])
