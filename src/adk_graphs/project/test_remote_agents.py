import pytest

from agent import root_agent
from tutorial_kit import ScriptedModel, converse


def test_the_maker_is_sent_no_card_number() -> None:
    diagnosis = {"cause": "defect", "internal_note": "A bad batch."}
    with ScriptedModel(replies={"technician": [diagnosis]}) as model:
        said = converse(root_agent, "It leaks. My card is 4111-1111").said
    assert model.requests[0].input == "It leaks. My card is ###"
    assert said == ["The maker's warranty covers this fault."]


def test_a_failure_at_the_maker_stops_the_shop() -> None:
    outage = ScriptedModel(replies={"technician": [ConnectionError("The model is down.")]})
    with outage, pytest.raises(RuntimeError, match="The maker gave no answer"):
        converse(root_agent, "It leaks.")
