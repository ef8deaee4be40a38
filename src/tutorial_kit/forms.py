"""Pauses with required text fields. A blank one is asked for again, and the rest are kept."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

from google.adk import Context
from google.adk.agents import InvocationContext
from google.adk.events import RequestInput
from google.genai import types
from pydantic import BaseModel, Field, ValidationError, create_model

from .guard import GuardPauses
from .pauses import Answer, Pause
from .person import ask_about
from .text import quoted

Form = TypeVar("Form", bound=BaseModel)

_START_AGAIN = Field(False, description="Tick this to drop what was kept, and get the whole form.")


def filled_in(
    ctx: Context, form: type[Form], question: str, terms: dict[str, Any]
) -> Form | RequestInput:
    """The form, once the node's answers have filled it in, or else a pause with these `terms`.

    The node needs `rerun_on_resume=True`.
    """
    required = [name for name, field in form.model_fields.items() if field.is_required()]
    kept: Answer = {}
    for answer in _answers(ctx):
        kept = {} if answer.get("start_again") else kept | _given(answer, form)
        if kept.keys() >= set(required):
            with suppress(ValidationError):
                return form.model_validate(kept)
            kept = {}  # a second form was sent a field that it did not ask for, of the wrong type
    if not kept:
        return RequestInput(message=question, response_schema=form, payload=terms)
    blank = [name for name in required if name not in kept]
    return _ask_for_the_rest(form, blank, kept, question, terms)


def _answers(ctx: Context) -> Iterator[Answer]:
    """The node's answers, oldest first and whole.

    `resume_inputs` drops the fields that a pause did not ask for. If somebody sends the whole form
    again with another decision, that would put their name to the earlier one.
    """
    for event in ctx.session.events:
        for response in event.get_function_responses():
            if response.id in ctx.resume_inputs:
                yield response.response or {}


def _given(answer: Answer, form: type[BaseModel]) -> Answer:
    values = {name: answer.get(name) for name in form.model_fields}
    return {name: v for name, v in values.items() if v is not None and str(v).strip()}


def _ask_for_the_rest(
    form: type[BaseModel], blank: list[str], kept: Answer, question: str, terms: dict[str, Any]
) -> RequestInput:
    """The dev UI shows every form empty, so in the whole form a tick would turn into a no."""
    fields: dict[str, Any] = {
        name: (form.model_fields[name].annotation, form.model_fields[name]) for name in blank
    }
    rest = create_model(form.__name__, **fields, start_again=(bool, _START_AGAIN))
    lines = [f"`{n}` was left blank. {form.model_fields[n].description or ''}" for n in blank]
    shown = ", ".join(f"{name} {quoted(_in_words(value))}" for name, value in kept.items())
    lines += [f"The rest of the answer is kept: {shown}.", f"The question was: {question}"]
    return RequestInput(message="\n\n".join(lines), response_schema=rest, payload=terms)


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def ask_for(schema: dict[str, Any]) -> Answer | None:
    """A form that is filled in at the terminal, or by a sample. None if nobody is there."""
    return ask_about(Pause(id="", name="", message="", schema=schema, payload=None))


class GuardForms(GuardPauses):
    """`GuardPauses`, except that a blank text field reaches `filled_in`.

    The dev UI removes a form once it is sent, so only a new pause lets the person try again.
    """

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        message = user_message.model_copy(deep=True)
        for part in message.parts or []:
            if (answer := part.function_response) and answer.response:
                answer.response = {k: "" if v is None else v for k, v in answer.response.items()}
        return await super().on_user_message_callback(
            invocation_context=invocation_context, user_message=message
        )
