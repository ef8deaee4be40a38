"""The offline model and its rules, which go by the name of the agent that calls."""
