"""The comments that silence a finding, or declare state that comes from outside."""

import io
import re
import tokenize
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

_COMMENT = re.compile(r"#\s*adk-graphs:\s*(ignore|supplied)\b(?:\s*\[([^\]]*)\])?")
EVERY_RULE = "*"


class Comments(NamedTuple):
    silenced: dict[int, set[str]]  # rules, by the line of code that they are silenced for
    ignores: list[tuple[int, str]]  # each rule that is named, with the comment's own line
    supplied: set[str]  # state keys


@lru_cache(maxsize=16)
def comments_in(source: bytes) -> Comments:
    """A comment on a line of its own, or on a decorator, is about the code below."""
    found = Comments(defaultdict(set), [], set())
    above: set[str] = set()
    began = 0  # where the code on this line starts, which for a long string is further up
    lines = io.BytesIO(b"\n".join(source.splitlines()))
    for token in tokenize.tokenize(lines.readline) if b"adk-graphs:" in source else ():
        line, is_code = token.start[0], not token.line.lstrip().startswith(("#", "@"))
        if token.type in (tokenize.NL, tokenize.NEWLINE):
            began = 0
        elif token.type == tokenize.COMMENT:
            for verb, listed in _COMMENT.findall(token.string):
                names = re.findall(r"[^\s,'\"]+", listed)
                if verb == "supplied":
                    found.supplied.update(names)
                    continue
                found.ignores.extend((line, name) for name in names or [EVERY_RULE])
                for about in [found.silenced[began], found.silenced[line]] if is_code else [above]:
                    about.update(names or [EVERY_RULE])
        elif is_code and token.string.strip() and token.type != tokenize.ENCODING:
            found.silenced[line] |= above
            began, above = began or line, set()
    return found
