"""`adk-graphs`: list, run, copy, draw and check graph workflows."""
