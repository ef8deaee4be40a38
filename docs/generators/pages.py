"""`make docs`: fills in the cog blocks of every page that has some, or of the pages named."""

import re
import sys
from pathlib import Path

from cogapp import Cog  # type: ignore[import-untyped]

from playback import ROOT


def pages() -> list[Path]:
    patterns = ["*.md", "docs/**/*.md", "graph-workflows/**/*.md", "src/*.md"]
    found = (page for pattern in patterns for page in sorted(ROOT.glob(pattern)))
    return [page for page in found if "samples" not in page.relative_to(ROOT).parts]


def generated_pages() -> list[Path]:
    return [p for p in pages() if re.search(r"^<!-- \[\[\[cog", p.read_text("utf-8"), re.M)]


def regenerated(page: Path) -> str:
    cog = Cog()
    cog.options.print_output = True
    text: str = cog.process_string(page.read_text("utf-8"), fname=str(page))
    return text


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or generated_pages():
        if (text := regenerated(page)) != page.read_text("utf-8"):
            page.write_text(text, "utf-8", newline="\n")
            print(f"Updated {page.relative_to(ROOT)}")
