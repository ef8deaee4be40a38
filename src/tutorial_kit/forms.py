"""Pauses with required text fields, which are asked again when one is left blank."""

from typing import TypeVar

from google.adk import Context
from google.adk.agents import InvocationContext
from google.adk.events import RequestInput
from google.genai import types
from pydantic import BaseModel

from .guard import GuardPauses

Form = TypeVar("Form", bound=BaseModel)


def filled_in(ctx: Context, form: type[Form], question: str) -> Form | RequestInput:
    """The node's first complete answer, or else a new pause. It needs `rerun_on_resume=True`."""
    required = {name: field for name, field in form.model_fields.items() if field.is_required()}
    blank: list[str] = []
    for answer in ctx.resume_inputs.values():
        if not (blank := [name for name in required if not str(answer[name]).strip()]):
            return form.model_validate(answer)
    why = [f"`{name}` was left blank. {required[name].description or ''}" for name in blank]
    return RequestInput(message="\n\n".join([*why, question]), response_schema=form)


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
