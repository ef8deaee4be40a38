from agent import root_agent
from tutorial_kit import ScriptedModel, converse


def test_the_agent_is_sent_a_task_and_the_customers_words() -> None:
    with ScriptedModel(replies={"summarize_agent": ["Under Settings."]}) as model:
        said = converse(root_agent, "Where is my invoice?").said
    assert said == ["Thanks, we are reading your ticket.", "Under Settings."]
    task = "Answer the question."
    assert model.requests[0].input == {"task": task, "ticket": "Where is my invoice?"}
