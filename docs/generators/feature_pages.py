"""What `make docs` puts in features.md and coming-from.md, from the small scripts beside them."""

import ast
import re

from playback import ROOT
from snippets import fence, output

DOCS = ROOT / "docs"
# Most scripts end in the same way, and the page says so once.
PLAIN_MAIN = """\
async def main(text: str) -> None:
    for event in await InMemoryRunner(node=root_agent).run_debug(text, quiet=True):
        show(event)
"""


def _show(source: str) -> None:
    fence("python", re.sub(r"\n{3,}", "\n\n", source))


def definitions(path: str) -> None:
    """A file's code below its imports."""
    source = (DOCS / path).read_text("utf-8")
    imports = [s for s in ast.parse(source).body if isinstance(s, ast.Import | ast.ImportFrom)]
    _show("\n".join(source.splitlines()[imports[-1].end_lineno :]))


def feature(name: str) -> None:
    """One of the scripts in docs/features: a link, its code and its output."""
    path = f"features/{name}.py"
    print(f"[{path}]({path})\n")
    code = (DOCS / path).read_text("utf-8").split('"""', 2)[2]
    code = code.partition('if __name__ == "__main__":')[0]
    if PLAIN_MAIN in code:
        code = code.replace(PLAIN_MAIN, "")
        code = code.replace("from google.adk.runners import InMemoryRunner\n", "")
        code = code.replace("from tutorial_kit import launch, show\n", "")
        code = code.replace("import MODEL, launch, show\n", "import MODEL\n")
    _show(code)
    output(f"docs/{path}")


def verbatim(path: str, language: str) -> None:
    fence(language, (DOCS / path).read_text("utf-8"))
