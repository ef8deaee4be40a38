"""A durable support desk: example 09's graph on real tickets."""

import argparse
import os
import sys
from pathlib import Path

from tutorial_kit.running import fast_imports, short_errors
from tutorial_kit.settings import load_env

MAX_CONCURRENCY = 1000


def concurrency(text: str) -> int:
    if not 1 <= int(text) <= MAX_CONCURRENCY:
        raise argparse.ArgumentTypeError(f"must be from 1 to {MAX_CONCURRENCY}")
    return int(text)


def rate(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be more than 0")
    return float(text)


def column(text: str) -> tuple[str, str]:
    what, equals, name = text.partition("=")
    if not equals or what.lower() not in ("id", "customer", "subject", "text"):
        raise argparse.ArgumentTypeError("write text=NAME, subject=NAME, id=NAME or customer=NAME")
    return what.lower(), name.strip()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="support-desk", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, help: str, runs: bool = False, many: bool = False
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=help, description=help)
        db = os.environ.get("DESK_DB") or "desk.db"
        sub.add_argument(
            "--db", default=db, metavar="URL_OR_PATH", help="default: DESK_DB, or desk.db"
        )
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        sub.add_argument("--traceback", action="store_true", help="show an error in full")
        if runs:
            address = os.environ.get("TEMPORAL_ADDRESS")
            sub.add_argument(
                "--temporal", default=address, metavar="HOST:PORT", help="default: TEMPORAL_ADDRESS"
            )
        if many:
            sub.add_argument(
                "--concurrency",
                type=concurrency,
                default=32,
                metavar="N",
                help="tickets in flight (default: 32)",
            )
        if many and name != "worker":
            help = "that share them (default: one for each core, if there are enough tickets)"
            sub.add_argument("--processes", type=concurrency, metavar="N", help=help)
        return sub

    sub = command("import", "load customers and orders from CSV, all or nothing")
    sub.add_argument("--customers", type=Path, metavar="FILE", help="id,name,tier,email")
    sub.add_argument("--orders", type=Path, metavar="FILE", help="id,customer,item,total,status")
    sub.add_argument("--sample", action="store_true", help="load the sample shop instead")

    sub = command("submit", "run one ticket until it ends or pauses", runs=True)
    sub.add_argument("--customer", required=True, metavar="ID_OR_EMAIL")
    sub.add_argument("--id", metavar="TICKET", help="makes it safe to repeat the command")
    sub.add_argument("text")

    sub = command("batch", "run a CSV file of tickets", runs=True, many=True)
    sub.add_argument("file", type=Path, help="a help desk's export, or any CSV with a text column")
    sub.add_argument(
        "--column",
        type=column,
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the column that holds the text, subject, id or customer; repeatable",
    )
    sub.add_argument("--out", type=Path, metavar="FILE", help="write the rows with their results")

    sub = command("pending", "list every ticket that is not resolved")
    statuses = ["awaiting_approval", "awaiting_customer", "needs_person", "queued", "failed"]
    sub.add_argument("--status", choices=statuses)

    for name, help in {
        "approve": "approve a refund",
        "reject": "reject a refund",
        "close": "mark any open ticket as dealt with, paying nothing",
    }.items():
        sub = command(name, help, runs=name != "close")
        sub.add_argument("id")
        sub.add_argument("--by", required=True, metavar="NAME")
        sub.add_argument("--note", help="for the record; the customer does not see it")
        if name != "close":
            sub.add_argument(
                "--question", metavar="ID", help="needed once the question has changed"
            )

    sub = command("reply", "give the customer's answer", runs=True)
    sub.add_argument("id")
    help = "their words; a person reads any that come with a yes, or that answer no question"
    # With nargs="?", Python 3.11 would refuse a text that comes after an option.
    sub.add_argument("text", metavar="[text]", help=help).required = False
    flags = sub.add_mutually_exclusive_group()
    for flag, help in {
        "confirm": "pay the refund that the question names",
        "decline": "pay nothing",
        "solved": "the troubleshooting step worked",
        "withdraw": "take the request back, whoever is being asked",
    }.items():
        flags.add_argument(f"--{flag}", dest="flag", action="store_const", const=flag, help=help)

    command("show", "show a ticket's history and cost").add_argument("id")
    command("refunds", "list the ledger")
    command("resume", "finish whatever a crash or an outage left", runs=True, many=True)

    sub = command("worker", "run the tickets that Temporal hands out", runs=True, many=True)
    sub.add_argument(
        "--rate",
        type=rate,
        default=20,
        help="runs a second, for all workers together (default: 20)",
    )
    return parser


def main() -> None:
    with short_errors("--traceback" in sys.argv):
        load_env()
        args = build_parser().parse_args()
        with fast_imports():
            from support_desk.commands import execute
        status = execute(args)
    sys.exit(status)
