"""`mdlc analyze` beside llvm-mca, on loops that clang compiles."""

import json
import random
import re
from functools import cache
from typing import Iterator, NamedTuple

from session import Failure, Row, Session, Word, speed_row, time_row


class Machine(NamedTuple):
    family: str
    triple: str
    processor: str


MACHINES = [
    Machine("X86", "x86_64-linux-gnu", "skylake-avx512"),
    Machine("AArch64", "aarch64-linux-gnu", "neoverse-v2"),
]
BLOCKS = 2000
LONG_BLOCKS = 100
LONG_ITERATIONS = 10_000


def expression(rng: random.Random, floating: bool, depth: int) -> str:
    if depth == 0:
        return rng.choice(["b[i]", "c[i]", "b[i + 2]", "c[p[i]]", "s", "t", str(rng.randint(2, 99))])
    operator = rng.choice("+-*+-*/" if floating else "+-*^&|")
    return f"({expression(rng, floating, depth - 1)} {operator} {expression(rng, floating, rng.randrange(depth))})"


def function(rng: random.Random, number: int) -> str:
    element = rng.choice(["short", "int", "long", "float", "double"])
    places = rng.sample(["a[i]", "s", "t"], rng.randint(1, 3))
    floating = element in ("float", "double")
    body = " ".join(f"{place} += b[i] * {expression(rng, floating, rng.randint(1, 3))};" for place in places)
    pointers = ", ".join(f"{element} *restrict {name}" for name in "abc")
    return (
        f"{element} f{number}({pointers}, int *p, long n, {element} s, {element} t) "
        f"{{ for (long i = 0; i < n; i++) {{ {body} }} return s + t; }}\n"
    )


@cache
def blocks(session: Session, machine: Machine) -> list[str]:
    """Different basic blocks that branch to themselves."""
    rng = random.Random(session.seed)
    found: dict[str, None] = {}
    while len(found) < BLOCKS:
        (session.folder / "loops.c").write_text("".join(function(rng, number) for number in range(500)))
        cpu = f"-march={machine.processor}" if machine.family == "X86" else f"-mcpu={machine.processor}"
        flags = ["-O2", "-S", "-w", "-fno-verbose-asm", f"--target={machine.triple}", cpu]
        assembly = session.run("clang-19", *flags, "loops.c", "-o", "-").stdout
        for loop in re.finditer(r"^(\.LBB\w+):\n((?:\t[a-z].*\n)*?\t[a-z].*)\1\n", assembly, re.M):
            found[loop[2] + "again\n"] = None
    return list(found)[:BLOCKS]


def commands(session: Session, machine: Machine, count: int, iterations: int) -> tuple[list[Word], list[Word]]:
    regions = (f"# LLVM-MCA-BEGIN\n{block}# LLVM-MCA-END\n" for block in blocks(session, machine)[:count])
    (session.folder / "blocks.s").write_text("".join(regions))
    ours: list[Word] = [session.mdlc, "analyze", session.imported(machine.family), "blocks.s", "--llvm-mca"]
    ours += ["--cpu", machine.processor, "--iterations", str(iterations)]
    peer: list[Word] = ["llvm-mca-19", f"-mtriple={machine.triple}", f"-mcpu={machine.processor}", "blocks.s"]
    return ours, [*peer, f"-iterations={iterations}"]


def side_by_side(session: Session, measure: str, machine: Machine, count: int, iterations: int) -> Row:
    ours, peer = commands(session, machine, count, iterations)
    # One run of llvm-mca takes long enough to be steady.
    peer_cost = session.cost(*peer, "-o", "peer.txt", runs=1)
    wanted = [int(cycles) for cycles in re.findall(r"Total Cycles: +(\d+)", (session.folder / "peer.txt").read_text())]
    got = [region["cycles"] for region in json.loads(session.run(*ours, "--json").stdout)["regions"]]
    equal = sum(own == other for own, other in zip(got, wanted))
    if equal < 0.99 * count:
        raise Failure(f"on {machine.processor}, only {equal} of {count} blocks take llvm-mca's cycles")
    return speed_row(measure, machine.processor, session.quick_cost(*ours).seconds, peer_cost.seconds)


def analyze(session: Session) -> Iterator[Row]:
    for machine in MACHINES:
        yield side_by_side(session, f"Analyze {BLOCKS:,} blocks", machine, BLOCKS, 100)
        measure = f"Analyze {LONG_BLOCKS} blocks, {LONG_ITERATIONS:,} iterations"
        yield side_by_side(session, measure, machine, LONG_BLOCKS, LONG_ITERATIONS)
        ours, peer = (session.quick_cost(*command).seconds for command in commands(session, machine, 1, 100))
        yield time_row("Analyze one block", machine.processor, ours, peer)
        long, short = (
            session.cost(*commands(session, machine, LONG_BLOCKS, iterations)[0]).megabytes
            for iterations in (1_000_000, 100)
        )
        measure = "Analyze, peak memory at 1,000,000 iterations against 100"
        yield Row(measure, machine.processor, f"{long:.0f} MB", f"{short:.0f} MB", f"{long / short:.1f}x the memory")
