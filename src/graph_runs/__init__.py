"""Any ADK App, run durably. Start reading at `Runs`, in runs.py.

`Driver` and `Job` are its lower half, for a program that stores runs in its own way.
"""

from .driver import Driver, Job
from .records import Person, Question, Refused, Run, Said
from .runs import Runs

__all__ = ["Driver", "Job", "Person", "Question", "Refused", "Run", "Runs", "Said"]
