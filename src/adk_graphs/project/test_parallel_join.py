from agent import root_agent
from tutorial_kit import converse


def test_the_report_has_all_three_lookups() -> None:
    said = converse(root_agent, "Show my account").said
    assert said == ["Alice, Gold tier; 2 orders, latest #8492; account in good standing"]


def test_an_outage_loses_only_its_own_lookup() -> None:
    [report] = converse(root_agent, "Show it during an outage").said
    assert report.startswith("Alice, Gold tier; 2 orders, latest #8492; not available")
