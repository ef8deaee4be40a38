"""A graph for real servers. Each node notes its effect in a file, and can kill its process.

A message is JSON: {"id": ..., "die": stage, "forever": bool, "deadline": seconds, "gate": bool}.
"""

import asyncio
import json
import os
import signal
from pathlib import Path

from google.adk import Event, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.workflow import START
from pydantic import BaseModel

from graph_runs import progress


class Decision(BaseModel):
    approved: bool


def reach(stage, job):
    marker = Path(f"died-{job['id']}")
    if job.get("die") == stage and (job.get("forever") or not marker.exists()):
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)


def effect(job, what):
    with open("effects", "a") as file:
        print(job["id"], what, file=file)


async def prepare(node_input: str):
    job = json.loads(node_input)
    reach("before_any_node", job)
    if job.get("gate"):
        effect(job, "held")
        while not Path("open").exists():
            await asyncio.sleep(0.2)
    effect(job, "prepared")
    return Event(message="prepared", output=job, state={"job": job})


def ask(job: dict):
    reach("before_the_pause", job)
    terms = {"answered_by": "manager"}
    if "deadline" in job:
        terms |= {"deadline_seconds": job["deadline"], "at_deadline": {"approved": False}}
    return RequestInput(response_schema=Decision, payload=terms)


def pay(node_input: Decision, job: dict):
    reach("after_the_answer", job)
    outcome = "paid" if node_input.approved else "refused"
    effect(job, outcome)
    return Event(message=outcome, output=outcome)


def tell(job: dict):
    reach("after_paying", job)
    return Event(message="told", output="told")


def dying(name, stage_of):
    """Makes one of graph_runs' own transactions die before it commits."""
    real = getattr(progress, name)

    def transaction(db, run, *args):
        result = real(db, run, *args)
        reach(stage_of(*args), json.loads(json.loads(run.message)["parts"][0]["text"]))
        return result

    setattr(progress, name, transaction)


dying("settle", lambda ending, *_: "storing_the_pause" if ending.pauses else "storing_the_end")
dying("keep", lambda n, event, *_: f"storing_{'the_answer' if n else 'the_message'}_{event.author}")

graph = Workflow(name="stages", edges=[(START, prepare, ask, pay, tell)])
app = App(name="stages", root_agent=graph)
