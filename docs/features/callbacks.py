"""A callback runs before or after an agent's model call, and can change or replace it."""

from google.adk import Agent, Context, Workflow
from google.adk.models.llm_request import LlmRequest
from google.adk.runners import InMemoryRunner
from google.adk.workflow import START

from tutorial_kit import MODEL, launch, show


def without_addresses(text: str) -> str:
    words = ["[e-mail]" if "@" in word else word for word in text.split()]
    return " ".join(words)


def mask(callback_context: Context, llm_request: LlmRequest) -> None:
    """Return None to go on with the call, or an LlmResponse to answer in the model's place."""
    for content in llm_request.contents:
        for part in content.parts or []:
            if part.text:
                part.text = without_addresses(part.text)


writer = Agent(
    name="general_agent", model=MODEL, instruction="Answer briefly.", before_model_callback=mask
)
root_agent = Workflow(name="masking", edges=[(START, writer)])


async def main(text: str) -> None:
    for event in await InMemoryRunner(node=root_agent).run_debug(text, quiet=True):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["Where is my parcel? I am ann@example.com"])
