from agent import app
from tutorial_kit import ScriptedModel, converse


def test_the_second_step_knows_that_the_first_failed() -> None:
    with ScriptedModel(replies={"diagnose": ["Restart it.", "Update it."]}) as model:
        said = converse(app, "It crashes", {"solved": False}, {"solved": True}).said
    assert said == ["Glad that it works now."]
    assert model.requests[1].input["tried"] == ["Restart it. Result: did not work"]
