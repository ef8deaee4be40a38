import pytest

from agent import root_agent
from tutorial_kit import ScriptedModel, converse


@pytest.mark.parametrize(
    ("ticket", "agent"),
    [
        ("My invoice is wrong", "billing_agent"),
        ("Where is my parcel?", "shipping_agent"),
        ("My charger is broken", "general_agent"),
    ],
)
def test_one_specialist_gets_the_ticket(ticket: str, agent: str) -> None:
    with ScriptedModel(replies={agent: ["We will look into it."]}) as model:  # any other call fails
        assert converse(root_agent, ticket).said == ["We will look into it."]
    assert model.requests[0].input == ticket
