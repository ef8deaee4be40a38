"""map_items.py, through the real Runner."""

import asyncio
import re
from pathlib import Path

import pytest
from google.genai import types

from harness import Chat, play, script
from tutorial_kit import Blocked, ScriptedModel, converse, demo
from tutorial_kit.offline.model import OfflineModel


def report_on(reviews):
    [report] = converse(script("map_items").app, reviews).said
    return report.split("\n\n")


def attached(data, mime_type="text/plain"):
    return types.UserContent(types.Part.from_bytes(data=data, mime_type=mime_type))


def labels(*topics):
    return {"labels": [{"id": n, "topic": topic} for n, topic in enumerate(topics) if topic]}


def test_samples_play_with_no_key(monkeypatch, recwarn):
    monkeypatch.delenv("ADK_MODEL")
    result = play("map_items")
    assert (result.returncode, result.stderr) == (0, "")
    assert (result.stdout.count("Offline model"), "no rule" in result.stdout) == (1, False)
    assert [str(w.message) for w in recwarn if w.category is UserWarning] == []
    assert "python map_items.py" in play("map_items", "--help").stdout


def test_samples_play_through_the_real_gemini_client(live):
    result = play("map_items")
    assert (result.returncode, result.stderr, len(live.requests)) == (0, "", 3)
    assert "tech, 1 complaint: `Customers wrote: 1: The app crashes`" in result.stdout


def test_a_review_cannot_drive_the_terminal():
    result = play("map_items", "1: zebra \x1b[2J\x9b\u202e crashed {oops}\nno \x1b[2J stars")
    assert (result.returncode, "zebra" in result.stdout) == (0, True)
    assert not re.search("[\x1b\x9b\u202e]", result.stdout)


@pytest.mark.parametrize(
    ("reviews", "branches"),
    [
        ("5: Fine", ["nothing_to_do"]),
        ("1: It crashes", ["digest_topics"]),
        ("Fine\n5: Fine", ["set_aside"]),
        ("1: It crashes\n\n10: Fine\n4: Fine", ["digest_topics", "set_aside"]),
    ],
)
async def test_the_routes_that_ran_meet_once(reviews, branches):
    run = await Chat(script("map_items").app).say(reviews)
    assert sorted({"nothing_to_do", "digest_topics", "set_aside"} & set(run.nodes)) == branches
    assert (run.nodes.count("report"), run.nodes[-1], len(run.said)) == (1, "report", 1)


def test_only_complaints_are_sent_and_each_topic_gets_one_call_with_its_own(model):
    report_on("1: It crashes\n2: Late parcel\n3: It froze\n5: Superb")
    labelling, shipping, tech = model.requests
    assert [item["id"] for item in labelling.input] == [0, 1, 2]
    assert (shipping.input, tech.input) == (["2: Late parcel"], ["1: It crashes", "3: It froze"])
    assert ("parcel" in tech.everything, "Superb" in labelling.everything) == (False, False)


def test_a_model_that_skips_invents_or_fails_loses_no_review():
    reply = labels("tech", None, "billing", "shipping")  # there is no fourth review
    digests = [RuntimeError("no digest"), "It crashes."]
    with ScriptedModel(replies={"batch_labeller": [reply], "digester": digests}):
        assert report_on("1: a\n1: b\n1: c") == [
            "billing, 1 complaint: `1: c`. No summary: `RuntimeError: no digest`",
            "tech, 1 complaint: `It crashes.`",
            "Not read: `1: b` `The model gave it no label.`",
        ]


@pytest.mark.parametrize("failure", [400, "not JSON"])
def test_a_batch_that_fails_loses_no_other(live, failure):
    usual = live.respond
    live.respond = lambda request: failure if "zebra" in str(request) else usual(request)
    digest, *unread = report_on("1: A zebra\n" * 50 + "1: It crashes")
    assert (digest.startswith("tech, 1 complaint"), len(unread)) == (True, 50)


