"""Any ADK App, run durably."""
