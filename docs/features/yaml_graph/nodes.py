"""The functions that root_agent.yaml names."""

from google.adk import Event


def triage(node_input: str) -> Event:
    return Event(route="urgent" if "!" in node_input else "calm")


def page() -> Event:
    return Event(message="We have paged an engineer.")


def queue() -> Event:
    return Event(message="Your ticket is in the queue.")
