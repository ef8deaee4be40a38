import pytest

from agent import app
from tutorial_kit import ScriptedModel, converse


@pytest.mark.parametrize(("answer", "receipt"), [("yes", ["Cancelled orders: 8493."]), ("no", [])])
def test_only_a_yes_cancels_whatever_the_model_says(answer: str, receipt: list[str]) -> None:
    replies = [ScriptedModel.call("cancel_order", number="8493"), "It is cancelled."]
    with ScriptedModel(replies={"order_assistant": replies}):
        said = converse(app, "Cancel my open order", answer).said
    assert said == ["It is cancelled.", *receipt]
