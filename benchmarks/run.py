"""Measure against the baselines, with the real Gemini client and a stand-in that takes 300 ms."""

import argparse
import asyncio
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from report import Report
from stand_in import StandIn

PARTS = {  # each measurement, and the module that it is in
    **dict.fromkeys(["against_an_agent", "resuming", "desk_overhead"], "per_ticket"),
    **dict.fromkeys(["batches", "start_up", "scale"], "processes"),
    **dict.fromkeys(["service", "inbox", "conversation", "memory"], "serving"),
}


async def measure(server: StandIn, parts: list[str], folder: Path) -> Report:
    report = Report()
    for part in parts:
        print(f"Measuring: {part}", file=sys.stderr)
        module = import_module(PARTS[part])  # only now, because the kit chooses its model on import
        await getattr(module, part)(server, folder, report)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    choice.add_argument("--write", action="store_true", help="update docs/performance.md")
    args = parser.parse_args()
    # No real key, database or Temporal server may take part, and timings need cached bytecode.
    for name in list(os.environ):
        if name.startswith(
            (
                "GOOGLE_",
                "GEMINI_",
                "DESK_",
                "DATABASE_URL",
                "JWT_",
                "TEMPORAL_",
                "LANGSMITH_",
                "LANGCHAIN_",
                "PYTHONDONTWRITE",
            )
        ):
            del os.environ[name]
    with StandIn(latency=0.3) as server, tempfile.TemporaryDirectory() as folder:
        os.environ |= server.env | {"ADK_MODEL": "gemini-stand-in", "PYTHON_DOTENV_DISABLED": "1"}
        report = asyncio.run(measure(server, args.only, Path(folder)))
    print(report.markdown())
    if args.write:
        report.publish(Path(__file__).resolve().parent.parent / "docs" / "performance.md")


if __name__ == "__main__":
    main()
