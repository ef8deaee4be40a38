"""Large, sound graphs. To time `check` on them: PYTHONPATH=tests python tests/check/timing.py"""

import tempfile
import time
from contextlib import chdir
from pathlib import Path

from adk_graphs.check import findings
from adk_graphs.loading import load
from adk_graphs.reporting import report
from linting import write

FOUR_NODES = """
def r{n}(ctx: Context, node_input, k: str = ""):
    ctx.state["s{n}"] = 1
    return Event(route="x" if "{n}" in k else "y", output=node_input)
def a{n}(node_input, s{n}): return node_input
def b{n}(node_input): return {{"b": node_input}}
def m{n}(node_input): return node_input
j{n} = JoinNode(name="j{n}")
"""
SHAPES = {
    "routers in a row": "(m{p}, r{n}, {{'x': a{n}, 'y': b{n}}}, m{n})",
    "routers side by side": "(START, r{n}, {{'x': a{n}, 'y': b{n}}}, m{n}, join)",
    "joins in a row": (
        "(j{p}, r{n}, {{'x': (a{n}, b{n}), 'y': (a{n}, b{n})}}), ((a{n}, b{n}), j{n})"
    ),
    "loops in a row": "(m{p}, b{n}, r{n}, {{'x': a{n}, 'y': m{n}}}), (a{n}, b{n})",
    "one wide fan-out": "(START, (b{n}, m{n}, node(a, name='p{n}'), node(a, name='q{n}')), join)",
}


def checked(shape, size):
    numbers = range(1, size // 4 + 1)
    source = "m0 = j0 = START" + "".join(FOUR_NODES.format(n=n) for n in numbers)
    edges = ", ".join(SHAPES[shape].format(n=n, p=n - 1) for n in numbers)
    with load(
        Path(write(source, edges, f"graph_{size}_{list(SHAPES).index(shape)}.py")).resolve()
    ) as loaded:
        return findings(loaded)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for size in (200, 2000):
            for shape in SHAPES:
                started = time.process_time()
                found = checked(shape, size)
                seconds = time.process_time() - started
                print(f"{size} nodes, {shape}: {seconds:.2f} s, {len(found)} findings")
        Path("many").mkdir()
        for n in range(5000):
            Path(f"many/module_{n}.py").write_text(
                f"# {'graph' * (n % 10 == 0)}\n{FOUR_NODES.format(n=n) * 20}"
            )
        write("", "(START, a)", "many/agent.py")
        started = time.process_time()
        report(["many"])
        print(f"5,000 files of 160 lines: {time.process_time() - started:.2f} s")
