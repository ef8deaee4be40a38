import pytest

from agent import app
from tutorial_kit import ScriptedModel, converse


def test_a_bad_item_loses_no_other() -> None:
    labels = {"labels": [{"id": 0, "topic": "tech"}]}
    with ScriptedModel(replies={"batch_labeller": [labels], "digester": ["It crashes."]}) as model:
        [report] = converse(app, "ten: Superb\n1: The app crashes\n5: Works well").said
    assert report.startswith("tech, 1 complaint: `It crashes.`\n\nNot read: `ten: Superb`")
    assert model.requests[1].input == ["1: The app crashes"]


def test_the_run_fails_if_no_complaint_could_be_read() -> None:
    outage = ScriptedModel(replies={"batch_labeller": [ConnectionError()]})
    with outage, pytest.raises(Exception, match="No complaint could be read"):
        converse(app, "1: The app crashes\n5: Works well")
