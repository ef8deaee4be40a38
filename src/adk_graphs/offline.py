"""Importing anybody's code with no credentials and no network."""

import os
import re
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

from google.auth.credentials import AnonymousCredentials

_PLACEHOLDER = "adk-graphs-check"
_KEY = re.compile("[A-Z0-9_]+_API_KEY")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_LOOKS_UP = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_blocks: list[None] = []


def _refuse(event: str, args: tuple[object, ...]) -> None:
    is_network = _blocks and event in _SENDS + _LOOKS_UP
    # On Windows, an event loop connects to itself.
    if is_network and not sys._getframe(1).f_code.co_name.endswith("socketpair"):
        raise socket.gaierror("adk-graphs allows no network. Connect inside a node instead")


sys.addaudithook(_refuse)  # it sees every socket, however a library has imported the module


@contextmanager
def offline(words: Iterable[str]) -> Iterator[None]:
    """Google's credentials, and the keys among the code's `words`, are ones that open nothing."""
    for name in ("GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", *filter(_KEY.fullmatch, words)):
        os.environ[name] = os.environ.get(name) or _PLACEHOLDER
    nobody = AnonymousCredentials(), os.environ["GOOGLE_CLOUD_PROJECT"]  # type: ignore[no-untyped-call]
    _blocks.append(None)
    try:
        with patch("google.auth.default", return_value=nobody):
            yield
    finally:
        _blocks.pop()
