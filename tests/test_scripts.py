"""The scripts as a reader runs them."""

import re

import pytest

from harness import play
from tutorial_kit import catalog

EXAMPLES = [f"0{n}" for n in range(1, 10)]
BILL = re.compile(r"^\d+ nodes?, \d+ model calls?.*, [\d.]+ s$", re.MULTILINE)


@pytest.mark.parametrize("name", [path.stem for path in catalog.scripts()])
def test_samples_play_with_no_key_and_no_warnings(name):
    result = play(name, env={"ADK_MODEL": ""})
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("Offline model") == 1
    assert BILL.search(result.stdout)
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize("name", [path.stem for path in catalog.scripts()])
def test_help(name):
    result = play(name, "--help")
    assert (result.returncode, f"python {name}.py" in result.stdout) == (0, True)


@pytest.mark.parametrize("name", ["01", "02", "04", "06", "08", "09", "build_log_router"])
def test_samples_play_through_the_real_gemini_client(gemini, name):
    result = play(name, env=gemini.env)
    assert (result.returncode, result.stderr) == (0, "")
    assert "ffline" not in result.stdout
    billed = re.findall(r"(\d+) model calls?, (\d+) tokens", result.stdout)
    assert sum(int(calls) for calls, _ in billed) == len(gemini.requests) > 0
    assert all(int(tokens) == 42 * int(calls) for calls, tokens in billed)


@pytest.mark.parametrize("name", EXAMPLES)
def test_own_text_runs_once_and_cannot_drive_the_terminal(name):
    result = play(name, "My zebra \x1b[2J\x9b\u202e crashed {oops}\r")
    assert (result.returncode, len(BILL.findall(result.stdout))) == (0, 1)
    assert "zebra" in result.stdout
    assert not re.search("[\x1b\x9b\u202e]", result.stdout)


@pytest.mark.parametrize(
    ("text", "words"),
    [(" ", "empty"), ("a" * 20_001, "limit is 20,000")],
    ids=["empty", "oversized"],
)
def test_bad_text_is_refused(text, words):
    result = play("02", text)
    assert (result.returncode, words in result.stderr, result.stderr.count("\n")) == (1, True, 1)
