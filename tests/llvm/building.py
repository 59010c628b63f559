"""Builds a program with LLVM's own subtarget, whose tables have mdlc's output in them, and the installed libraries."""

import re
import shutil
from pathlib import Path
from typing import Callable

from steps import Target, run, step

COMPILER = shutil.which("clang++-19") or "c++"


def tblgen_rules(target: Target) -> dict[str, list[str]]:
    rules = re.findall(r"tablegen\(LLVM (\S+)([^)]*)\)", (target.folder / "CMakeLists.txt").read_text())
    return {name: flags.split("EXTRA_")[0].split() for name, flags in rules}


def generate(target: Target, overlay: Path, part: str, adapt: Callable[[str], str]) -> str:
    """Gives TableGen's text, and leaves it beside the overlay as `adapt` changes it."""
    name = f"{target.name}Gen{part}.inc"
    output = overlay.parent / "generated" / name
    # Comments are left out of the key, so that a change to them alone does not cost a run.
    records = re.sub(r"^\s*//.*\n", "", overlay.read_text(), flags=re.M)
    step(output, [records, target.identity()], lambda: target.tblgen(overlay, output, *tblgen_rules(target)[name]))
    text = output.read_text()
    (overlay.parent / name).write_text(adapt(text))
    return text


def compiler_flags(target: Target) -> list[str]:
    # NDEBUG changes the layout of the tables, so it must be as in the installed libraries.
    release = ["-DNDEBUG"] if target.config("--assertion-mode") == ["OFF"] else []
    return [*target.config("--cxxflags"), *release, "-w"]


def wrappers(target: Target) -> dict[str, str]:
    """The target's two files that hold scheduling tables and resolvers, with what the driver needs around them."""
    name = target.name
    head = "namespace llvm { class MCInst; class MachineInstr; }\n"
    for kind in ("MCInst", "MachineInstr"):
        head += f"unsigned judgeOperand(const llvm::{kind} &, unsigned, char);\n"
    tail = ""
    # The overlay may add a TIIPredicate, whose body the installed libraries lack.
    if any("#define GET_INSTRINFO_HELPERS" in path.read_text() for path in target.folder.glob("*InstrInfo.cpp")):
        tail += f'#define GET_INSTRINFO_HELPERS\n#include "{name}GenInstrInfo.inc"\n'
    calls = [f"LLVMInitialize{name}{part}();" for part in ("TargetInfo", "Target", "TargetMC")]
    tail += "".join(f'extern "C" void {call}\n' for call in calls)
    tail += f"void initializeTarget() {{ {' '.join(calls)} }}\n"
    return {
        "mc": f'{head}#include "MCTargetDesc/{name}MCTargetDesc.cpp"\n',
        "subtarget": f'{head}#include "{name}Subtarget.cpp"\n{tail}',
    }


def stock_includes(target: Target, sources: list[Path], flags: list[str]) -> Path:
    """Generates the .inc files that the overlay does not change."""
    folder = target.work / "stock"

    def make() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        needed = run(COMPILER, *flags, "-MM", "-MG", *sources).stdout.split()
        for name, rule in tblgen_rules(target).items():
            if name in needed:
                target.tblgen(target.top, folder / name, *rule)

    return step(folder, [target.identity()], make)


def compile_object(source: Path, output: Path, flags: list[str], inputs: list[str]) -> Path:
    return step(output, [source, COMPILER, *flags, *inputs], lambda: run(COMPILER, *flags, "-c", source, "-o", output))


def build(target: Target, folder: Path, main: Path, generated: str) -> Path:
    """`generated` changes whenever the generated files in `folder` do."""
    common = compiler_flags(target)
    version = target.config("--version")
    driver = compile_object(main, target.work.parent / f"{main.stem}.o", [*common, "-O1"], version)
    sources = [folder / f"{name}.cpp" for name in wrappers(target)]
    for source, text in zip(sources, wrappers(target).values()):
        source.write_text(text)
    flags = [*common, "-O0", f"-I{folder}", f"-I{target.folder}"]
    flags.append(f"-I{stock_includes(target, sources, flags)}")
    objects = [driver, *(compile_object(source, source.with_suffix(".o"), flags, [generated]) for source in sources)]
    libraries = target.config("--link-static", "--ldflags", "--libs", f"{target.name}CodeGen")
    libraries += ["-l:libz.so.1", "-l:libzstd.so.1"]  # Only their development packages have the plain names.
    options = ["-Wl,--allow-multiple-definition,--gc-sections", *(["-fuse-ld=gold"] if shutil.which("ld.gold") else [])]
    program = folder / main.stem
    return step(program, objects, lambda: run(COMPILER, *options, *objects, *libraries, "-o", program))
