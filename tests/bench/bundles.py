"""Adding to a bundle, beside LLVM's automaton. Backtracking checks the verdicts; its tables come from the JSON output."""

import json
import random
from pathlib import Path
from statistics import median
from typing import Any, Iterator, NamedTuple, Sequence

from session import ROOT, Failure, Row, Session, Word, speed_row, time_row

LENGTH = 5_000
Json = dict[str, Any]


class Need(NamedTuple):
    phase: int
    cycles: int
    choices: tuple[int, ...]


class Behavior(NamedTuple):
    ports: tuple[tuple[int, int], ...]
    needs: tuple[Need, ...]


class Class(NamedTuple):
    micro_ops: int
    behaviors: tuple[Behavior, ...]


def counted(items: Sequence[object]) -> str:
    return " ".join(map(str, [len(items), *items]))


def class_text(kind: Class) -> str:
    def behavior_text(behavior: Behavior) -> str:
        ports = [f"{operand} {mask}" for operand, mask in behavior.ports]
        needs = [f"{need.phase} {need.cycles} {counted(need.choices)}" for need in behavior.needs]
        return f"{counted(ports)} {counted(needs)}"

    return f"{kind.micro_ops} {counted([behavior_text(behavior) for behavior in kind.behaviors])}"


class Machine:
    """As much of a CPU as the peer understands."""

    def __init__(self, model: Json) -> None:
        self.cpu: Json = model["cpus"][0]
        self.members = {row["name"]: row["registers"] for row in model["register_classes"]}
        behaviors = [behavior for row in self.cpu["instructions"] for behavior in row["behaviors"]]
        ports = [port for behavior in behaviors for port in behavior.get("constraints", [])]
        self.registers = sorted({register for port in ports for register in self.members[port["class"]]})
        names = [(kind, row["name"]) for kind in ("units", "slots", "resources") for row in self.cpu[kind]]
        self.numbers = {name: number for number, name in enumerate(names)}
        if max(len(names), len(self.registers)) > 64:
            raise Failure(f"{self.cpu['name']} has more resources or registers than the peer's 64")

    def behavior(self, behavior: Json) -> Behavior:
        needs: list[Need] = []

        def need(kind: str, names: list[str], take_all: bool, phase: int, cycles: int) -> None:
            numbers = tuple(self.numbers[kind, name] for name in names)
            if take_all:
                needs.extend(one for one in (Need(phase, cycles, (number,)) for number in numbers) if one not in needs)
            elif numbers:
                needs.append(Need(phase, cycles, numbers))

        for unit in (unit for unit in self.cpu["units"] if unit["name"] == behavior["unit"]):
            need("units", [unit["name"]] if unit["reserved"] else [], True, 0, 1)
            need("slots", unit["slots"], unit["needs_all_slots"], 0, 1)
        for claim in behavior.get("claims", []):
            if claim["kind"] != "use" or claim["take"] == "run" or claim["shared"] or claim["when"]:
                raise Failure(f"the peer cannot make the claim {claim}")
            need("resources", claim["resources"], claim["take"] == "all", claim["phase"], claim["cycles"])
        ports = tuple(
            (port["index"], sum(1 << self.registers.index(name) for name in self.members[port["class"]]))
            for port in behavior.get("constraints", [])
        )
        return Behavior(ports, tuple(needs))

    def class_of(self, instruction: Json) -> Class:
        rules = instruction["behaviors"][0]["fus"]
        micro_ops = sum(rule["micro_ops"] for rule in rules) if rules else 1
        return Class(micro_ops, tuple(map(self.behavior, instruction["behaviors"])))

    def operands(self, kind: Class, draw: random.Random) -> list[int]:
        """Registers that one of the behaviors can reach."""
        count = max((operand + 1 for behavior in kind.behaviors for operand, _ in behavior.ports), default=0)
        ports = dict(draw.choice(kind.behaviors).ports)
        numbers = range(len(self.registers))
        return [draw.choice([nth for nth in numbers if ports.get(at, -1) >> nth & 1]) for at in range(count)]


