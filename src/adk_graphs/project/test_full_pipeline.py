from agent import app
from tutorial_kit import ScriptedModel, converse


def test_a_clear_ticket_needs_no_classifier() -> None:
    with ScriptedModel(replies={"billing_agent": ["We will check it."]}) as model:
        assert converse(app, "My invoice is wrong").said == ["We will check it."]
    assert model.requests[0].input["customer"] == "Alice"


def test_the_classifier_routes_an_unclear_ticket_and_is_not_shown() -> None:
    replies = {"classifier_agent": [{"topic": "tech"}], "tech_agent": ["Restart it."]}
    with ScriptedModel(replies=replies) as model:
        assert converse(app, "It makes a noise").said == ["Restart it."]
    assert model.requests[1].input["ticket"] == "It makes a noise"
