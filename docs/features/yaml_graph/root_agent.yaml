agent_class: Workflow
name: yaml_graph
edges:
  - [START, .nodes.triage]
  - - triage
    - urgent: .nodes.page
      __DEFAULT__: .nodes.queue
