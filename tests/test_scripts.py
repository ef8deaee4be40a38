"""The scripts as a reader runs them."""

import re

import pytest

from harness import ROOT, edited, find, play, python
from tutorial_kit import catalog

EXAMPLES = [f"0{n}" for n in range(1, 10)]
SCRIPTS = [path.stem for path in catalog.scripts() if path.parent.name != "next_steps"]
SUMMARY = re.compile(r"^summary \d+ nodes?, (\d+) model calls?(.*), [\d.]+ s$", re.MULTILINE)


def test_a_script_runs_with_python_and_no_key():
    result = python(find("09"), env={"ADK_MODEL": "", "PYTHONWARNINGS": "default"})
    assert (result.returncode, result.stderr) == (0, "")
    assert "We have refunded $25.00" in result.stdout


@pytest.mark.parametrize("name", SCRIPTS)
def test_samples_play_with_no_key_and_no_warnings(name, monkeypatch, recwarn):
    monkeypatch.delenv("ADK_MODEL")
    result = play(name)
    assert (result.returncode, result.stderr) == (0, "")
    assert [str(w.message) for w in recwarn if w.category is UserWarning] == []
    assert result.stdout.count("Offline model") == (name != "refund_review")  # it has no model
    assert SUMMARY.search(result.stdout)
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize("name", SCRIPTS)
def test_help(name):
    result = play(name, "--help")
    assert (result.returncode, f"python {name}.py" in result.stdout) == (0, True)


@pytest.mark.parametrize("name", [name for name in SCRIPTS if "MODEL" in find(name).read_text()])
def test_samples_play_through_the_real_gemini_client_on_a_small_quota(live, name):
    live.per_minute, live.minute = 5, 0.5
    result = play(name)
    assert (result.returncode, "ffline" in result.stdout) == (0, False)
    assert result.stderr.count("per-minute quota") == result.stderr.count("\n") == live.refused
    summaries = [(int(calls), rest) for calls, rest in SUMMARY.findall(result.stdout)]
    calls = sum(calls for calls, _ in summaries)
    assert calls == len(live.requests) - live.refused > 0
    assert all(rest == f" (stand-in), {42 * n} tokens" for n, rest in summaries if n)
    assert f"| `{name}` | {calls} |" in (ROOT / "docs" / "models.md").read_text("utf-8")


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_own_text_runs_once_and_cannot_drive_the_terminal(name, flags):
    result = play(name, *flags, "-$5 zebra \x1b[2J\x9b\u202e crashed {oops}\r")
    assert (result.returncode, len(SUMMARY.findall(result.stdout))) == (0, 1)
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


def test_options_come_from_main():
    assert "prepare" not in play("05", "--child", "Return 8492").stdout
    assert "Studio Headphones" in play("09", "--customer", "bob", "Where is my order?").stdout
    for wrong, words in [("--child", "TICKET"), ("--chlid", "--child")]:
        result = play("05", wrong)
        assert (result.returncode, words in result.stderr) == (2, True)


def test_an_output_is_a_result_and_nothing_at_all_is_an_error():
    no_fallback = ("DEFAULT_ROUTE: g", '"default": g')
    result = play(edited("02", no_fallback), "Hmm")
    assert (result.returncode, "no edge has this route" in result.stdout) == (0, True)
    result = play(edited("02", no_fallback, (", output=node_input", "")), "Hmm")
    assert (result.returncode, "nothing to show" in result.stderr) == (1, True)


def test_the_names_that_copies_of_the_first_release_import():
    from storefront.policy import AUTO_LIMIT
    from storefront.topics import topic_of
    from tutorial_kit import MODEL, Sample, demo, launch, show, user_message

    assert all([MODEL, Sample, launch, show, user_message, AUTO_LIMIT, topic_of])
    assert demo.graph("09", user="test_user").name == "support_system"
