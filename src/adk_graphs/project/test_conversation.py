from agent import app
from tutorial_kit import ScriptedModel, converse


def test_the_reader_is_sent_the_question_that_the_customer_answers() -> None:
    either = {"action": "buy", "matches": ["red kettle", "blue kettle"], "customer_name": None}
    red = {"action": "buy", "matches": ["red kettle"], "customer_name": None}
    with ScriptedModel(replies={"wish_reader": [either, red]}) as model:
        said = converse(app, "I need a kettle", "The red one", "yes").said
    assert said[-1] == "The red kettle is ordered."
    sent = model.requests[1].input
    assert sent["message"] == "The red one"
    assert sent["earlier_turns"] == [{"customer": "I need a kettle", "shop": [said[0]]}]
