"""What every command does around its work: quiet logs, short errors and an exit status."""

import gc
import io
import logging
import os
import sys
import traceback
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .errors import explain
from .text import UserError, printable, without_keys

T = TypeVar("T")

# ADK logs these, some with a traceback. The trace and `explain` already report them.
_REPORTED = (
    "Node execution failed",
    "is being retried",
    "leftover tasks",
    "Root node",
    "token usage",
)


def _is_news(record: logging.LogRecord) -> bool:
    return not any(words in str(record.msg) for words in _REPORTED)


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"ADK: {printable(without_keys(record.getMessage()), 300)}"


def tidy_output() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_is_news)
    handler.setFormatter(_OneLine())
    logging.getLogger("google_adk").handlers = [handler]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a ticket's letters


@contextmanager
def fast_imports() -> Iterator[None]:
    """Importing ADK makes no garbage, but a third of its time goes on looking for some."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, except that Ctrl-C also interrupts a prompt."""
    import asyncio

    with asyncio.Runner() as runner:
        try:
            return runner.get_loop().run_until_complete(work)
        except (BrokenPipeError, KeyboardInterrupt):
            # The process is ending. ADK's generators, left half way, would each print a traceback.
            runner.get_loop().set_exception_handler(lambda loop, context: None)
            sys.unraisablehook = lambda error: None
            raise


@contextmanager
def short_errors(with_traceback: bool, status: int = 1, about: str = "") -> Iterator[None]:
    """End the process on any error, in a few lines."""
    tidy_output()
    try:
        yield
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as error:
        lines = explain(error)
        plain = isinstance(error, UserError) or getattr(error, "filename", None)
        if about and not plain:
            lines[0] = printable(f"{about}: {lines[0]}")
        if with_traceback:
            lines = [without_keys(traceback.format_exc()), *lines]
        elif not plain:
            lines.append("Add --traceback for the details.")
        print(*lines, sep="\n", file=sys.stderr)
        sys.exit(status)
