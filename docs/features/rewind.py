"""`rewind_async` takes a session back to how it was before a run."""

from google.adk import Event, Workflow
from google.adk.runners import InMemoryRunner
from google.adk.workflow import START

from tutorial_kit import launch, show


def add_item(node_input: str, basket: list[str] | None = None) -> Event:
    if basket is None:  # a rewound key is None too
        basket = []
    basket = [*basket, node_input]
    return Event(message=f"Basket: {', '.join(basket)}", state={"basket": basket})


root_agent = Workflow(name="shop", edges=[(START, add_item)])


async def main(text: str) -> None:
    runner = InMemoryRunner(node=root_agent)
    events = await runner.run_debug([text, "laptop"], user_id="u", session_id="s", quiet=True)
    undo = events[-1].invocation_id
    await runner.rewind_async(user_id="u", session_id="s", rewind_before_invocation_id=undo)
    events += await runner.run_debug("cable", user_id="u", session_id="s", quiet=True)
    for event in events:
        show(event)


if __name__ == "__main__":
    launch(main, samples=["dock"])
