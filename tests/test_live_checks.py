"""The checks of `make live`, tried on the stand-in. No test reaches a real model."""

import sys
import tempfile

import pytest

import play_samples
from expectations import EXPECTED
from harness import in_process, slow
from stand_in import Raw, by_rule
from tutorial_kit.text import UserError


@pytest.fixture
def check(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return lambda *names: in_process(lambda: sys.exit(play_samples.main(names)), "live")


def test_with_no_model_it_says_so(check):
    with pytest.raises(UserError, match="no model to try"):
        check()


def test_every_script_with_a_model_has_expectations():
    scripts = {s.stem: s.read_text("utf-8") for s in play_samples.with_samples()}
    assert {name for name, source in scripts.items() if "MODEL" in source} == set(EXPECTED)


@slow
def test_everything_holds_on_the_stand_in(live, check, monkeypatch):
    used, unmet = set(), play_samples.unmet

    def recording(script, sample, screen):
        used.update((script, e.sample) for e in EXPECTED.get(script, []) if e.sample in sample)
        return unmet(script, sample, screen)

    monkeypatch.setattr(play_samples, "unmet", recording)
    result = check()
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert used == {(script, e.sample) for script, each in EXPECTED.items() for e in each}
    calls = len(live.requests)
    assert f" {calls} {42 * calls:,} " in " ".join(result.stdout.split())
    assert calls < 100  # a fifth of a free key's day


def test_a_wrong_route_is_reported_and_hides_no_other_sample(live, check):
    def respond(request):
        is_classifier = "responseSchema" in request.get("generationConfig", {})
        return [{"text": '{"topic": "billing"}'}] if is_classifier else by_rule(request)

    live.respond = respond
    result = check("04")
    assert (result.returncode, "3 of 4" in result.stdout) == (1, True)
    assert "on the invoice page: it did not show `tech_agent`" in result.stdout


def test_a_spent_quota_stops_it_with_the_servers_reason(live, check):
    live.respond = lambda request: Raw(429, {"error": {"message": "Credits are depleted."}})
    result = check("02", "04")
    assert (result.returncode, len(live.requests)) == (1, 1)
    assert ("not run" in result.stdout, "Credits are depleted." in result.stdout) == (True, True)
