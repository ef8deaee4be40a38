from agent import MAX_DRAFTS, app
from tutorial_kit import ScriptedModel, converse


def test_a_rejected_draft_goes_back_and_is_never_shown() -> None:
    with ScriptedModel(replies={"drafter": ["Dear [Name]", "We are sorry."]}) as model:
        assert converse(app, "It broke").said == ["We are sorry."]
    assert model.requests[1].input["draft"] == "Dear [Name]"


def test_the_loop_ends_when_no_draft_passes() -> None:
    with ScriptedModel(replies={"drafter": ["Dear [Name]"] * MAX_DRAFTS}):
        assert converse(app, "It broke").said == ["A colleague will answer your ticket personally."]
