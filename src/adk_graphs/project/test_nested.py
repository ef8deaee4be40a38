from agent import refund_check, root_agent
from tutorial_kit import converse


def test_the_parent_reports_the_childs_verdict() -> None:
    said = converse(root_agent, "Can I return order 8492?").said
    assert said[-1] == "Your request can be considered: order 8492 is 3 days old."


def test_the_child_alone_refuses_an_old_order() -> None:
    verdict = converse(refund_check, "Can I return order 8117?").events[-1].output
    assert verdict == {"eligible": False, "reason": "order 8117 is 45 days old"}
