"""Two real server processes on one database: kills, races and load."""

import asyncio
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa
from run_graphs import LOGIN, signed_in

from harness import edited, free_port, slow

pytestmark = slow

ALICE, MARIA = signed_in("alice"), signed_in("maria", "manager")
YES = {"approved": True}


class Servers:
    """A server that has died is started again, as a supervisor would."""

    def __init__(self, database):
        edited("http_service", ("from visits.agent import app", "from stages import app"))
        path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        self.env = {**os.environ, **LOGIN, "DATABASE_URL": database, "PYTHONPATH": path}
        self.ports, self.processes, self.deaths = [free_port(), free_port()], {}, 0
        self.client = httpx.AsyncClient(timeout=90, limits=httpx.Limits(max_connections=None))

    async def revive(self):
        for port in self.ports:
            if port not in self.processes or self.processes[port].poll() is not None:
                self.deaths += port in self.processes
                command = [sys.executable, "-m", "uvicorn", "mine:api", "--port", str(port)]
                command += ["--log-level", "warning"]
                self.processes[port] = subprocess.Popen(command, env=self.env)

    async def call(self, server, method, path, who=ALICE, **options):
        """Repeats the request until a server answers it, as a careful client would."""
        async with asyncio.timeout(120):
            while True:
                await self.revive()
                with suppress(httpx.TransportError):
                    url = f"http://127.0.0.1:{self.ports[server % 2]}{path}"
                    return await self.client.request(method, url, headers=who, **options)
                await asyncio.sleep(0.1)
                server += 1

    async def ready(self):
        async with asyncio.timeout(120):
            for server, port in enumerate(self.ports):
                while (await self.call(server, "GET", "/health")).url.port != port:
                    await asyncio.sleep(0.1)

    async def start(self, server, who=ALICE, **job):
        who = who | {"Idempotency-Key": str(job["id"])}
        sent = await self.call(server, "POST", "/runs", who, json={"text": json.dumps(job)})
        return f"/runs/{json.loads(sent.text.splitlines()[0])['run']}"

    async def settled(self, run, *statuses):
        async with asyncio.timeout(120):
            while (state := (await self.call(1, "GET", run)).json())["status"] not in statuses:
                await asyncio.sleep(0.05)
        return state

    async def question(self, run):
        state = (await self.call(1, "GET", run, MARIA)).json()
        return state["pauses"] and f"{run}/answers/{state['pauses'][0]['id']}"


@pytest.fixture
async def servers(database):
    servers = Servers(database)
    try:
        await servers.ready()
        yield servers
    finally:
        await servers.client.aclose()
        for process in servers.processes.values():
            process.kill()
            process.wait()


def effects():
    found = defaultdict(list)
    for line in Path("effects").read_text().splitlines() if Path("effects").exists() else []:
        found[line.split()[0]].append(line.split()[1])
    return found


STAGES = [
    "storing_the_message_user",
    "before_any_node",
    "before_the_pause",
    "storing_the_pause",
    "storing_the_answer_user",
    "after_the_answer",
    "after_paying",
    "storing_the_end",
]


async def test_a_kill_at_any_stage_loses_nothing_and_repeats_no_finished_node(servers):
    for stage in STAGES:
        run = await servers.start(0, id=stage, die=stage)
        await servers.call(0, "PUT", await servers.question(run), MARIA, json=YES)
        state = await servers.settled(run, "done", "failed")
        assert (state["status"], state["replies"]) == ("done", ["prepared", "paid", "told"]), stage
        assert effects()[stage] == ["prepared", "paid"]
    assert servers.deaths == len(STAGES)


async def test_a_run_that_kills_its_server_is_given_up_and_the_others_finish(servers):
    others = [asyncio.create_task(servers.start(0, id=n, gate=True)) for n in range(3)]
    while len(effects()) < 3:
        await asyncio.sleep(0.05)
    poison = asyncio.create_task(servers.start(0, id="x", die="before_any_node", forever=True))
    while servers.deaths < 3:
        await servers.revive()
        await asyncio.sleep(0.05)
        if servers.deaths == 2:
            Path("open").touch()
    Path("open").touch()
    assert (await servers.settled(await poison, "failed"))["replies"] == []
    for run in await asyncio.gather(*others):
        assert (await servers.settled(run, "waiting", "failed"))["status"] == "waiting"
    assert servers.deaths == 5


async def test_races_have_one_winner(servers):
    async def answers(n):
        run = await servers.start(n, id=f"answers{n}")
        pause, votes = await servers.question(run), [True, False, False, True]
        puts = (
            servers.call(s, "PUT", pause, MARIA, json={"approved": v}) for s, v in enumerate(votes)
        )
        codes = [sent.status_code for sent in await asyncio.gather(*puts)]
        [_, outcome] = effects()[f"answers{n}"]
        assert codes == [200 if vote == (outcome == "paid") else 409 for vote in votes]

    async def cancel(n):
        run = await servers.start(n, id=f"cancel{n}")
        put = servers.call(n, "PUT", await servers.question(run), MARIA, json=YES)
        requests = [put, servers.call(n + 1, "DELETE", run)][:: 1 if n % 4 < 2 else -1]
        sent = {r.request.method: r.status_code for r in await asyncio.gather(*requests)}
        status = (await servers.settled(run, "done", "cancelled"))["status"]
        assert (sent["PUT"], sent["DELETE"], status, effects()[f"cancel{n}"]) in [
            (200, 409, "done", ["prepared", "paid"]),
            (409, 200, "cancelled", ["prepared"]),
        ]

    async def deadline(n):
        run, code = await servers.start(n, id=f"deadline{n}", deadline=1), 409
        if pause := await servers.question(run):
            await asyncio.sleep(0.6 + n * 0.05)
            code = (await servers.call(n, "PUT", pause, MARIA, json=YES)).status_code
        await servers.settled(run, "done")
        assert (code, effects()[f"deadline{n}"][1:]) in [(200, ["paid"]), (409, ["refused"])]

    for race in answers, cancel, deadline:
        await asyncio.gather(*map(race, range(12)))


async def test_200_runs_in_flight_while_a_backup_reads(servers, database):
    engine = sa.create_engine(database if "://" in database else f"sqlite:///{database}")
    with engine.connect() as backup:
        backup.exec_driver_sql("BEGIN" if engine.name == "sqlite" else "SELECT 1")
        backup.exec_driver_sql("SELECT * FROM graph_runs, graph_events, graph_pauses").all()
        users = [signed_in(f"user{n}") for n in range(200)]
        starts = [servers.start(n, who, id=n, gate=True) for n, who in enumerate(users)]
        starting = asyncio.gather(*starts)
        async with asyncio.timeout(120):
            while len(effects()) < 200:
                await asyncio.sleep(0.05)
        if engine.name == "postgresql":
            count = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
            assert backup.exec_driver_sql(count).scalar() <= 21
        Path("open").touch()
        pauses = [await servers.question(run) for run in await starting]
        puts = (servers.call(n, "PUT", pause, MARIA, json=YES) for n, pause in enumerate(pauses))
        assert {sent.json()["status"] for sent in await asyncio.gather(*puts)} == {"done"}
    engine.dispose()
    assert list(effects().values()) == [["held", "prepared", "paid"]] * 200
