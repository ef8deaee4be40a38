"""A finding, and the comment that silences one."""

import io
import re
import tokenize
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from adk_graphs.check.source import File

_COMMENT = re.compile(r"#\s*adk-graphs:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_EVERY_RULE = "*"


class Finding(NamedTuple):
    file: str
    line: int
    rule: str
    node: str  # with the workflows around it, such as "support/router"
    message: str  # what will happen
    fix: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.rule} in {self.node}: {self.message} {self.fix}"


def is_silenced(rule: str, file: File, line: int) -> bool:
    return bool(_silenced(file.data).get(line, set()) & {rule, _EVERY_RULE})


@lru_cache(maxsize=16)
def _silenced(source: bytes) -> dict[int, set[str]]:
    """By line. A comment on a line of its own, or on a decorator, is about the code below."""
    found: dict[int, set[str]] = defaultdict(set)
    if b"adk-graphs" not in source:
        return found
    above: set[str] = set()
    began = 0  # where the code on this line starts, which for a long string is further up
    lines = io.BytesIO(b"\n".join(source.splitlines()))
    for token in tokenize.tokenize(lines.readline):
        line, is_code = token.start[0], not token.line.lstrip().startswith(("#", "@"))
        if token.type in (tokenize.NL, tokenize.NEWLINE):
            began = 0
        elif token.type == tokenize.COMMENT and (match := _COMMENT.search(token.string)):
            rules = set(re.findall(r"[\w-]+", match[1] or "")) or {_EVERY_RULE}
            for about in [found[began], found[line]] if is_code else [above]:
                about.update(rules)
        elif is_code and token.string.strip() and token.type != tokenize.ENCODING:
            found[line] |= above
            began, above = began or line, set()
    return found
