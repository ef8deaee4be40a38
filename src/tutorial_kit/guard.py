"""A plugin that protects a session's open pauses, and lets a chat answer them."""

from typing import Any

from google.adk import Event, Workflow
from google.adk.agents import InvocationContext
from google.adk.plugins import BasePlugin
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai import types

from .aside import reply_aside
from .notes import UNREAD, leave_note, notes
from .pauses import (
    NOTE,
    USER,
    WITHDRAWN,
    Answer,
    Pause,
    answers_message,
    fault_in,
    note_on,
    open_pauses,
    unresumed,
    why_closed,
    withdrawal,
)
from .text import MAX_TEXT, UserError, checked_text
from .typed import is_ambiguous, is_prose, is_withdrawal, is_yes_or_no, reminder, typed_answer

_WITHDRAWN = "Your request is withdrawn. Send a new one whenever you like."
_AMBIGUOUS = "that word could mean a yes, or that you withdraw your request"


class GuardPauses(BasePlugin):
    """Lets nothing but a valid first answer reach a session that is waiting for one.

    Left alone, ADK starts a second run when text arrives during a pause, and loses the pause for
    good when an answer has the wrong type. With this plugin, text during a pause does one of these:

    - "withdraw" or "cancel" withdraws the request, unless the user's question holds that word.
    - "yes", "no" or free text answers a pause that declares `answered_by: "user"`.
    - Anything else is told who must answer, and how. The graph `meanwhile` replies to it first,
      on a copy of the session, so that nothing in it can answer a pause or open another.
    """

    def __init__(self, meanwhile: Workflow | None = None) -> None:
        super().__init__(name="guard_pauses")
        self.meanwhile = meanwhile

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        """ADK stores what this returns. A bad answer becomes text, which spoils nothing."""
        context, parts = invocation_context, user_message.parts or []
        text, fault = _text_of(parts)
        if not fault and is_prose(text) and (unchanged := _last_reminder(context)):
            _note(context, question=True, reminder=unchanged)
            return user_message
        await _load_latest_run(context)
        pauses = _Pauses(context)
        if responses := [part.function_response for part in parts if part.function_response]:
            return pauses.take_forms(responses) or types.UserContent("(An answer from a form.)")
        if not pauses.waiting:
            return None
        if fault:
            _note(context, reply=fault)
            return types.UserContent(UNREAD)
        return pauses.take_text(text) or user_message

    async def before_run_callback(
        self, *, invocation_context: InvocationContext
    ) -> types.Content | None:
        """Content returned here ends the run before any node starts."""
        context, events = invocation_context, invocation_context.session.events
        own = (event for event in events if event.invocation_id == context.invocation_id)
        note = notes(context).get(NOTE, {})
        # Read from the session, so that a withdrawn run also stays ended if it is run again.
        if "reply" not in note and any(note_on(event).get("ended") for event in own):
            return types.ModelContent(_WITHDRAWN)
        if not events or events[-1].author != "user" or events[-1].get_function_responses():
            return None
        lines = [note.get("reply")]
        if note.get("question") and self.meanwhile:
            lines += await reply_aside(self.meanwhile, context, without=self)
        if "reminder" in note:
            lines.append(note["reminder"])
        elif waiting := open_pauses(events):
            lines.append(reminder(waiting))
        reply = "\n\n".join(line for line in lines if line)
        return types.ModelContent(reply) if reply else None


