"""Pauses that do not wait, or never hear their answer."""

from collections.abc import Iterator

from google.adk.workflow import FunctionNode

from adk_graphs.check import values as v
from adk_graphs.check.facts import ActsAfterPause, Pauses, ReadsAnswer, Runs
from adk_graphs.check.flow import Flow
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
        asked = v.constants(v.union(pause.ids for pause in pauses))
        if asked is None or not pauses or node.children:
            continue
        unread = [one for one in asked if one not in {read.id for read in reads}]
        for read in [read for read in reads if read.id not in asked][: len(unread) if asked else 1]:
            message = f"No pause has the id {read.id!r}, so the node never finds its answer."
            fix = f"Did you mean {unread[0]!r}?" if unread else "Give the pause that interrupt_id."
            yield Fault(name, read.at, message, fix)
