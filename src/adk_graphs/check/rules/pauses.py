"""Pauses that do not wait, or never hear their answer."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from google.adk.workflow import FunctionNode

from adk_graphs.check.facts import ActsAfterPause, Pauses, ReadsAnswer, Runs
from adk_graphs.check.flow import Flow
from adk_graphs.check.reading.expressions import ids_in
from adk_graphs.check.rule import Fault, rule


@rule
def effect_after_pause(flow: Flow) -> Iterator[Fault]:
    """Code after `yield RequestInput(...)` does something, and does it before the answer."""
    for name, node in flow.members():
        acts = node.noted(ActsAfterPause)
        # A node that comes back for its answer may be leaving itself a note in state.
        if node.noted(ReadsAnswer) and all(act.how == "state" for act in acts):
            continue
        for act in acts[:1]:
            message = "This runs as soon as the question is asked, before anyone has answered."
            if act.how == "answer":
                message = "A yield does not wait for the answer: it gives None at once."
            yield Fault(name, act.at, message, "Return after the pause, and act in the next node.")


@rule
def missing_rerun(flow: Flow) -> Iterator[Fault]:
    """A node uses `ctx.run_node` or `ctx.resume_inputs` without `rerun_on_resume=True`."""
    fix = "Decorate it with @node(rerun_on_resume=True)."
    for name, node in flow.members():
        if node.node.rerun_on_resume or not isinstance(node.node, FunctionNode):
            continue
        if runs := node.noted(Runs):
            yield Fault(name, runs[0].at, "ctx.run_node raises in a node that cannot rerun.", fix)
        elif node.noted(Pauses) and (reads := node.noted(ReadsAnswer)):
            message = "The node does not run again after its pause, so it never sees the answer."
            yield Fault(name, reads[0].at, message, fix)


@rule
def pause_id_mismatch(flow: Flow) -> Iterator[Fault]:
    """A node asks under one `interrupt_id`, and looks for the answer under another."""
    for name, node in flow.members():
        pauses, reads = node.noted(Pauses), [read for read in node.noted(ReadsAnswer) if read.id]
        asked = [id for pause in pauses for id in ids_in(pause.ids)]
        known = [id for m in node.family() for pause in m.noted(Pauses) for id in ids_in(pause.ids)]
        for read in reads if pauses else []:
            # A second id to look under does no harm, but a test and its lookup must agree.
            ways = {other.required for other in reads if other.id == read.id}
            others = [other.id for other in reads if other.required in ways]
            unread = [id for id in asked if not _may_be_among(id, others)]
            is_stray = any(map(str.isalpha, read.id)) and not _may_be_among(read.id, known)
            if is_stray and (unread or not asked):
                message = f"No pause has the id {read.id!r}, so the node never finds its answer."
                fix = f"It asks under {unread[0]!r}." if asked else "Give it as the interrupt_id."
                yield Fault(name, read.at, message, fix)
                break


def _may_be_among(id: str, others: list[str]) -> bool:
    return any(id == one or fnmatchcase(id, one) or fnmatchcase(one, id) for one in others)
