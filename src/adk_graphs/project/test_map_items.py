from agent import app
from tutorial_kit import ScriptedModel, converse


def test_a_bad_item_loses_no_other() -> None:
    replies = {"labeller": [{"topic": "tech"}], "digester": ["It crashes."]}
    with ScriptedModel(replies=replies) as model:
        [report] = converse(app, "ten: Superb\n1: The app crashes\n5: Works well").said
    assert report.startswith("tech: `It crashes.`\n\nNot read: `ten: Superb`")
    assert model.requests[1].input == ["1: The app crashes"]
