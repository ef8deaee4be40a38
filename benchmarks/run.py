"""Measure against the baselines, with the real Gemini client and a stand-in that takes 300 ms."""

import argparse
import asyncio
import os
import sys
import tempfile
from pathlib import Path

from report import Report
from stand_in import StandIn

PARTS = ["against_an_agent", "resuming", "desk_overhead", "batches", "start_up", "scale"]


async def measure(server: StandIn, parts: list[str], folder: Path) -> Report:
    # Imported here, because the kit chooses its model on import.
    import per_ticket
    import processes

    report = Report()
    for part in parts:
        print(f"Measuring: {part}", file=sys.stderr)
        await getattr(per_ticket if hasattr(per_ticket, part) else processes, part)(
            server, folder, report
        )
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    choice.add_argument("--write", action="store_true", help="update docs/performance.md")
    args = parser.parse_args()
    # No real key, database or Temporal server may take part, and timings need cached bytecode.
    for name in list(os.environ):
        if name.startswith(
            (
                "GOOGLE_",
                "GEMINI_",
                "DESK_",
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
