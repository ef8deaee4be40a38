"""`auth_config` pauses a node until the client has supplied a credential."""

from fastapi.openapi.models import HTTPBearer
from google.adk import Context, Event, Runner, Workflow
from google.adk.auth import AuthConfig
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, node

from tutorial_kit import answer_message, launch, open_pauses, show, user_message

LOGIN = AuthConfig(auth_scheme=HTTPBearer(), credential_key="billing_api")


@node(auth_config=LOGIN, rerun_on_resume=True)
def call_api(ctx: Context) -> Event:
    credential = ctx.get_auth_response(LOGIN)
    if not credential or not credential.http or not credential.http.credentials.token:
        raise ValueError("The answer held no token.")
    token = credential.http.credentials.token
    return Event(message=f"Got a token of {len(token)} characters.")  # never output it


root_agent = Workflow(name="billing", edges=[(START, call_api)])


async def main(text: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    run = runner.run_async(user_id="u", session_id="s", new_message=user_message(text))
    events = [event async for event in run]
    pause = open_pauses(events)[0]
    answer = answer_message(pause, {"result": "sample-token"})
    run = runner.run_async(user_id="u", session_id="s", new_message=answer)
    events += [event async for event in run]
    for event in events:
        show(event)


if __name__ == "__main__":
    launch(main, samples=["Show my invoices"])
