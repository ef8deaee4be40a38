import pytest

from agent import app
from tutorial_kit import ScriptedModel, converse


@pytest.mark.parametrize(("confirmed", "cancelled"), [(True, "8493"), (False, "none")])
def test_only_a_yes_cancels_whatever_the_model_says(confirmed: bool, cancelled: str) -> None:
    replies = [ScriptedModel.call("cancel_order", number="8493"), "It is cancelled."]
    with ScriptedModel(replies={"order_assistant": replies}):
        said = converse(app, "Cancel my open order", {"confirmed": confirmed}).said
    assert said[-1] == f"Cancelled orders: {cancelled}."
