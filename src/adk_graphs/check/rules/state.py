"""State that is read, and that nothing writes."""

import re
from collections.abc import Iterator

from google.adk.agents import LlmAgent
from google.adk.workflow import START

from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.facts import Reads, Writes
from adk_graphs.check.fitting import name_of
from adk_graphs.check.flow import Flow
from adk_graphs.check.links import reach
from adk_graphs.check.rule import Fault, is_slip, letters, nearest, rule

_LASTING = ("user:", "app:")  # such keys outlive the session, so anything may have written them
_UNFILLED = re.compile(r"(\$?)\{\s*(\w+)((?:\.[^\W\d]\w*|\[[\w'\"]+\])*)\??\s*\}")
_READERS = {"parameter": "The parameter {}", "instruction": "The instruction's {{{}}}"}


@rule
def unset_state(flow: Flow) -> Iterator[Fault]:
    """A parameter, a `{key}` or `ctx.state[key]` reads state that no earlier node writes."""
    foreign = []  # nothing in the code writes these, so a server may
    for graph in [] if flow.parent else flow.flows():
        for node, read, key in _unset(graph):
            name = f"{graph.path}/{node}".partition("/")[2]  # from the outermost graph
            what = _READERS.get(read.by, "{!r}").format(key)
            message = f"{what} is read from state, where no earlier node puts it, so it raises."
            if key in graph.writers:
                fix = f"{graph.writers[key][0]} writes it, but does not come first."
            elif meant := [other for other in graph.written if is_slip(key, other)]:
                fix = f"Did you mean {meant[0]}?"
            elif read.by == "parameter" and key.endswith(("context", "ctx")):
                fix = "To get the context, call it ctx or annotate it with Context."
            else:
                foreign.append((graph.nodes[node], name, read, key, what))
                continue
            yield Fault(name, read.at, message, fix)
    if foreign:
        reader, name, read, key, what = foreign[0]
        listed = ", ".join(dict.fromkeys(one[3] for one in foreign))
        message = f"{what} is read from state, and no node writes {listed}."
        fix = f"If the caller supplies it, add the comment `# adk-graphs: supplied[{listed}]`."
        fix += " If not, the node raises: write it in an earlier node."
        if meant := nearest(key, flow.written):
            fix += f" Did you mean {meant[0]}?"
        elif read.by == "parameter" and len(foreign) == 1 and not reader.node_input:
            fix += " The last node's output goes only to a parameter called node_input."
        yield Fault(name, read.at, message, fix)


@rule
def misspelt_state(flow: Flow) -> Iterator[Fault]:
    """A state key that may be missing is never written, but one that is a letter away is."""
    reads = [(name, read) for name, node in flow.members() for read in node.noted(Reads)]
    in_use = {read.key for _, read in reads} if flow.may_have(None) else set()
    for name, read in reads:
        if read.key and not read.required and not flow.may_have(read.key):
            slips = [key for key in flow.written if key not in in_use and is_slip(read.key, key)]
            if slips and not flow.sources.mentions(slips[0], read.at):
                message = f"Nothing writes {read.key!r}, so it is always missing."
                yield Fault(name, read.at, message, f"Did you mean {slips[0]!r}?")


@rule
def unfilled_placeholder(flow: Flow) -> Iterator[Fault]:
    """An instruction has `{Model.field}` or `${key}`, which ADK does not fill in."""
    for name, node in flow.members():
        instruction = getattr(node.node, "instruction", None)
        for match in _UNFILLED.finditer(instruction if isinstance(instruction, str) else ""):
            dollar, root, field = match.group(1, 2, 3)
            # Anything else may be a sample of code, meant for the model as it stands.
            ours = root in ("node_input", "input", "state", "ctx") or root in flow.nodes
            ours |= letters(root) == letters(name_of(node.takes))
            if field and (ours or flow.may_have(root) or (root[0].isupper() and not dollar)):
                fix = "Name the field in words, as the agent is sent its input, or use a {key}."
            elif dollar and flow.may_have(root):
                fix = "ADK skips braces after a $, so put a space between them."
            else:
                continue
            at = flow.sources.named(node.node.name, node.at, "instruction")
            yield Fault(name, at, f"{match[0]} is not filled in: the model gets the braces.", fix)
            break


def _unset(flow: Flow) -> Iterator[tuple[str, Reads, str]]:
    for name, node in flow.members():
        reads = node.noted(Reads)
        tested = {read.key for read in reads if read.by == "code" and not read.required}
        for read in (read for read in reads if read.required):
            key, own = read.key or "", _written_by(flow.nodes[name], node, read)
            if read.by == "code":  # a test of state that comes from outside may guard it
                own |= tested if all(map(flow.may_have, tested)) else {key}
            is_set = any(one in own or _is_written_before(flow, name, one) for one in (key, None))
            is_excused = key.startswith(_LASTING) or flow.is_silenced("unset-state", name, read.at)
            if not (is_set or is_excused):
                yield name, read, key


def _written_by(whole: Behaviour, reader: Behaviour, read: Reads) -> set[str | None]:
    """By the node itself, its callbacks, or the node that runs it and the others that it runs."""
    if reader is not whole and reader is not whole.inner:
        return whole.writes
    if read.by == "instruction":
        return {fact.key for fact in reader.noted(Writes)}
    return reader.writes if read.by == "code" else set()


def _is_written_before(flow: Flow, name: str, key: str | None) -> bool:
    writers = [writer for writer in flow.writers.get(key, []) if writer != name]
    if key in flow.supplied or any(flow.leads_to(writer, name) for writer in writers):
        return True
    # A function on a parallel branch may well be quicker. A model is not.
    quick = [w for w in writers if not isinstance(flow.nodes[w].node, LlmAgent)]
    if flow.forks and not all(flow.leads_to(name, writer) for writer in quick):
        return True
    if writers:
        without_it = reach([START.name], flow.after, avoid=name)
        earlier = without_it & reach([name], flow.before, avoid=name)
        # A graph that routes on state may have visited another branch in an earlier turn.
        if any(flow.routed[n] and flow.nodes[n].noted(Reads) for n in earlier):
            earlier = without_it
        if earlier.intersection(writers):
            return True
    return bool(flow.parent and _is_written_before(*flow.parent, key))
