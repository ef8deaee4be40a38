"""Any ADK App, run durably."""

from .driver import Driver, Job

__all__ = ["Driver", "Job"]