def test_a_review_that_a_filter_stops_takes_no_other_with_it():
    class Filtered(OfflineModel):
        async def generate_content_async(self, llm_request, stream=False):
            if "abuse" in str(llm_request.contents):
                raise Blocked("the reply ended with SAFETY")
            async for response in super().generate_content_async(llm_request, stream):
                yield response

    with ScriptedModel(otherwise=Filtered()) as model:
        digest, unread = report_on("1: It crashes\n" * 30 + "1: abuse\n" + "1: It crashes\n" * 19)
    assert digest.startswith("tech, 49 complaints")
    assert unread.startswith("Not read: `1: abuse`")
    assert len(model.requests) <= 14


@pytest.mark.parametrize("arguments", [[], ["1: It crashes\n5: Fine\nNo stars"]])
def test_the_run_fails_when_every_model_call_is_refused(live, arguments):
    live.respond = lambda request: 403
    result = play("map_items", *arguments)
    assert (result.returncode, "No complaints" in result.stdout) == (1, False)
    assert result.stderr.startswith("No complaint could be read. The model's server refused")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
async def test_an_attached_file_is_read(encoding, line_end):
    text = f"1: It crashes, olé{line_end}5: Fine{line_end}" * 1000  # more than a chat message holds
    run = await Chat(demo.app("map_items")).send(attached(text.encode(encoding)))
    [report] = run.said
    assert report.startswith("tech, 1,000 complaints: `Customers wrote: 1: It crashes, olé;")
    assert "Not read" not in report


@pytest.mark.parametrize(
    "message",
    [
        types.UserContent(" \n"),
        types.UserContent("Hello"),
        attached(b""),
        attached(b"stars,text\n1,It crashes"),
        attached("1: It crashes".encode("utf-16")),
        attached(b"\x89PNG\r\n", "image/png"),
        types.UserContent(types.Part.from_uri(file_uri="gs://a/b.txt", mime_type="text/plain")),
    ],
)
async def test_a_chat_gets_a_hint_when_there_is_no_review_to_read(model, message):
    run = await Chat(script("map_items").app).send(message)
    assert (run.nodes[-1], len(run.said), model.requests) == ("give_hint", 1, [])


def test_the_command_fails_when_there_is_no_review_to_read():
    result = play("map_items", "hello")
    assert (result.returncode, result.stderr[:24]) == (1, "No review could be read.")


def test_five_thousand_reviews_go_in_requests_that_do_not_grow(model):
    Path("reviews.txt").write_text("".join(f"1: It crashes {n:04}\n" for n in range(5000)))
    result = play("map_items", "--file", "reviews.txt")
    assert (result.returncode, "tech, 5,000 complaints" in result.stdout) == (0, True)
    *batches, _ = model.requests
    assert (len(batches), len({len(sent.everything) for sent in batches})) == (100, 1)


def test_too_many_reviews_and_a_missing_file_are_refused_before_any_call(model):
    Path("reviews.txt").write_text("1: It crashes\n" * 20_001)
    result = play("map_items", "--file", "reviews.txt")
    assert result.stderr == "There are 20,001 reviews; the limit is 20,000.\n"
    assert play("map_items", "--file", "nope").stderr == "nope: No such file or directory\n"
    assert (result.returncode, model.requests) == (1, [])


def test_three_batches_are_read_at_a_time():
    busy, most = set(), []

    class Slow(OfflineModel):
        async def generate_content_async(self, llm_request, stream=False):
            busy.add(id(llm_request))
            for _ in range(50):
                await asyncio.sleep(0)
            most.append(len(busy))
            busy.remove(id(llm_request))
            async for response in super().generate_content_async(llm_request, stream):
                yield response

    with ScriptedModel(otherwise=Slow()):
        report_on("1: It crashes\n" * 450)
    assert (max(most), len(most)) == (3, 10)


async def test_a_second_list_inherits_nothing():
    chat = Chat(script("map_items").app)
    await chat.say("1: It crashes\nFine")
    [report] = (await chat.say("2: Late parcel")).said
    assert report == "shipping, 1 complaint: `Customers wrote: 2: Late parcel`"
    assert (await chat.say("5: Fine")).said == ["No complaints."]
