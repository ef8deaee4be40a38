- id: adk-graphs-check
  name: adk-graphs check
  description: Find mistakes in Google ADK graph workflows.
  entry: adk-graphs check
  # It imports your graphs, so it runs in your own environment, where their packages are.
  language: system
  types: [python]
  # A change to one file can break a graph that another file builds.
  pass_filenames: false
