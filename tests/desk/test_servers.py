"""Servers that are set up otherwise than the desk expects."""

import asyncio
import ssl
import subprocess
import threading
import time
from contextlib import suppress

import pytest
import sqlalchemy as sa

from harness import server
from support_desk import database, temporal
from support_desk.tickets import Tickets
from tutorial_kit.text import UserError

HOLDERS = "FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND "
HOLDERS += "datname = current_database()"


@pytest.fixture
def impatient(postgres):
    """A database that ends whatever idles or waits for 0.3 s."""
    database.connect(postgres).dispose()
    names = ("idle_in_transaction_session", "idle_session", "statement", "lock")
    options = " ".join(f"-c {name}_timeout=300" for name in names)
    url = sa.make_url(postgres).update_query_dict({"options": options})
    engine = database.connect(url.render_as_string(hide_password=False))
    yield engine
    engine.dispose()


def test_the_lock_and_the_wait_for_it_outlast_the_servers_timeouts(impatient):
    order = []

    def second():
        with database.exclusive(impatient):
            order.append("second")

    with database.exclusive(impatient):
        with impatient.connect() as db:  # it has no snapshot, which would hold up VACUUM
            assert db.scalars(sa.text(f"SELECT backend_xmin {HOLDERS}")).all() == [None]
        (waiter := threading.Thread(target=second)).start()
        time.sleep(0.8)
        order.append("first")
    waiter.join(30)
    assert order == ["first", "second"]
    with impatient.connect() as db:
        assert db.scalar(sa.text("SHOW idle_in_transaction_session_timeout")) == "300ms"


def test_losing_the_lock_does_not_fail_the_work_that_was_done(impatient):
    with database.exclusive(impatient), impatient.connect() as db:
        db.execute(sa.text("SET LOCAL statement_timeout = 0"))
        assert db.scalar(sa.text(f"SELECT pg_terminate_backend(pid, 5000) {HOLDERS}"))


async def connect(address):
    engine = database.connect("desk.db")
    try:
        await temporal._connect(Tickets(engine), address)
    finally:
        engine.dispose()


def test_tls_to_a_temporal_that_has_none(monkeypatch):
    address = server("TEST_TEMPORAL_ADDRESS")
    monkeypatch.setenv("TEMPORAL_API_KEY", "unused")  # a key turns TLS on
    with pytest.raises(UserError, match=r"cannot be reached(?s:.*)TEMPORAL_TLS"):
        asyncio.run(connect(address))
    monkeypatch.setenv("TEMPORAL_TLS", "false")
    asyncio.run(connect(address))


def test_a_temporal_behind_tls_is_reached_by_following_the_errors(monkeypatch):
    host, port = server("TEST_TEMPORAL_ADDRESS").split(":")
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=desk "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    )
    subprocess.run(certify.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    context.set_alpn_protocols(["h2"])

    async def copy(reader, writer):
        with suppress(OSError, asyncio.CancelledError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.transport.abort()

    async def forward(reader, writer):
        from_temporal, to_temporal = await asyncio.open_connection(host, port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(copy(reader, to_temporal), copy(from_temporal, writer))

    async def follow_the_errors():
        front = await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context)
        address = f"127.0.0.1:{front.sockets[0].getsockname()[1]}"
        for words, name, value in [
            ("transport", "TEMPORAL_TLS", "true"),
            ("Certificate", "TEMPORAL_TLS_SERVER_CA_CERT_PATH", "cert.pem"),
        ]:
            with pytest.raises(UserError, match=f"(?s){words}.*{name}"):
                await connect(address)
            monkeypatch.setenv(name, value)
        await connect(address)
        front.close()

    asyncio.run(follow_the_errors())
