"""Remote agents

[Call and serve other agents](next-steps.md#call-and-serve-other-agents) cures all of these.
"""

from contextlib import asynccontextmanager

import httpx
from google.adk import Agent, Event
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import START

from traps import Yes, graph, pay, run
from tutorial_kit import MODEL

URL = "http://127.0.0.1:8001"


@asynccontextmanager
async def served(agent):
    """A client for ADK's own A2A server, with no port."""
    server = to_a2a(agent, host="127.0.0.1", port=8001)
    async with (
        server.router.lifespan_context(server),
        httpx.AsyncClient(base_url=URL, transport=httpx.ASGITransport(server)) as http,
    ):
        yield http


@asynccontextmanager
async def partner():
    async with served(Agent(name="partner", model=MODEL)) as http:
        card = f"{URL}/.well-known/agent-card.json"
        yield RemoteA2aAgent(name="remote", agent_card=card, httpx_client=http)


async def test_remote_node(model):
    """A `RemoteA2aAgent` is sent the unmasked message, and hands on `None`

    It works on the session, not on the graph's data. It sends the user's own words whatever its
    input is, and its reply is a message with no output.
    """
    model.replies["partner"] = ["In stock."]

    def mask(node_input: str):
        return node_input.replace("4111", "###")

    def after(node_input):
        return f"Got {node_input}"

    async with partner() as remote:
        done = await run([(START, mask, remote, after)], "Card 4111")
    assert model.requests[0].texts == ["Card 4111"]
    assert (done.said[-1], done.output) == ("In stock.", "Got None")


async def test_remote_failure(model):
    """The graph goes on after `A2A_TASK_FAILED`

    A remote agent's failure is an event with an error code. Nothing is raised, and the next
    node runs.
    """
    model.replies["partner"] = [ConnectionError("down")]
    async with partner() as remote:
        done = await run([(START, remote, pay)])
    assert "A2A_TASK_FAILED" in [event.error_code for event in done.events]
    assert done.output == "paid"


async def test_served_graph(model):
    """`to_a2a` returns a rejected draft, and not the graph's output

    A2A carries messages, and every agent's reply is one. It drops outputs. A streaming caller is
    also sent the text of a node's error.
    """
    model.replies["drafter"] = ["Have a refund."]
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Refund me"}]}

    async def call(edges, method):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
        async with served(graph(edges)) as http:
            return await http.post("/", json=request, headers={"A2A-Version": "1.0"})

    def judge():
        return Event(output=Yes(approved=False))

    def fail():
        raise ValueError("A private detail")

    reply = await call([(START, Agent(name="drafter", model=MODEL), judge)], "SendMessage")
    assert reply.json()["result"]["task"]["artifacts"][0]["parts"] == [{"text": "Have a refund."}]
    assert "approved" not in reply.text
    assert "A private detail" in (await call([(START, fail)], "SendStreamingMessage")).text
