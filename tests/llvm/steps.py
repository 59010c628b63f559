"""What the scripts of this folder share: running tools, and skipping steps whose inputs are unchanged."""

import argparse
import hashlib
import shutil
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

Word = str | Path


class Failure(Exception):
    """A tool refused its input."""


def command_line(description: str | None) -> argparse.ArgumentParser:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--mdlc", type=path, required=True, help="the program to judge")
    parser.add_argument("--source", type=path, required=True, help="the llvm folder of LLVM's source")
    parser.add_argument("--work", type=path, required=True, help="a folder that is kept between runs")
    return parser


def run(*command: Word, stdin: str = "") -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        lines = done.stderr.splitlines()
        errors = [line for line in lines if "error" in line or "undefined" in line] or lines[-8:]
        shown = "".join(f"\n  {line[:300]}" for line in errors[:8])
        raise Failure(f"{Path(command[0]).name} exits with {done.returncode}, {len(errors)} lines of errors:{shown}")
    return done


def digest(inputs: Sequence[Word]) -> str:
    """A path stands for the contents of its file."""
    parts = (item.read_bytes() if isinstance(item, Path) else item.encode() for item in inputs)
    return hashlib.sha1(b"".join(hashlib.sha1(part).digest() for part in parts)).hexdigest()


def step(output: Path, inputs: Sequence[Word], make: Callable[[], object]) -> Path:
    """Calls `make`, unless it has already made `output` from the same inputs."""
    stamp, key = output.with_name(output.name + ".stamp"), digest(inputs)
    if not (output.exists() and stamp.exists() and stamp.read_text() == key):
        output.parent.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        make()
        stamp.write_text(key)
    return output


class Target(NamedTuple):
    name: str
    version: str
    source: Path
    work: Path

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def folder(self) -> Path:
        return self.source / "lib/Target" / self.name

    @property
    def top(self) -> Path:
        return self.folder / f"{self.name}.td"

    @property
    def model(self) -> Path:
        return self.work / "import" / f"{self.name}.mdl"

    def config(self, *options: str) -> list[str]:
        return run(f"llvm-config-{self.version}", *options).stdout.split()

    def identity(self) -> str:
        """Changes if the installed LLVM or the target's source does."""
        files = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return digest([*self.config("--version"), *(f"{path} {path.stat().st_mtime}" for path in files)])

    def tblgen(self, top: Path, output: Path, *flags: str) -> None:
        includes = ("-I", self.source / "include", "-I", self.folder)
        run(f"llvm-tblgen-{self.version}", *includes, *flags, top, "-o", output)

    def import_with(self, mdlc: Path) -> list[str]:
        """Imports the target, and gives the diagnostics."""
        log = self.work / "import.log"

        def make() -> None:
            shutil.rmtree(self.model.parent, ignore_errors=True)
            options = ("--tblgen", f"llvm-tblgen-{self.version}", "--message-format", "short")
            done = run(mdlc, "import", *options, "-I", self.source / "include", self.top, "-o", self.model.parent)
            log.write_text(done.stderr)

        return step(log, [mdlc, self.identity()], make).read_text().splitlines()