def write_stream(session: Session, description: Path, cpu: str) -> list[str]:
    """Writes what the three kinds of packer read, and returns the stream's opcodes."""
    json_text = session.run(session.mdlc, "compile", description, "--cpu", cpu, "--emit", "json", "-o", "-").stdout
    machine, draw = Machine(json.loads(json_text)), random.Random(session.seed)
    class_of = {row["name"]: machine.class_of(row) for row in machine.cpu["instructions"] if row["behaviors"]}
    # LLVM's automaton has no answer for a pseudo that takes no unit.
    class_of = {name: kind for name, kind in class_of.items() if any(behavior.needs for behavior in kind.behaviors)}
    numbers = {kind: number for number, kind in enumerate(dict.fromkeys(class_of.values()))}
    opcodes = draw.choices(list(class_of), k=LENGTH)
    operands = [machine.operands(class_of[name], draw) for name in opcodes]
    stream = [f"{name} {numbers[class_of[name]]} {counted(own)}" for name, own in zip(opcodes, operands)]
    lines = [f"{name} {counted([machine.registers[nth] for nth in own])}\n" for name, own in zip(opcodes, operands)]
    (session.folder / f"{cpu}.lines").write_text("".join(lines))
    parts = [cpu, counted(machine.registers), counted([class_text(kind) for kind in numbers]), counted(stream)]
    (session.folder / f"{cpu}.stream").write_text("\n".join(parts))
    return opcodes


def pack(session: Session, *command: Word) -> tuple[float, str]:
    """The seconds an instruction, and for each whether it joined the open bundle."""
    results = [session.run(*command).stdout.split() for _ in range(session.runs)]
    return median(float(seconds) for seconds, _ in results), results[0][1]


def time_packers(session: Session, description: Path, cpu: str, with_llvm: bool) -> dict[str, float]:
    write_stream(session, description, cpu)
    driver = session.driver("bundle", description)
    results = {
        "backtracking": pack(session, driver, f"{cpu}.stream", "backtracking"),
        "Rust": pack(session, driver, f"{cpu}.stream", "mdlc"),
        "C": pack(session, session.c_driver("bundle", description), cpu, f"{cpu}.lines"),
    }
    if with_llvm:
        results["LLVM"] = pack(session, session.llvm_driver("packet"), "hexagon", cpu, f"{cpu}.lines")
    for packer, (_, verdicts) in results.items():
        if verdicts != results["backtracking"][1]:
            raise Failure(f"on {cpu}, the packets of {packer} differ from those of backtracking")
    return {packer: seconds for packer, (seconds, _) in results.items()}


def streams(session: Session) -> Iterator[Row]:
    hexagon = time_packers(session, session.imported("Hexagon"), "hexagonv73", with_llvm=True)
    c62x = time_packers(session, ROOT / "targets/c62x.mdl", "c62x", with_llvm=False)
    for language in "Rust", "C":
        yield speed_row(f"Adding to a packet, in {language}", "hexagonv73", hexagon[language], hexagon["LLVM"])
        yield time_row(f"The same with registers, against Hexagon, in {language}", "c62x", c62x[language], hexagon[language])


def like_cpu(width: int) -> str:
    """ANY runs on `width` units and HALF on half of them. A spare unit keeps the issue width from deciding."""
    units = "".join(f"func_unit {'Full' if nth < width // 2 else 'Plain'} u{nth}(); " for nth in range(width))
    return f"cpu Wide{width} {{ {units}func_unit Spare spare(); }}\n"


def like_verdicts(opcodes: list[str], width: int) -> str:
    verdicts, bundle = "", []
    for opcode in opcodes:
        bundle.append(opcode)
        if len(bundle) > width or bundle.count("HALF") > width // 2:
            bundle = [opcode]
        verdicts += "1" if len(bundle) > 1 or not verdicts else "0"
    return verdicts


def like_units(session: Session) -> Iterator[Row]:
    description = session.folder / "wide.mdl"
    description.write_text(
        "phases { E1 }\n" + like_cpu(8) + like_cpu(16) + "func_unit Full() { subunit any(), half(); }\n"
        "func_unit Plain() { subunit any(); }\nfunc_unit Spare() {}\nsubunit any() {{}}\nsubunit half() {{}}\n"
        "instruction ANY() { subunit(any); }\ninstruction HALF() { subunit(half); }\n"
    )
    driver, times = session.driver("bundle", description), []
    for width in 8, 16:
        opcodes = write_stream(session, description, f"Wide{width}")
        seconds, verdicts = pack(session, driver, f"Wide{width}.stream", "mdlc")
        if verdicts != like_verdicts(opcodes, width):
            raise Failure(f"on {width} like units, the packer's verdicts differ from a count of the units")
        times.append(seconds)
    narrow, wide = times
    yield time_row("Adding, 16 like units against 8", "synthetic", wide, narrow)
