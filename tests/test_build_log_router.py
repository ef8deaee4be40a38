"""The router's graph and command line. How logs are read is in test_build_logs.py."""

import io
import json
from pathlib import Path

import pytest
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types

from build_logs.site import read_pages
from harness import ROOT, Chat, play, script
from tutorial_kit import SAMPLES

FIXTURES = ROOT / "tests" / "fixtures"
DOCS = SAMPLES / "docs"
LOGS = {p.stem: p.read_text() for d in (SAMPLES, FIXTURES / "logs") for p in d.glob("*.log")}
END = "INFO    Build finished\n"


async def send(*parts, sessions=None, **options):
    chat = Chat(script("build_log_router").app, sessions=sessions)
    run = await chat.send(types.UserContent(list(parts)), **options)
    # The message comes last and alone, so that it is the last thing that the dev UI shows.
    *_, report, message = run.events
    assert (message.output, len(run.said), bool(message.content)) == (None, 1, True)
    run.output = report.output.model_dump()
    return run


async def route(log, pages):
    return (await send(log, state_delta={"temp:pages": read_pages(pages)})).output


def attached(name, encoding="utf-8"):
    return types.Part.from_bytes(data=LOGS[name].encode(encoding), mime_type="text/x-log")


@pytest.mark.parametrize(
    ("name", "node", "said"),
    [
        ("clean", "report_clean", "no broken links"),
        ("sphinx-second-build", "ask_for_rerun", "sphinx-build -E"),
        ("mkdocs-error", "ask_for_rerun", "Unrecognised theme"),
        ("mkdocs-verbose", "ask_for_rerun", "--verbose"),
        ("sphinx-write-all", "ask_for_rerun", "Broken links: 1, and there may be more"),
    ],
)
async def test_clean_and_incomplete_logs_call_no_model(model, name, node, said):
    run = await send(LOGS[name])
    assert (run.nodes[-1], model.requests) == (node, [])
    assert said in run.said[0]


async def test_an_attached_log_is_read_and_only_its_links_reach_the_model(model):
    sessions = SqliteSessionService("sessions.db")
    run = await send("Check this, please", attached("broken", "utf-8-sig"), sessions=sessions)
    assert (run.output["status"], len(run.output["links"])) == ("broken_links", 6)
    (sent,) = model.requests
    assert [part.inline_data for content in sent.contents for part in content.parts] == [None]
    assert len(sent.input["links"]) == 6


@pytest.mark.parametrize(
    "parts",
    [
        ["Hello"],
        ["Can you find the broken links in my docs? The build failed with a warning."],
        ["Hello", "Are you there?"],
        [types.Part.from_bytes(data=b"", mime_type="text/plain")],
        [types.Part.from_bytes(data=b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", mime_type="image/png")],
        [types.Part.from_uri(file_uri="gs://bucket/build.log", mime_type="text/plain")],
    ],
)
async def test_a_message_with_no_log_is_asked_for_one(model, parts):
    run = await send(*parts)
    assert run.said[0].startswith("Please attach or paste the log")
    assert (run.output["status"], model.requests) == ("incomplete", [])
    assert "Could not read" not in run.said[0]


async def test_the_model_must_give_every_field_and_may_give_null(model):
    await send(LOGS["broken"])
    fix = model.requests[0].schema["$defs"]["Fix"]
    assert fix["required"] == list(fix["properties"])
    assert {"type": "null"} in fix["properties"]["replacement"]["anyOf"]


async def test_every_attachment_counts():
    run = await send(attached("clean"), attached("mkdocs-dirty"))
    assert run.output["status"] == "incomplete"


async def test_the_chat_holds_only_the_report_and_shows_the_logs_text_as_code():
    run = await send("WARNING broken link in a.md: ![x](b.png) (gone)\n" + END)
    assert run.said == ["Broken links: 1\n\n    needs a person: a.md: ![x](b.png)"]


async def test_every_link_is_accounted_for_whatever_the_model_says(model):
    fixes = {0: "guide/setup.md", 2: "guide/options.md", 4: "guide/options.md#no", 5: "#water"}
    reply = [{"id": n, "replacement": fix} for n, fix in {**fixes, 9: "x"}.items()]
    model.replies["triage_links"] = [{"fixes": reply}]
    report = await route(LOGS["broken"], DOCS)
    assert [link["status"] == "ok" for link in report["links"]] == [1, 0, 0, 0, 0, 1]
    assert "guide/first brew.md\nguide/options.md" in model.requests[0].instruction
    assert model.requests[0].input["links"][0]["target"] == "guide/set-up.md"


async def test_sphinx_documents_and_labels():
    report = await route(LOGS["sphinx"], FIXTURES / "sphinx")
    assert {x["target"]: x["replacement"] for x in report["links"] if x["status"] == "ok"} == {
        "guide/option": "guide/options",
        "set-up.rst": "setup.rst",
        "index": "../index",
        "guide/set-up": "guide/setup",
        "first-brews": "first-brew",
    }


@pytest.mark.parametrize("form", ["{}\n", "./docs/{}\r\n\r\n"])
async def test_a_list_of_pages_mends_files_but_cannot_vouch_for_anchors(form):
    Path("pages.txt").write_text("".join(map(form.format, read_pages(DOCS))), "utf-8-sig")
    report = await route(LOGS["broken"], Path("pages.txt"))
    assert [link["status"] == "ok" for link in report["links"]] == [1, 0, 1, 1, 0, 0]


async def test_a_thousand_links_go_in_small_requests(model):
    Path("pages.txt").write_text("\n".join(f"page-{n}.md" for n in range(1000)))
    log = "".join(f"WARNING broken link in page-0.md: pge-{n}.md (gone)\n" for n in range(1000))
    report = await route(log + END, Path("pages.txt"))
    assert [link["replacement"] for link in report["links"]] == [
        f"page-{n}.md" for n in range(1000)
    ]
    assert max(len(sent.instruction + json.dumps(sent.input)) for sent in model.requests) < 12_000


@pytest.mark.parametrize(
    ("name", "status", "links"), [("clean", 0, 0), ("broken", 1, 6), ("cut-off", 2, 1)]
)
def test_for_ci(monkeypatch, name, status, links):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(LOGS[name].encode())))
    result = play("build_log_router", "-", "--json", "--pages", DOCS)
    assert (result.returncode, len(json.loads(result.stdout)["links"])) == (status, links)


def test_bad_input_is_status_2():
    missing = play("build_log_router", "nope.log")
    assert (missing.returncode, missing.stderr) == (2, "nope.log: No such file or directory\n")
    empty = play("build_log_router", SAMPLES / "clean.log", "--pages", ".")
    assert (empty.returncode, empty.stderr) == (2, ".: No pages in it\n")


def test_a_failing_model_is_status_2(live):
    live.respond = lambda request: 403
    assert play("build_log_router", SAMPLES / "broken.log").returncode == 2
    assert live.requests
