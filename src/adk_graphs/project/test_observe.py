import pytest

from agent import app
from tutorial_kit import ScriptedModel, converse


def test_the_meter_counts_every_call(capsys: pytest.CaptureFixture[str]) -> None:
    replies = [ScriptedModel.call("list_orders"), "It has shipped."]
    with ScriptedModel(replies={"order_assistant": replies}):
        assert converse(app, "Where is my order?").said == ["It has shipped."]
    assert "model_calls=2, tokens=0, tool_calls=1" in capsys.readouterr().out
