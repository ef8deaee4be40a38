"""Telling installed code from the user's own."""

import site
import sysconfig
from functools import cache
from pathlib import Path

_FOLDERS = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    )
]


@cache
def is_library(file: str) -> bool:
    return file.startswith("<frozen") or any(map(Path(file).resolve().is_relative_to, _FOLDERS))
