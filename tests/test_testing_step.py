"""test_a_graph.py, its graph and its eval set."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, find, missing, play, python, script, slow
from tutorial_kit import converse

STEPS = find("test_a_graph").parent


@slow
def test_the_scripts_tests_pass_with_no_key_and_catch_a_broken_graph():
    shutil.copytree(STEPS, "steps")
    result = python("steps/test_a_graph.py", env={"ADK_MODEL": ""})
    assert (result.returncode, "6 passed" in result.stdout) == (0, True), result.stdout
    graph = Path("steps/tickets/agent.py")
    graph.write_text(graph.read_text("utf-8").replace(", output=ticket)", ", output=node_input)"))
    result = python("steps/test_a_graph.py", env={"ADK_MODEL": ""})
    assert (result.returncode, "1 failed, 5 passed" in result.stdout) == (1, True), result.stdout
    assert re.search("FAILED .*::test_a_fault_goes_to_the_tech_agent", result.stdout)


def test_the_graph_plays_by_itself():
    result = play(STEPS / "tickets" / "agent.py")
    assert (result.returncode, "A colleague will answer" in result.stdout) == (0, True)


def test_the_eval_sets_replies_are_the_graphs():
    evals = json.loads((STEPS / "evals/tickets.evalset.json").read_bytes())
    for [turn] in (case["conversation"] for case in evals["eval_cases"]):
        [said] = converse(script("test_a_graph").app, turn["user_content"]["parts"][0]["text"]).said
        assert turn["final_response"]["parts"][0]["text"] in said


def test_adk_eval_runs_the_eval_set_and_fails_a_wrong_reply():
    program = os.environ.get("TEST_EXTRAS_PYTHON") or missing("needs TEST_EXTRAS_PYTHON")
    shutil.copytree(STEPS / "evals", "evals")
    cases = Path("evals/tickets.evalset.json")
    cases.write_text(cases.read_text("utf-8").replace("I forgot my password", "Hello"))
    result = subprocess.run(
        [program, "-m", "google.adk.cli", "eval", "evals", cases],
        env=os.environ | {"PYTHONPATH": str(ROOT / "src"), "HOME": os.getcwd()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 1
    assert re.search(r"passed: 2\s+Tests failed: 1", result.stdout), result.stdout + result.stderr
    assert "'response_match_score': 0.5" in result.stdout
