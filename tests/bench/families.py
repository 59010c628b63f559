"""The measures on LLVM's three largest families, with all their CPUs."""

import re
from functools import cache
from pathlib import Path
from statistics import median
from typing import Iterator, NamedTuple

from session import HERE, RUSTC, Cost, Failure, Row, Session, size_row, speed_row, time_row


class Family(NamedTuple):
    name: str
    triple: str
    processor: str


FAMILIES = [
    Family("RISCV", "riscv64", "sifive-u74"),
    Family("AArch64", "aarch64", "neoverse-v2"),
    Family("X86", "x86_64", "znver4"),
]
PAIRS = 20_000
NAME_FIELDS = {"text", "name_ends", "opcodes_by_name", "operand_names", "name_lists"}
INNER_FIELDS = {"rows", "lists", "row_type", "cells"}
# LLVM's scheduling tables do not answer what these do.
OTHER_FIELDS = {
    "opcode_traits", "traits", "ties", "registers", "register_parts", "register_classes", "operand_classes",
    "register_files", "renamings", "idioms", "result_order", "source_order", "output", "anti",
}
# The bytes of a row of each of LLVM's scheduling tables, in a release build.
LLVM_ROW_BYTES = {"MCSchedClassDesc": 14, "MCWriteProcResEntry": 6, "MCWriteLatencyEntry": 4, "MCReadAdvanceEntry": 12}


@cache
def gen_subtarget(session: Session, target: str) -> Cost:
    return session.cost(*session.tblgen(target, "-gen-subtarget", "--time-phases", "-o", f"{target}.inc"))


def parsing_seconds(log: str) -> float:
    # The last column is the wall time.
    found = re.search(r"([\d.]+) \( *[\d.]+%\) +(?:\d+ +)*Parse, build records", log)
    if not found:
        raise Failure(f"llvm-tblgen did not say how long it parsed:\n{log}")
    return float(found[1])


def compile_time(session: Session) -> Iterator[Row]:
    for name, _, _ in FAMILIES:
        ours = session.quick_cost(session.mdlc, "compile", session.imported(name), "-o", "timed.rs")
        peer = gen_subtarget(session, name)
        parsing = median(map(parsing_seconds, peer.logs))
        yield speed_row("Compile", name, ours.seconds, peer.seconds)
        yield speed_row("Compile, less TableGen's parsing", name, ours.seconds, peer.seconds - parsing)
        yield size_row("Compile, peak memory", name, ours.megabytes, peer.megabytes, "MB")


def query(session: Session) -> Iterator[Row]:
    for name, triple, processor in FAMILIES:
        driver = session.driver("query", session.imported(name))
        c_header(session, name)
        ours: dict[str, list[float]] = {}
        peer = []
        for _ in range(session.runs):
            arguments = triple, processor, str(PAIRS), "pairs", str(session.seed)
            peer_time, peer_sum = session.run(session.llvm_driver("query"), *arguments).stdout.split()
            peer.append(float(peer_time))
            printed = "".join(session.run(own, processor, "pairs").stdout for own in (driver, f"./query-c-{name}"))
            for our_time, our_sum, measure in (line.split(" ", 2) for line in printed.splitlines()):
                if our_sum != peer_sum and not measure.startswith("`write"):
                    raise Failure(f"on {processor}, {measure} adds up to {our_sum}, but LLVM's to {peer_sum}")
                ours.setdefault(measure, []).append(float(our_time))
        for measure, times in ours.items():
            yield speed_row(measure, processor, median(times), median(peer))


@cache
def c_header(session: Session, name: str) -> Cost:
    """Builds `query.c` around a family's header."""
    session.run(session.mdlc, "compile", session.imported(name), "--prefix", "t_", "-o", "t.h")
    return session.cost("gcc", "-O2", "-I.", HERE / "query.c", "-o", f"query-c-{name}")


def table_bytes(generated: Path) -> dict[str, int]:
    """The bytes of the arrays in each field of `TABLES`."""
    source = generated.read_text()
    declared = dict(re.findall(r"^ *pub (\w+): Store<[ui](\d+)>,$", source, re.M))
    word = int(re.findall(r"^ *pub\(crate\) type Word = u(\d+);", source, re.M)[0])
    start = source.index("static TABLES")
    sizes: dict[str, int] = {}
    field = ""
    for line in source[start : source.index("\n};", start)].splitlines()[1:]:
        if label := re.match(r" +(\w+): ", line):
            field = field if label[1] in INNER_FIELDS else label[1]
        elif re.match(r"-?\d", line):
            sizes[field] = sizes.get(field, 0) + line.count(",") * int(declared.get(field, word)) // 8
        elif line.startswith("\\"):
            sizes[field] = sizes.get(field, 0) + line.count("\\x") + line.count("\\0")
    return sizes


def llvm_table_bytes(generated: Path) -> int:
    total, row_bytes = 0, 0
    for line in generated.read_text().splitlines():
        if table := re.match(r"(?:static|extern) const llvm::(\w+) \w+\[\] = \{", line):
            row_bytes = LLVM_ROW_BYTES.get(table[1], 0)
        elif line.startswith("}"):
            row_bytes = 0
        elif line.lstrip().startswith("{"):
            total += row_bytes
    return total


def size(session: Session) -> Iterator[Row]:
    for name, _, _ in FAMILIES:
        sizes = table_bytes(session.generated(session.imported(name)))
        ours = sum(count for field, count in sizes.items() if field not in NAME_FIELDS | OTHER_FIELDS)
        ours -= sizes["opcode_classes"] + sizes["operand_spans"]
        gen_subtarget(session, name)
        peer = llvm_table_bytes(session.folder / f"{name}.inc") / 1000
        yield size_row("Tables", name, ours / 1000, peer, "kB")
        by_opcode = sizes["opcode_classes"] + sizes["operand_spans"]
        yield size_row("Tables, with each opcode's two indices", name, (ours + by_opcode) / 1000, peer, "kB")


def rustc(session: Session) -> Iterator[Row]:
    for name, _, _ in FAMILIES:
        ours = session.cost(*RUSTC, "--crate-type", "lib", session.generated(session.imported(name)))
        yield speed_row("`rustc -O` on the output", name, ours.seconds, gen_subtarget(session, name).seconds)
        yield speed_row("`gcc -O2` on the header, against that", name, c_header(session, name).seconds, ours.seconds)


def audit(session: Session) -> Iterator[Row]:
    for name, _, _ in FAMILIES:
        path = session.imported(name)
        check = session.quick_cost(session.mdlc, "check", path).seconds
        quiet = session.quick_cost(session.mdlc, "check", "-A", "advice", path).seconds
        audited = session.quick_cost(session.mdlc, "audit", path).seconds
        for measure, ours, peer in ("`check`, against `-A advice`", check, quiet), ("`audit`, against `check`", audited, check):
            yield time_row(measure, name, ours, peer)


def import_time(session: Session) -> Iterator[Row]:
    for name, _, _ in FAMILIES:
        peer = session.cost(*session.tblgen(name, "--print-records", "-o", f"{name}.txt"))
        ours = session.cost(*session.import_command(name))
        yield speed_row("Import", name, ours.seconds, peer.seconds)
        yield size_row("Import, peak memory", name, ours.megabytes, peer.megabytes, "MB")
