"""How compile time and memory grow with a description."""

import random
from typing import Iterator

from session import Cost, Row, Session, duration

INSTRUCTIONS = 5_000
CPUS = 4
INSTRUCTIONS_PER_KIND = 20


def description(instructions: int, cpus: int) -> str:
    """Each CPU has rules of its own for each kind of instruction, so the rules grow with both."""
    kinds = range(instructions // INSTRUCTIONS_PER_KIND)
    lines = ["phases { E[1..64] }", "register_class Reg { r[0..31] }"]
    lines += [f"subunit kind{kind}() {{}}" for kind in kinds]
    for cpu in range(cpus):
        lines.append(f"cpu Core{cpu} {{ func_unit Unit{cpu} left(); func_unit Unit{cpu} right(); }}")
        lines.append(f"func_unit Unit{cpu}() {{ {' '.join(f'subunit rule{cpu}_{kind}();' for kind in kinds)} }}")
        lines += [
            f"subunit rule{cpu}_{kind} : kind{kind}() {{{{ def(E{4 + (kind + cpu) % 61}, $d);"
            f" use(E{1 + kind // 61 % 3}, $a); use(E{1 + (kind // 183 + cpu) % 4}, $b); }}}}"
            for kind in kinds
        ]
    lines += [
        f"instruction OP{nth}(Reg d(O), Reg a(I), Reg b(I)) {{ subunit(kind{nth % len(kinds)}); }}"
        for nth in range(instructions)
    ]
    return "\n".join(lines) + "\n"


def tenfold(session: Session) -> Iterator[Row]:
    def cost(instructions: int, cpus: int) -> Cost:
        (session.folder / "scaled.mdl").write_text(description(instructions, cpus))
        return session.quick_cost(session.mdlc, "compile", "scaled.mdl")

    base = cost(INSTRUCTIONS, CPUS)
    for what, large in ("instructions", cost(10 * INSTRUCTIONS, CPUS)), ("CPUs", cost(INSTRUCTIONS, 10 * CPUS)):
        for quantity, ratio, figures in (
            ("time", large.seconds / base.seconds, [duration(one.seconds) for one in (large, base)]),
            ("memory", large.megabytes / base.megabytes, [f"{one.megabytes:.0f} MB" for one in (large, base)]),
        ):
            yield Row(f"Ten times the {what}", "synthetic", figures[0], figures[1], f"{ratio:.1f}x the {quantity}")


def vliw(units: int, clusters: int, alternatives: int) -> str:
    """An exposed pipeline, each of whose units runs every instruction in several ways."""
    cluster = " ".join(f"cluster C{nth} {{ func_unit U u[0..{units - 1}](); }}" for nth in range(clusters))
    ways = " ".join(f"subunit s(p[{nth}]);" for nth in range(alternatives))
    return f"""unprotected phases {{ E[1..4] }} register_class R {{ r[0..31] }} cpu C {{ {cluster} }}
        func_unit U() {{ resource p[{alternatives}]; {ways} }}
        subunit s(resource p) {{{{ use(E1, $a, $b); def(E2, $d); use(E1, p); }}}}
        instruction OP(R d(O), R a(I), R b(I)) {{ subunit(s); effects(); }}"""


def schedules(session: Session) -> Iterator[Row]:
    def cost(lines: int = 1000, units: int = 2, clusters: int = 2, alternatives: int = 2) -> float:
        draw = random.Random(session.seed).randrange
        (session.folder / "vliw.mdl").write_text(vliw(units, clusters, alternatives))
        (session.folder / "vliw.s").write_text("".join(f"OP r{draw(32)}, r{draw(32)}, r{draw(32)}\n" for _ in range(lines)))
        return session.cost(session.mdlc, "simulate", "--schedule", "vliw.mdl", "vliw.s").seconds

    base = cost()
    for what, size in ("lines", 10_000), ("units", 20), ("clusters", 20), ("alternatives", 20):
        large = cost(**{what: size})
        yield Row(f"`--schedule`, ten times the {what}", "synthetic", duration(large), duration(base), f"{large / base:.1f}x the time")
