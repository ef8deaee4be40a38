import pytest

from harness import STREAMING, Chat, at_terminal, play, script, slow
from patients.matching import is_name
from tutorial_kit import ScriptedModel

JANE = "Hi, I am Jane Doe, my phone number is 555-1234."
ORDERS = """Your orders:

- Lipid panel: Fast for 12 hours beforehand. Water is fine.
- Complete blood count: No preparation is needed."""


def finish(name, phone_number="555-1234"):
    return ScriptedModel.call("finish_task", name=name, phone_number=phone_number)


@pytest.fixture
def chat():
    return Chat(script("lab_intake").app)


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
        ["Doe, Jane Marie, 555-1234"],
        ["Jane Doe here, five five five one two three four"],
        ["John Doe, 123-456-7890", "555-1234", "Sorry, Jane Doe"],
    ],
)
async def test_jane_gets_her_orders_and_the_writer_never_learns_who_she_is(chat, model, turns):
    runs = [await chat.say(turn) for turn in turns]
    assert [run.nodes[-1] for run in runs] == ["intake_agent"] * (len(turns) - 1) + ["send_message"]
    (reply,) = runs[-1].said
    assert (reply.startswith(ORDERS), reply.count("12 hours")) == (True, 1)
    writer = model.requests[-1]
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
    model.replies["intake_agent"] = [finish("A B")] * 3
    assert (await chat.say("Hello")).nodes[-1] == "front_desk"
    assert "no patient" in model.requests[1].texts[0]


async def test_a_reused_session_shows_nothing_of_the_patient_before(chat, model):
    for turn in ["Hello", "John Doe", "555-9999", "Jane Doe", "555-1234"]:
        await chat.say(turn)
    model.requests.clear()
    for turn in ["Hello again", "Some Body, 555-0000", "José O’Neil", "202 555 0147"]:
        run = await chat.say(turn)
    sent = "".join(call.everything for call in model.requests)
    assert not any(secret in sent for secret in ("Doe", "9999", "1234", "Lipid"))
    assert "Urinalysis" in run.said[-1]


RELATIVES = [
    *("Mary Jane Doe", "Mary-Jane Doe", "M. Jane Doe", "Doe, Mary Jane", "Jane-Marie Doe"),
    *("Jane Doe-Smith", "Jane Smith-Doe", "Jane Smith - Doe", "Jane Smith\u2011Doe"),
    *("Jane Doe Smith", "Jane Doe Jr", "Janet Doe", "Jane O'Doe", "J. Doe"),
]


@pytest.mark.parametrize("name", [*RELATIVES, "Jane and John Doe", "Jane", "Doe", "Dr", "", ".*"])
async def test_a_relative_on_the_same_phone_gets_nothing(chat, model, name):
    model.replies["intake_agent"] = [finish(name), "Once more, please."]
    assert (await chat.say("Hello")).said[0] == "We found no patient with that name and number."
    assert "generate_instruction" not in model.agents


@pytest.mark.parametrize(
    "turns",
    [*([f"I am {name}, 555-1234"] for name in RELATIVES), ["Mary", "Jane", "Doe", "555-1234"]],
)
async def test_the_offline_model_drops_no_part_of_a_name(chat, turns):
    runs = [await chat.say(turn) for turn in turns]
    assert "no patient" in runs[-1].said[0]


@pytest.mark.parametrize(
    ("given", "patient"),
    [
        *((name, "Jane Doe") for name in ("doe jane", "Jane O. Doe", "Mrs Jane Marie Q Doe")),
        *((name, "José O'Neil") for name in ("O’NEIL, Dr. José", "Jose O Neil", "jose oneil")),
        ("Ann Lee-Park", "Ann Marie Lee-Park"),
        ("sukarno", "Sukarno"),
    ],
)
def test_ways_to_write_ones_own_name(given, patient):
    assert is_name(given, patient)


@pytest.mark.parametrize("options", [{}, {"run_config": STREAMING}], ids=["whole", "streaming"])
@pytest.mark.parametrize(
    ("draft", "kept"),
    [
        ("See you soon!", True),
        ("Wait 2 days.", False),
        ("Remember your fasting.", False),
        ("Good luck with the lipid panel.", False),
        ("- Biopsy", False),
        ("Also:\n- Biopsy", False),
    ],
)
async def test_the_client_gets_one_reply_and_no_draft(chat, model, options, draft, kept):
    model.replies.update(intake_agent=[finish("Jane Doe")], generate_instruction=[draft])
    run = await chat.say(JANE, **options)
    assert run.said == [f"{ORDERS}\n\n{draft}" if kept else ORDERS]
    assert draft in [event.output for event in run.events]  # for the trace


async def test_the_same_through_the_real_gemini_client_while_it_streams(chat, live):
    (reply,) = (await chat.say(JANE, run_config=STREAMING)).said
    assert (reply.startswith(ORDERS), len(live.requests)) == (True, 2)


@slow
def test_arguments_are_turns_and_a_terminal_goes_on_chatting():
    assert "Lipid panel" in play("lab_intake", "I am Jane Doe", "555-1234").stdout
    assert "Lipid panel" in at_terminal("lab_intake", ["Jane Doe"], [("phone number.", "555-1234")])
