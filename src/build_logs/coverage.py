"""Whether the log of one finished build shows that the tool checked every page."""

import re

MKDOCS_COMMAND = "`mkdocs build > build.log 2>&1`"
SPHINX_COMMAND = "`sphinx-build -E SOURCE OUTPUT > build.log 2>&1`"
UNPROVEN = f"The log does not say which pages Sphinx read. Keep all of it: {SPHINX_COMMAND}."


def mkdocs_gap(log: str) -> str | None:
    """MkDocs checks every page of a build that it starts and ends, except in two modes."""
    if "A 'dirty' build" in log or "The directory contains stale files" in log:
        return f"MkDocs skips unchanged pages with --dirty. Build without it: {MKDOCS_COMMAND}."
    if re.search(r"DEBUG +- ", log):
        return f"MkDocs checks no anchors with --verbose. Build without it: {MKDOCS_COMMAND}."
    return None


def sphinx_gap(log: str) -> str | None:
    """Sphinx finds some broken links as it reads a page, and the rest as it writes it."""
    before, _, after = log.partition("updating environment: ")
    if "source files given on command line" in before:
        return f"Sphinx wrote only the files that were named. Name none: {SPHINX_COMMAND}."
    # It gives a reason, such as "[new config]", when it sets aside all that it read before.
    afresh = re.search(r"\] [1-9]\d* added, 0 changed", after)
    if not afresh and ("loading pickled environment" in before or after):
        return f"Sphinx read only the pages that had changed. Build with -E: {SPHINX_COMMAND}."
    if not afresh:
        return UNPROVEN
    # Builders such as doctest follow no links, and latex leaves out pages that no toctree holds.
    if not re.search(r"building \[(?:dir)?html\]", before) and "writing output..." not in after:
        return f"This Sphinx builder does not write every page. Build HTML: {SPHINX_COMMAND}."
    return None
