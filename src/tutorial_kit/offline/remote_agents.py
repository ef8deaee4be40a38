"""The rule for the maker's agent in remote_agents.py."""

import re
from collections.abc import Callable

from ..model.exchange import Sent
from .tickets import ticket_in

_CUES = {  # the first that matches wins
    "accident": r"\b(?:drop|fell|spil|crush|smash|sat on|stepped on)",
    "defect": r"\b(?:stopped|dead|leak|faulty|defect|won.t|does ?n.?t|does not|no longer)",
}


def _diagnose(sent: Sent) -> dict[str, str]:
    report = ticket_in(sent)
    causes = (cause for cause, cue in _CUES.items() if re.search(cue, report, re.I))
    return {"cause": next(causes, "unclear"), "internal_note": f"The customer reports: {report}"}


RULES: dict[str, Callable[[Sent], object]] = {"technician": _diagnose}
