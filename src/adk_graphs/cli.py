"""List, run, start, draw and check graph workflows, or open them in ADK's dev UI."""

import argparse
import ast
import runpy
import sys
from importlib import metadata
from pathlib import Path

from tutorial_kit import catalog
from tutorial_kit.running import fast_imports, short_errors
from tutorial_kit.text import printable

TARGET = "a script's name, a Python file, a folder, or FILE:FUNCTION"


def list_scripts(args: argparse.Namespace) -> None:
    for script in catalog.scripts():
        summary = (ast.get_docstring(ast.parse(script.read_bytes())) or "").partition("\n")[0]
        print(f"{script.stem:<19} {summary}")


def run_script(args: argparse.Namespace) -> None:
    script = str(catalog.find(args.name))
    sys.argv = [script, *args.arguments]
    sys.path.insert(0, str(Path(script).parent))  # as `python FILE` does
    with fast_imports():
        from google.adk import Agent, Runner, Workflow  # noqa: F401
    runpy.run_path(script, run_name="__main__")


def new(args: argparse.Namespace) -> None:
    from adk_graphs.new import create

    create(args.folder, catalog.find(args.name))
    print(printable(f"Wrote a project in {args.folder}. Its README.md says how to run it."))


def draw(args: argparse.Namespace) -> None:
    with fast_imports():
        from adk_graphs.draw import drawing
    print(drawing(args.target))


def check(args: argparse.Namespace) -> None:
    with fast_imports():
        from adk_graphs.reporting import report
    as_json, github = args.output_format == "json", args.output_format == "github"
    sys.exit(report(args.targets or ["."], as_json, args.traceback, github))


def web(args: argparse.Namespace) -> None:
    with fast_imports():
        from adk_graphs.web import serve
    serve(args.port)


def main() -> None:
    parser = argparse.ArgumentParser(prog="adk-graphs", description=__doc__)
    release = metadata.version("adk-graph-workflows")
    parser.add_argument("--version", action="version", version=f"%(prog)s {release}")
    parser.set_defaults(traceback=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("list", help="every script").set_defaults(do=list_scripts)

    command = commands.add_parser("run", help="run a script")
    command.add_argument("name", help="such as 07, hitl or lab_intake")
    command.add_argument("arguments", nargs=argparse.REMAINDER, help="passed to the script")
    command.set_defaults(do=run_script)

    command = commands.add_parser("new", help="start a project of your own from a script")
    command.add_argument("folder", type=Path, metavar="DIR")
    sources = "hello, one of 01 to 08, or a next step (default: 01)"
    command.add_argument("--from", dest="name", default="01", help=sources)
    command.set_defaults(do=new)

    command = commands.add_parser("draw", help="print a graph as Mermaid (this imports the file)")
    command.add_argument("target", metavar="TARGET", help=TARGET)
    command.add_argument("--traceback", action="store_true", help="show an error in full")
    command.set_defaults(do=draw)

    command = commands.add_parser("check", help="find mistakes in graphs (this imports the files)")
    command.add_argument("targets", nargs="*", metavar="TARGET", help=f"{TARGET} (default: .)")
    command.add_argument(
        "--output-format", choices=["text", "json", "github"], help="default: text"
    )
    command.add_argument("--json", dest="output_format", action="store_const", const="json")
    command.add_argument("--traceback", action="store_true", help="show an error in full")
    command.set_defaults(do=check)

    command = commands.add_parser("web", help="open ADK's dev UI with every graph")
    command.add_argument("--port", type=int, default=8000)
    command.set_defaults(do=web)

    args = parser.parse_args()
    with short_errors(args.traceback, status=2):
        args.do(args)
