from adk_graphs.check import RULES
from pitfall_pages import first_traps


def test_every_rule_of_the_checker_has_a_trap_on_the_page():
    assert set(first_traps()) == set(RULES)