class _Pauses:
    """What one message does to a session's pauses. A message that is returned resumes the graph."""

    def __init__(self, context: InvocationContext) -> None:
        self.context = context
        self.all = unresumed(context.session.events)
        self.waiting = {pause.id: pause for pause, held in self.all if held is None}

    def take_text(self, text: str) -> types.Content | None:
        own = [pause for pause in self.waiting.values() if pause.answered_by == USER]
        if is_ambiguous(text, own):
            return self.refuse(_AMBIGUOUS)
        if is_withdrawal(text):
            return self.withdraw(self.all[-1][0].invocation_id)
        if not own or (answer := typed_answer(text, own[0])) is None:
            # A model that was sent a stray "yes" might reply that the matter is settled.
            question = not is_yes_or_no(text)
            _note(self.context, question=question, reminder=reminder([*self.waiting.values()]))
            return None
        if fault := fault_in(answer, own[0]):
            return self.refuse(fault)
        # Typed words do not name their question, so none takes effect until all are answered.
        return self.answer({own[0].id: answer}, wait_for=own)

    def take_forms(self, responses: list[types.FunctionResponse]) -> types.Content | None:
        answers: dict[str, Answer] = {}
        for response in responses:
            pause, given = self.waiting.get(response.id or ""), response.response or {}
            if pause is None or pause.id in answers:
                return self.refuse(why_closed(response.id, self.context.session.events))
            if given == withdrawal(pause):
                return self.withdraw(pause.invocation_id)
            if any(isinstance(value, str) and len(value) > MAX_TEXT for value in given.values()):
                return self.refuse(f"the limit for a field is {MAX_TEXT:,} characters")
            # `adk run` sends whatever is typed at its prompt as `result`.
            typed = given["result"] if given.keys() == {"result"} else None
            if isinstance(typed, str) and fault_in(given, pause):
                if is_ambiguous(typed, [pause]):
                    return self.refuse(_AMBIGUOUS)
                if is_withdrawal(typed):
                    return self.withdraw(pause.invocation_id)
                given = typed_answer(typed, pause) or given
            # A form sends null for a blank field.
            answers[pause.id] = {name: value for name, value in given.items() if value is not None}
            if fault := fault_in(answers[pause.id], pause):
                return self.refuse(fault)
        return self.answer(answers, wait_for=[])

    def answer(self, new: dict[str, Answer], wait_for: list[Pause]) -> types.Content | None:
        """Resume the graph, or hold the answers back until the rest of their turn has some."""
        first = self.waiting[next(iter(new))]
        run = [(p, held) for p, held in self.all if p.invocation_id == first.invocation_id]
        answers = [(p, new.get(p.id, held)) for p, held in run]
        given = [(pause, answer) for pause, answer in answers if answer is not None]
        turns = {pause.turn for pause, _ in given}
        if any(p.turn in turns or p in wait_for for p, answer in answers if answer is None):
            about = f" for this: {first.message}" if first.answered_by == USER else "."
            reply = f"Your answer is noted{about}\n\nNothing is done until all are answered."
            _note(self.context, reply=reply, held=new)
            return None
        self.context.invocation_id = first.invocation_id
        return answers_message(given)

    def withdraw(self, invocation_id: str) -> types.Content:
        """Close the run's pauses. It goes on only from those that declare `if_withdrawn`."""
        run = [pause for pause, _ in self.all if pause.invocation_id == invocation_id]
        ends = {pause.turn for pause in run if pause.declared("if_withdrawn") is None}
        tidying = [(p, p.declared("if_withdrawn")) for p in run if p.turn not in ends]
        self.context.invocation_id = invocation_id
        _note(self.context, **{WITHDRAWN: True}, ended=not tidying)
        return answers_message(tidying or [(pause, withdrawal(pause)) for pause in run])

    def refuse(self, why: str) -> types.Content | None:
        _note(self.context, reply=f"That answer was not used: {why}.")
        return None


def _note(context: InvocationContext, **note: Any) -> None:
    """Record what the guard made of the message.

    `reply` is what to say, and `question` lets the graph `meanwhile` speak first. `reminder` is
    given for text that answered nothing. `held` has answers that wait for others. `ended` marks
    a withdrawal after which no node may run.
    """
    leave_note(context, NOTE, note)


def _text_of(parts: list[types.Part]) -> tuple[str, str | None]:
    """The typed text, or else why the message cannot be taken as text during a pause."""
    if any(part.text is None for part in parts):
        return "", "A message with an attachment cannot be read just now."
    try:
        return checked_text("".join(part.text or "" for part in parts), "Your message"), None
    except UserError as error:
        return "", str(error)


def _last_reminder(context: InvocationContext) -> str | None:
    """The reminder that the session ends with, if the Runner has loaded only recent events.

    Text answered nothing then, and nothing has happened since, so more prose answers nothing
    either. That spares loading back to the pause, which would take longer with every turn.
    """
    events, config = context.session.events, context.run_config
    if not (config and config.get_session_config) or len(events) < 2:
        return None
    message, reply = events[-2:]
    return (
        note_on(message).get("reminder") if message.invocation_id == reply.invocation_id else None
    )


def _starts_a_run(event: Event) -> bool:
    is_message = event.author == "user" and event.content is not None
    return is_message and not event.get_function_responses() and not note_on(event)


async def _load_latest_run(context: InvocationContext) -> None:
    """A Runner that loads only the recent events could miss a pause, so load its run in full."""
    session, config = context.session, context.run_config and context.run_config.get_session_config
    wanted = max(len(session.events), 1)
    while config and not any(map(_starts_a_run, session.events)):
        wanted *= 2
        longer = await context.session_service.get_session(
            app_name=session.app_name,
            user_id=session.user_id,
            session_id=session.id,
            config=GetSessionConfig(num_recent_events=wanted),
        )
        if not longer or len(longer.events) <= len(session.events):
            return
        session.events[:] = longer.events
