"""Build-log router: Python reads a docs build's log; a model only suggests fixes for links.

It reads MkDocs and Sphinx logs and changes no files. The exit status is 0 for a clean build,
1 for broken links and 2 for anything else, such as a build that skipped some pages.

    python build_log_router.py build.log --pages docs
    mkdocs build 2>&1 | python build_log_router.py - --pages docs --json
"""

import errno
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START, node
from google.genai import types
from pydantic import BaseModel

from build_logs.logs import read_log
from build_logs.report import Report
from build_logs.site import Site, read_pages
from tutorial_kit import MODEL, SAMPLES, HideDrafts, Sample, launch, show

MAX_LOG_BYTES = 200_000_000
BATCH = 40  # links in one request
MAX_SUGGESTED = 4000  # links after these are listed, but get no suggestion
MAX_PAGES_SENT = 200
EXIT_STATUS = {"clean": 0, "broken_links": 1, "incomplete": 2}


class Question(BaseModel):
    id: int
    page: str
    target: str
    similar: list[str]


class Batch(BaseModel):
    links: list[Question]


class Fix(BaseModel):
    id: int
    replacement: str | None  # with a default, a model could leave the field out


class Fixes(BaseModel):
    fixes: list[Fix]


def log_in(message: types.Content) -> str:
    """The attached files or, if there are none, the pasted text."""
    parts = message.parts or []
    files = [part.inline_data.data or b"" for part in parts if part.inline_data]
    if files:
        return b"\n".join(files).decode("utf-8-sig", errors="replace")
    return "\n".join(part.text for part in parts if part.text)


# As a `str`, node_input would lose its attachments.
def classify_build(node_input: types.Content) -> Event:
    build = read_log(log_in(node_input))
    route = build.status if build.is_log else "no_log"
    # A "temp:" key lasts for this run alone, so its large value is not stored with the session.
    return Event(route=route, state={"temp:build": build})


def make_batches(ctx: Context) -> Event:
    """Ask about the links a few at a time, each with the pages that look like it."""
    build = ctx.state["temp:build"]
    site = Site(ctx.state.get("temp:pages", {}), build.links)
    questions = [
        Question(id=number, page=link.page, target=link.target, similar=site.similar(link))
        for number, link in enumerate(build.links[:MAX_SUGGESTED])
    ]
    starts = range(0, len(questions), BATCH)
    batches = [Batch(links=questions[start : start + BATCH]) for start in starts]
    known_pages = "\n".join(site.names[:MAX_PAGES_SENT])
    return Event(output=batches, state={"known_pages": known_pages, "temp:site": site})


triage_links = Agent(
    name="triage_links",
    model=MODEL,
    # ADK fills in {known_pages} from state, and does not expand braces inside the value.
    instruction=(
        "You mend broken links in a documentation site. For each link, give its id and the link "
        "that its author meant, written relative to its page. `similar` lists near matches. "
        "If you are not sure, give null as the replacement. "
        "These pages exist, perhaps among others:\n{known_pages}"
    ),
    input_schema=Batch,
    output_schema=Fixes,
)

# A parallel worker runs the agent once for each item of its input: here, for each batch.
triage = node(triage_links, parallel_worker=True, max_parallel_workers=4)


def check_fixes(ctx: Context, node_input: list[Fixes]) -> Iterator[Event]:
    """Go through the log's links, not the model's answers, so that none can be left out."""
    build, site = ctx.state["temp:build"], ctx.state["temp:site"]
    suggested = {}
    for batch in node_input:
        for fix in batch.fixes:
            suggested[fix.id] = fix.replacement

    working = {}
    for number, link in enumerate(build.links):
        replacement = suggested.get(number)
        if replacement and site.works(link, replacement):
            working[number] = replacement

    report = Report.of(build, working, MODEL.model)
    # The output is for a program and the message for a person. In one event, the dev UI would
    # show the output last, and push the message off the screen.
    yield Event(output=report)
    yield Event(message=str(report))


def report_clean(ctx: Context) -> Iterator[Event]:
    yield Event(output=Report.of(ctx.state["temp:build"]))
    yield Event(message="The build passed, with no broken links.")


def ask_for_log(ctx: Context) -> Iterator[Event]:
    report = Report.of(ctx.state["temp:build"])
    yield Event(output=report)
    yield Event(message=f"Please attach or paste the log of a docs build.\n\n{report}")


def ask_for_rerun(ctx: Context) -> Iterator[Event]:
    """A log that is cut off, or of a build that skipped pages, proves nothing about the rest."""
    report = Report.of(ctx.state["temp:build"])
    advice = "This log does not show a good build. Fix the cause, and rerun it."
    yield Event(output=report)
    yield Event(message=f"{advice}\n\n{report}")


root_agent = Workflow(
    name="build_log_router",
    edges=[
        (START, classify_build),
        (
            classify_build,
            {
                "clean": report_clean,
                "broken_links": make_batches,
                "no_log": ask_for_log,
                DEFAULT_ROUTE: ask_for_rerun,
            },
        ),
        (make_batches, triage, check_fixes),
    ],
)
# Without the plugin, a chat client would show the model's suggestions before they are checked.
app = App(name="build_log_router", root_agent=root_agent, plugins=[HideDrafts(triage_links)])


def read_file(log: Path) -> str:
    """The file's text. The name "-" stands for standard input."""
    file = sys.stdin.buffer if str(log) == "-" else log.open("rb")
    with file:
        data = file.read(MAX_LOG_BYTES + 1)
    if len(data) > MAX_LOG_BYTES:
        raise OSError(errno.EFBIG, f"Over the limit of {MAX_LOG_BYTES:,} bytes", str(log))
    return data.decode("utf-8-sig", errors="replace")


async def main(log: Path, *, pages: Path | None = None, json_: bool = False) -> int:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    async for event in runner.run_async(
        user_id="ci",
        session_id="build",
        new_message=types.UserContent(read_file(log)),
        state_delta={"temp:pages": read_pages(pages) if pages else {}},
    ):
        if not json_:
            show(event)
        if isinstance(event.output, Report):
            report = event.output

    if json_:
        print(json.dumps(report.model_dump(), indent=2))
    return EXIT_STATUS[report.status]


if __name__ == "__main__":
    samples = [
        Sample(SAMPLES / f"{name}.log", pages=SAMPLES / "docs")
        for name in ("clean", "broken", "cut-off")
    ]
    launch(main, samples, error_status=2)
