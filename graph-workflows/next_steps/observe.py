"""Observing: a plugin counts each run's calls and tokens, and OpenTelemetry times every node.

Use a plugin for figures of your own, and spans to see where the time went. Neither
changes the graph.

    python observe.py "Where is my parcel?"
"""

import sys
from dataclasses import dataclass
from typing import Any

from google.adk import Agent, Context, Runner, Workflow
from google.adk.agents import InvocationContext
from google.adk.apps import App
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from tutorial_kit import MODEL, Cost, launch, show, user_message


@dataclass
class Figures:
    cost: Cost
    tool_calls: int = 0


class Meter(BasePlugin):
    """ADK calls a plugin for every run, agent and tool. Returning None leaves the run as it is."""

    def __init__(self) -> None:
        super().__init__(name="meter")
        # One plugin serves all runs, also at the same time, so each run has its own figures.
        self.runs: dict[str, Figures] = {}

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        # A reply that is cut off or asked for again costs money, but reaches no callback.
        # So MODEL itself reports every reply to the Cost that this run has started.
        self.runs[invocation_context.invocation_id] = Figures(cost=Cost().start())

    async def after_model_callback(
        self, *, callback_context: Context, llm_response: LlmResponse
    ) -> None:
        """This adds the replies of any agent that does not use MODEL."""
        self.runs[callback_context.invocation_id].cost.add(llm_response)

    async def before_tool_callback(self, *, tool_context: Context, **_: Any) -> None:
        self.runs[tool_context.invocation_id].tool_calls += 1

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        self.report(invocation_context.invocation_id, failed=False)

    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        """ADK skips `after_run_callback` for a run that fails, although its calls cost money."""
        self.report(invocation_context.invocation_id, failed=True)

    def report(self, run_id: str, failed: bool) -> None:
        """Send the figures to your metrics system here."""
        figures = self.runs.pop(run_id, None)
        if figures is None:  # the run failed before it began
            return
        figures.cost.stop()
        print(
            f"meter   model_calls={figures.cost.calls}, tokens={figures.cost.tokens}, "
            f"tool_calls={figures.tool_calls}, failed={failed}"
        )


def tidy(node_input: str) -> str:
    return " ".join(node_input.split())


def list_orders() -> dict[str, str]:
    """List the customer's orders: each number, with its status."""
    return {"8492": "shipped"}


order_assistant = Agent(
    name="order_assistant",
    model=MODEL,
    instruction="Help with the customer's orders. Say only what a tool has told you.",
    tools=[list_orders],
)

root_agent = Workflow(name="observed_workflow", edges=[(START, tidy, order_assistant)])
app = App(name="observed", root_agent=root_agent, plugins=[Meter()])


class WithoutErrorText(SimpleSpanProcessor):
    """An error's message can quote a customer or a reply, so a span keeps only that it failed."""

    def on_end(self, span: ReadableSpan) -> None:
        without_text = ReadableSpan(
            name=span.name,
            context=span.context,
            parent=span.parent,
            resource=span.resource,
            attributes=span.attributes,
            kind=span.kind,
            status=trace.Status(span.status.status_code),
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=span.instrumentation_scope,
        )
        super().on_end(without_text)


def one_line(span: ReadableSpan) -> str:
    """A span is printed when it ends, so it comes after the spans inside it."""
    assert span.start_time and span.end_time
    milliseconds = (span.end_time - span.start_time) / 1_000_000
    return f"span    {span.name:<36} {milliseconds:5.0f} ms\n"


def export_spans() -> None:
    """ADK makes spans in any case. They go nowhere until the process has a provider."""
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):  # a process can set one only once
        provider = TracerProvider()
        trace.set_tracer_provider(provider)
    # In production, use your collector's exporter, and base the processor on BatchSpanProcessor.
    exporter = ConsoleSpanExporter(out=sys.stdout, formatter=one_line)
    provider.add_span_processor(WithoutErrorText(exporter))


async def main(ticket: str) -> None:
    export_spans()
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["What have I ordered?"])
