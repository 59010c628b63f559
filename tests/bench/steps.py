"""An emulator's step on the E31, beside a scoreboard that is written for that one core."""

import random
from statistics import median
from typing import Iterator

from session import ROOT, Failure, Row, Session, time_row

LENGTH = 5_000
# Roughly the shares of integer code, and which of the three operands are registers.
MIX = {"ADD": (22, "rrr"), "ADDI": (28, "rr-"), "LW": (18, "rr-"), "LB": (4, "rr-"), "SW": (10, "rr-")}
MIX |= {"BNE": (14, "rr-"), "MUL": (3, "rrr"), "DIV": (1, "rrr")}


def program(draw: random.Random) -> str:
    lines = []
    for name in draw.choices(list(MIX), [share for share, _ in MIX.values()], k=LENGTH):
        operands = [f"x{draw.randrange(16)}" if kind == "r" else "-" for kind in MIX[name][1]]
        lines.append(f"{name} 3 {' '.join(operands)}\n")
    return "".join(lines)


def steps(session: Session) -> Iterator[Row]:
    description = ROOT / "targets/riscv.mdl"
    (session.folder / "program").write_text(program(random.Random(session.seed)))
    for language, driver in ("Rust", session.driver("step", description)), ("C", session.c_driver("step", description)):
        results = [session.run(driver, "program").stdout.split() for _ in range(session.runs)]
        if any(our_sum != peer_sum for _, our_sum, _, peer_sum in results):
            raise Failure(f"in {language}, the stepper's cycles differ from those of the plain scoreboard")
        ours, peer = (median(float(result[at]) for result in results) for at in (0, 2))
        yield time_row(f"An emulator's step, in {language}", "sifive-e31", ours, peer)
