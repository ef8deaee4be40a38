import pytest

from agent import app
from tutorial_kit import converse


def test_a_large_refund_waits_for_an_answer() -> None:
    conversation = converse(app, "Please refund $150")
    assert conversation.said == []
    assert conversation.waiting[0].startswith("Refund $150.00?")


@pytest.mark.parametrize(("approved", "outcome"), [(True, "approved"), (False, "rejected")])
def test_the_answer_decides(approved: bool, outcome: str) -> None:
    said = converse(app, "Please refund $150", {"approved": approved}).said
    assert said == [f"Refund of $150.00 {outcome}."]
