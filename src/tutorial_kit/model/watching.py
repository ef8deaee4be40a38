"""Watching the model calls of the current task: what is sent, and what the replies cost."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from google.adk.models.llm_response import LlmResponse

from .exchange import Sent

# On each reply that `MODEL` passes on, in `custom_metadata`: how many replies it took to get it.
ATTEMPTS_KEY = "attempts"

# Set this to be shown each request that `MODEL` gets in this task, or in a task that it starts.
on_request: ContextVar[Callable[[Sent], None] | None] = ContextVar("on_request", default=None)
_counting: ContextVar[tuple["Cost", ...]] = ContextVar("counting", default=())


@dataclass
class Usage:
    """A call is one that got a reply. Output includes the model's thoughts, as its price does."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Cost:
    """What a model's replies cost, with those that `MODEL` discards or fails on.

        with Cost() as cost:
            async for event in runner.run_async(...):
                cost.add(event)  # needed only for agents that do not use `MODEL`
        print(cost.calls, cost.tokens, cost.by_model)

    It counts in the task that starts it, and in the tasks which that one then starts, so runs at
    the same time are counted apart. Where no `with` fits, as in a plugin, use `start` and `stop`.
    """

    def __init__(self) -> None:
        self.by_model: dict[str, Usage] = {}
        self._stopped = False

    @property
    def calls(self) -> int:
        return sum(usage.calls for usage in self.by_model.values())

    @property
    def input_tokens(self) -> int:
        return sum(usage.input_tokens for usage in self.by_model.values())

    @property
    def output_tokens(self) -> int:
        return sum(usage.output_tokens for usage in self.by_model.values())

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def start(self) -> Self:
        others = [cost for cost in _counting.get() if not cost._stopped and cost is not self]
        self._stopped = False
        _counting.set((*others, self))
        return self

    def stop(self) -> None:
        # A flag, because a plugin or a generator may stop in another task than it started in.
        self._stopped = True

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()

    def add(self, event: LlmResponse) -> None:
        """Count an event or a response, if it is the whole reply of a model other than `MODEL`."""
        is_reply = not event.partial and (event.model_version or event.usage_metadata)
        if is_reply and ATTEMPTS_KEY not in (event.custom_metadata or {}):
            self._count(event)

    def _count(self, reply: LlmResponse) -> None:
        usage = self.by_model.setdefault(reply.model_version or "unknown", Usage())
        usage.calls += 1
        if tokens := reply.usage_metadata:
            sent = (tokens.prompt_token_count or 0) + (tokens.tool_use_prompt_token_count or 0)
            written = (tokens.candidates_token_count or 0) + (tokens.thoughts_token_count or 0)
            usage.input_tokens += sent
            # Some servers count thoughts twice, once as part of the reply. The total is right.
            total = tokens.total_token_count
            usage.output_tokens += max(0, total - sent) if total else written


def charge(responses: list[LlmResponse]) -> None:
    """Count one call's responses. In a stream, each has the total so far."""
    if not responses:
        return
    last = next((each for each in reversed(responses) if each.usage_metadata), responses[-1])
    for cost in _counting.get():
        if not cost._stopped:
            cost._count(last)
