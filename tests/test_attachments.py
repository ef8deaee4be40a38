"""Attached files: text is handed on, and anything else is refused in words."""

import pytest
from google.genai import types

from harness import Chat
from tutorial_kit import ReadAttachments, catalog, demo
from tutorial_kit.attachments import message_text, with_attachments
from tutorial_kit.text import UserError


def attached(data, kind="text/plain", name="a.txt"):
    return types.Part(inline_data=types.Blob(data=data, mime_type=kind, display_name=name))


@pytest.mark.parametrize("kind", ["text/plain", "application/octet-stream", None])
@pytest.mark.parametrize("data", ["é\nb", "\ufeffé\r\nb\r\n", "é\rb\r\r"])
def test_text_is_read_however_it_was_saved(data, kind):
    message = types.UserContent([attached(data.encode(), kind), "See this"])
    assert message_text(message) == "See this\n\né\nb"


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (
            [attached(b"%PDF-1.4", "application/pdf", "![x](y).pdf")],
            r"`!\[x\]\(y\).pdf`.*only text",
        ),
        ([attached(b"PK\3\4\0", "application/zip")], "UTF-8"),
        ([attached("é".encode("cp1252"))], "UTF-8"),
        ([attached("ab".encode("utf-16-le"))], "UTF-8"),
        ([attached(b" \n")], "nothing in `a.txt`"),
        ([attached(b"x" * 1_000_000)], "limit is 20,000"),
        ([attached(b"x" * 15_000)] * 2, "limit is 20,000"),
        ([types.Part.from_uri(file_uri="gs://a/b.txt")], "cannot open a link"),
    ],
)
def test_anything_else_is_refused_with_its_cause(parts, words):
    with pytest.raises(UserError, match=words):
        message_text(types.UserContent(parts))


async def test_an_attached_ticket_reaches_the_model_and_survives_a_pause(model):
    chat = Chat(demo.app("08"))
    asked = await chat.send(types.UserContent(attached(b"My zebra crashes")))
    await chat.answer(asked, solved=False)
    assert [sent.input["ticket"] for sent in model.requests] == ["My zebra crashes"] * 2


@pytest.mark.parametrize("name", [script.stem for script in catalog.scripts()])
async def test_no_script_answers_a_picture_as_if_it_were_an_empty_message(name, model):
    picture = attached(b"\x89PNG\r\n\x1a\n\0\0", "image/png", "photo.png")
    [reply] = (await Chat(demo.app(name), "user").send(types.UserContent(picture))).said
    assert ("text" in reply, model.requests) == (True, [])


@pytest.mark.parametrize("name", [script.stem for script in catalog.scripts()])
async def test_no_script_sends_a_model_empty_or_overlong_text(name, model):
    chat = Chat(demo.app(name), "user")
    for text in "", " \n", "x" * 200_000:
        assert len((await chat.send(types.UserContent(text))).said) == 1
    assert model.requests == []


async def test_refused_text_does_not_reach_the_model_with_a_later_turn(model):
    chat = Chat(demo.app("conversation"))
    assert "limit is 20,000" in (await chat.send(types.UserContent("x" * 200_000))).said[0]
    await chat.say("I need a kettle")
    assert "xxx" not in model.requests[0].everything


def test_the_plugin_is_added_once_and_not_to_a_graph_that_reads_files():
    def count(app):
        return sum(isinstance(plugin, ReadAttachments) for plugin in app.plugins)

    assert count(with_attachments(demo.app("01"))) == 1
    assert count(demo.app("build_log_router")) == 0
