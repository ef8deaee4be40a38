import pytest
from google.genai import types

from harness import Chat, at_terminal, play, script

JANE = "Hi, I am Jane Doe, my phone number is 555-1234."


@pytest.fixture
def chat():
    return Chat(script("lab_intake").root_agent)


@pytest.mark.parametrize(
    "turns",
    [
        [JANE],
        ["I'm here for my blood work.", "jane doe", "555 1234"],
        ["My number is 555.1234", "It's Ms. Jane Q. Doe"],
        ["Jane", "Doe", "555\u20111234"],
        ["Good morning, Doctor Jane Marie Doe, DOB 01/02/1980, telephone 555-1234"],
        ["I'm Jane Doe. I'm fasting today. Call me at 555-1234"],
        ["First name Jane, last name Doe, Phone:555-1234"],
        ["DOE, JANE 5551234"],
        ["Jane Doe here, five five five one two three four"],
        ["John Doe, 123-456-7890", "555-1234", "Sorry, Jane Doe"],
    ],
)
async def test_jane_gets_her_orders_and_the_writer_never_learns_who_she_is(chat, model, turns):
    runs = [await chat.say(turn) for turn in turns]
    assert [run.nodes[-1] for run in runs] == ["intake_agent"] * (len(turns) - 1) + ["send_message"]
    assert "Lipid panel: Fast for 12 hours" in runs[-1].said[-1]
    writer = model.calls[-1]
    assert (writer.agent, "Fast for 12 hours" in writer.instruction) == (
        "generate_instruction",
        True,
    )
    assert not any(secret in writer.everything.lower() for secret in ("jane", "doe", "1234"))


async def test_misses_look_alike_and_the_third_goes_to_the_front_desk(chat):
    wrong_name = await chat.say("John Doe, 555-1234")
    wrong_number = await chat.say("Jane Doe, 202-555-0147")  # another patient's
    assert wrong_name.said == wrong_number.said
    assert "full name and phone number" in wrong_name.said[-1]
    assert (await chat.say("John Doe, 123-456-7890")).nodes[-1] == "front_desk"


async def test_a_model_that_keeps_resubmitting_stops_at_three(chat, model):
    identity = {"name": "A B", "phone_number": "1"}
    model.says(*(types.Part.from_function_call(name="finish_task", args=identity) for _ in "123"))
    assert (await chat.say("Hello")).nodes[-1] == "front_desk"
    assert "no patient" in model.calls[1].texts[0]


async def test_a_reused_session_shows_nothing_of_the_patient_before(chat, model):
    for turn in ["Hello", "John Doe", "555-9999", "Jane Doe", "555-1234"]:
        await chat.say(turn)
    model.calls.clear()
    for turn in ["Hello again", "Some Body, 555-0000", "José O’Neil", "202 555 0147"]:
        run = await chat.say(turn)
    sent = "".join(call.everything for call in model.calls)
    assert not any(secret in sent for secret in ("Doe", "9999", "1234", "Lipid"))
    assert "Urinalysis" in run.said[-1]


async def test_wording_with_an_invented_figure_is_dropped(chat, model):
    identity = {"name": "Jane Doe", "phone_number": "555-1234"}
    model.says(types.Part.from_function_call(name="finish_task", args=identity), "Fast 2 hours.")
    assert (await chat.say(JANE)).said[-1].endswith("No preparation is needed.")


def test_arguments_are_turns_and_a_terminal_goes_on_chatting():
    assert "Lipid panel" in play("lab_intake", "I am Jane Doe", "555-1234").stdout
    assert "Lipid panel" in at_terminal("lab_intake", ["Jane Doe"], [("phone number.", "555-1234")])
