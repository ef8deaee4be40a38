"""Pauses and time."""

from collections.abc import Iterator

from google.adk.workflow import FunctionNode

from adk_graphs.check import private
from adk_graphs.check.flow import Flow
from adk_graphs.check.rule import Fault, rule

_HTTP = ("get", "post", "put", "patch", "delete", "head", "request")
# By package and qualified name, whichever private module defines them.
BLOCKING = frozenset(
    {"time.sleep", "builtins.input", "posix.system", "nt.system", "socket.create_connection"}
    | {"urllib.urlopen", "urllib.request.urlopen", "smtplib.SMTP", "smtplib.SMTP_SSL"}
    | {f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output")}
    | {f"{o}.{n}" for o in ("requests", "requests.Session", "httpx", "httpx.Client") for n in _HTTP}
    | {"google.Models.generate_content", "google.Models.embed_content"}
)


@rule
def effect_after_pause(flow: Flow) -> Iterator[Fault]:
    """Code after `yield RequestInput(...)` does something, and does it before the answer."""
    for name, node in flow.members():
        notes = node.noted("after pause")
        # A node that comes back for its answer may be leaving itself a note in state.
        if node.noted("reads answers") and all(note.subject == "state" for note in notes):
            continue
        for note in notes[:1]:
            message = "This runs as soon as the question is asked, before anyone has answered."
            if note.subject == "answer":
                message = "A yield does not wait for the answer: it gives None at once."
            yield Fault(name, note.at, message, "Return after the pause, and act in the next node.")


@rule
def missing_rerun(flow: Flow) -> Iterator[Fault]:
    """A node uses `ctx.run_node` or `ctx.resume_inputs` without `rerun_on_resume=True`."""
    fix = "Decorate it with @node(rerun_on_resume=True)."
    for name, node in flow.members():
        if node.node.rerun_on_resume or not isinstance(node.node, FunctionNode):
            continue
        if runs := node.noted("runs"):
            yield Fault(name, runs[0].at, "ctx.run_node raises in a node that cannot rerun.", fix)
        elif node.noted("pauses") and (reads := node.noted("reads answers")):
            message = "The node does not run again after its pause, so it never sees the answer."
            yield Fault(name, reads[0].at, message, fix)


@rule
def blocking_call(flow: Flow) -> Iterator[Fault]:
    """A node in a fan-out makes a call that is known to block, such as `time.sleep`."""
    for name, node in flow.members():
        blocking = [note for note in node.noted("calls") if note.subject in BLOCKING]
        parent = flow.nodes[name]
        gathered = node is not parent and "asyncio.gather" in {n.subject for n in parent.notes}
        if blocking and (gathered or _is_parallel(flow, name)):
            called = blocking[0].subject.removeprefix("builtins.").removeprefix("google.")
            message = f"{called} blocks the event loop, so the parallel branches take turns."
            fix = "In an async def, await an async version or asyncio.to_thread(...)."
            yield Fault(name, blocking[0].at, message, fix)


def _is_parallel(flow: Flow, name: str) -> bool:
    node = flow.nodes[name].node
    if flow.workflow.max_concurrency != 1 and flow.has_company(name):
        return True
    if private.worker_in(node) and getattr(node, "max_parallel_workers", None) != 1:
        return True
    return bool(flow.parent and _is_parallel(*flow.parent))
