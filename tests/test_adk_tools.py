"""The graphs in ADK's dev UI, `adk run` and `adk api_server`."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from harness import BIN, ROOT, command, free_port, needs, serving, slow


@contextmanager
def dev_ui(home, **env):
    port = free_port()
    env = {**os.environ, "HOME": str(home), **env}  # ADK keeps its telemetry choice there
    with serving([BIN / "adk-graphs", "web", "--port", port], port, env=env, cwd=home):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    with dev_ui(tmp_path_factory.mktemp("home")) as url:
        yield url


def post(url, app, text):
    with httpx.Client(base_url=url, timeout=60) as client:
        session = client.post(f"/apps/{app}/users/user/sessions").json()["id"]
        message = {"role": "user", "parts": [{"text": text}]}
        body = {"appName": app, "userId": "user", "sessionId": session, "newMessage": message}
        return client.post("/run", json=body).raise_for_status().text


def test_all_graphs_are_served_and_drawn(web):
    apps = httpx.get(f"{web}/list-apps", timeout=60).json()
    assert {"example_01_sequential", "agent_tools", "refund_review"} < set(apps)
    for app in apps:
        assert '"content"' in post(web, app, "1: Hello"), app
        assert httpx.get(f"{web}/dev/apps/{app}/build_graph", timeout=60).status_code == 200, app
    assert "Pro Laptop" in post(web, "example_09_complete_system", "Where is my order?")
    assert "gone.md" in post(
        web,
        "build_log_router",
        "WARNING broken link in a.md: gone.md (404)\nINFO    Build finished",
    )


@slow
def test_a_busy_port_is_explained(web):
    assert "--port" in command("adk-graphs", "web", "--port", web.rpartition(":")[2]).stderr


@pytest.fixture
def page():
    chromium = needs("chromium")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=offline).new_page()
        page.add_locator_handler(page.get_by_role("button", name="No Thanks"), lambda b: b.click())
        yield page


def say(page, text):
    page.get_by_placeholder("Type a message...").fill(text)
    page.get_by_placeholder("Type a message...").press("Enter")


def shown(page, words, times=1):
    expect(page.locator("app-markdown").filter(has_text=words)).to_have_count(times)


def submit(page):
    page.get_by_role("button", name="Submit").click()


@slow
def test_typed_words_open_no_second_form_and_are_no_managers_answer(web, page):
    page.goto(f"{web}/dev-ui/?app=example_07_hitl")
    say(page, "Please refund $150")
    expect(page.get_by_role("checkbox")).to_be_visible()
    for times, text in enumerate(["Please refund $150", "yes", "How do I start over?"], 1):
        say(page, text)
        shown(page, "Still waiting for an answer from the manager", times)
    page.reload()  # as the reply advises
    page.get_by_role("checkbox").check()  # which fails if there are two
    submit(page)  # with the note left blank
    shown(page, "Refund of $150.00 approved.")


@slow
def test_a_chat_asks_back_takes_a_question_during_its_pause_and_a_typed_yes(web, page):
    page.goto(f"{web}/dev-ui/?app=conversation")
    for text, reply in [
        ("I am Ana", "Hello, Ana."),
        ("I need a kettle", "Which would you like"),
        ("The red one", "Order the red kettle for $30?"),
        ("How much is the blue one?", "The blue kettle costs $35."),
        ("yes", "The red kettle is ordered."),
    ]:
        say(page, text)
        shown(page, reply)
    submit(page)  # the form stays on the screen until the page is loaded again
    shown(page, "the first answer stands")
    page.goto(f"{web}/dev-ui/?app=conversation")
    say(page, "Hello")
    shown(page, "Hello, Ana.")
    shown(page, "The red one", 0)


@slow
def test_a_withdrawn_refund_leaves_nothing_waiting_on_its_order(web, page):
    page.goto(f"{web}/dev-ui/?app=example_09_complete_system")
    say(page, "Please refund $150 on order 8492")
    expect(page.get_by_role("checkbox")).to_be_visible()
    say(page, "cancel")
    shown(page, "withdrawn")
    page.get_by_role("checkbox").check()  # a manager comes too late
    submit(page)
    shown(page, "that question is closed")
    say(page, "Please refund $20")
    shown(page, "Which order")
    say(page, "8492")
    expect(page.get_by_role("checkbox")).to_be_visible()
    say(page, "yes")  # with another request waiting, a manager would have to answer
    shown(page, "We have refunded $20.00")


@slow
def test_refund_review_takes_a_typed_reason_and_a_withdrawal(web, page):
    page.goto(f"{web}/dev-ui/?app=refund_review")
    say(page, "I want my money back")
    boxes = page.locator("app-long-running-response").get_by_role("textbox")
    expect(boxes).to_have_count(3)
    say(page, "yes")
    shown(page, "Please answer in its form")
    page.reload()  # so that no run ends, and takes the focus, while the form is filled in
    boxes.nth(0).fill("8492")
    boxes.nth(1).fill("750")
    submit(page)
    shown(page, "reason was left blank")
    say(page, "It was scratched")  # only one text is missing, so it can be typed
    shown(page, "The reason given: It was scratched")
    say(page, "withdraw")
    shown(page, "WITHDRAWN by the customer")


@slow
def test_two_confirmations_are_clicked_one_at_a_time(gemini, page, tmp_path):
    def respond(request):
        if "functionResponse" in request["contents"][-1]["parts"][0]:
            return [{"text": "That is done."}]
        calls = [{"name": "cancel_order", "args": {"number": n}} for n in ("8493", "8494")]
        return [{"functionCall": call} for call in calls]

    gemini.respond = respond
    with dev_ui(tmp_path, **gemini.env) as url:
        page.goto(f"{url}/dev-ui/?app=agent_tools")
        say(page, "Cancel both")
        approve = page.get_by_role("button", name="Approve")
        expect(approve).to_have_count(2)
        approve.last.click()
        shown(page, "Still waiting for an answer to this: Cancel order 8493?")
        approve.click()
        shown(page, "Cancelled orders: 8493, 8494.")


@slow
def test_a_text_file_is_read_and_a_picture_is_not(web, page):
    page.goto(f"{web}/dev-ui/?app=example_07_hitl")
    for name, kind, data, reply in [
        ("photo.png", "image/png", b"\x89PNG\r\n", "I cannot read photo.png"),
        ("ticket.txt", "text/plain", b"Refund $45\r\n", "Refund of $45.00 approved."),
    ]:
        file = {"name": name, "mimeType": kind, "buffer": data}
        page.locator("app-chat-panel input[type=file]").set_input_files(file)
        say(page, "")
        shown(page, reply)


@slow
def test_a_ticket_gets_one_reply(web, page):
    page.goto(f"{web}/dev-ui/?app=example_09_complete_system")
    chat = page.locator("app-markdown")
    say(page, "Where is my order?")
    expect(chat.filter(has_text="Our records show")).to_have_count(1)
    say(page, "Please refund $25 on order 8117")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Submit").click()
    expect(chat.filter(has_text="We have refunded $25.00")).to_have_count(1)
    expect(chat).to_have_count(4)  # two tickets and two replies: no draft and no JSON


@pytest.fixture
def documented_folder(tmp_path):
    page = (ROOT / "docs" / "tools.md").read_text("utf-8")
    Path("agents/support").mkdir(parents=True)
    Path("agents/support/agent.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    return {"HOME": str(tmp_path)}


@slow
def test_adk_run(documented_folder):
    lines = ["Where is my order?", "Refund $5 on order 8117", "no"]
    lines += ["Refund $500 on order 8492", "withdraw", "Refund $6 on order 8117", "Eh?", "Yes"]
    typed = "\n".join([*lines, "exit\n"])
    result = command("adk", "run", "agents/support", stdin=typed, env=documented_folder)
    for said in ("Pro Laptop", "not refunded $5.00", "withdrawn", "We have refunded $6.00"):
        assert said in result.stdout


@slow
def test_adk_api_server(documented_folder):
    port = free_port()
    arguments = [BIN / "adk", "api_server", "--port", port, "agents"]
    with serving(arguments, port, env=os.environ | documented_folder):
        assert "send_reply" in post(f"http://127.0.0.1:{port}", "support", "Where is my order?")
