"""Telling a writer's own words from those that their mail client quotes."""

import re

_OLDER_MAIL = re.compile(r"(?m)^(?:-{3,}+ ?\w[\w ]*+-{3,}|_{8,}|From: .*@)")
_WHO_WROTE = r"(?=.*(?:wrote|@|\d:\d\d)).*+(?<=:)\n++(?=>)"  # "On Monday, Al wrote:"
_QUOTED = re.compile(rf"(?m)^(?:{_WHO_WROTE}|[ \t]*+>.*)")


def own_words(mail: str, question: str = "") -> str:
    """The mail without its quotations, and without the question that it answers."""
    text = _QUOTED.sub("", _OLDER_MAIL.split("\n".join(mail.splitlines()), maxsplit=1)[0])
    for sentence in re.split(r"(?<=[.?!])\s", question):
        if len(words := sentence.split()) > 3:  # a shorter one may be the answer too
            text = re.sub(r"\s+".join(map(re.escape, words)), "", text)
    return text.strip()
