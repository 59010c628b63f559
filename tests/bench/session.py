"""Runs and times programs, and keeps the files and figures that several measures share."""

import os
import subprocess
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
RUSTC = ["rustc", "-O", "--edition", "2021"]

Word = str | Path


class Failure(Exception):
    pass


class Row(NamedTuple):
    measure: str
    subject: str
    ours: str
    peer: str
    ratio: str


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    # What each run wrote to standard error.
    logs: list[str]


def duration(seconds: float) -> str:
    for unit, scale in ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9):
        if seconds >= scale:
            break
    return f"{seconds / scale:.{0 if seconds >= 100 * scale else 1}f} {unit}"


def speed_row(measure: str, subject: str, ours: float, peer: float) -> Row:
    return Row(measure, subject, duration(ours), duration(peer), f"{peer / ours:.1f}x faster")


def time_row(measure: str, subject: str, ours: float, peer: float) -> Row:
    return Row(measure, subject, duration(ours), duration(peer), f"{ours / peer:.2f}x the time")


def size_row(measure: str, subject: str, ours: float, peer: float, unit: str) -> Row:
    return Row(measure, subject, f"{ours:.0f} {unit}", f"{peer:.0f} {unit}", f"{peer / ours:.1f}x smaller")


@dataclass(frozen=True)
class Session:
    mdlc: Path
    folder: Path
    runs: int
    seed: int
    saved_records: Path | None

    def run(self, *command: Word, **variables: Word) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise Failure(f"`{' '.join(map(str, command))}` failed:\n{done.stderr[-2000:]}")
        return done

    def cost(self, *command: Word, runs: int | None = None) -> Cost:
        """The median wall time and peak memory of a whole process."""
        times, peaks, logs = [], [], []
        for _ in range(runs or self.runs):
            start = time.perf_counter()
            # A child of this process would count this process's memory in its own peak.
            logs.append(self.run("time", "-f", "%M", "-o", "peak", *command).stderr)
            times.append(time.perf_counter() - start)
            peaks.append(int((self.folder / "peak").read_text()) * 1024 / 1e6)
        return Cost(median(times), median(peaks), logs)

    def quick_cost(self, *command: Word) -> Cost:
        """A run of milliseconds is noisy, and cheap to repeat."""
        return self.cost(*command, runs=5 * self.runs)

    @cache
    def llvm_source(self) -> Path:
        return Path(subprocess.run([ROOT / "tests/llvm/set-up"], stdout=subprocess.PIPE, text=True, check=True).stdout.strip())

    def tblgen(self, target: str, *flags: Word) -> list[Word]:
        source = self.llvm_source()
        own = source / "lib/Target" / target
        return ["llvm-tblgen-19", "-I", source / "include", "-I", own, own / f"{target}.td", *flags]

    def records(self, target: str) -> Path:
        if self.saved_records:
            return self.saved_records / f"{target}.txt"
        path = self.folder / f"{target}.txt"
        if not path.exists():
            self.run(*self.tblgen(target, "--print-records", "-o", path))
        return path

    def import_command(self, target: str) -> list[Word]:
        return [self.mdlc, "import", self.records(target), "--llvm-version", "19", "-o", target]

    def imported(self, target: str) -> Path:
        path = self.folder / target / f"{target}.mdl"
        if not path.exists():
            self.run(*self.import_command(target))
        return path

    @cache
    def generated(self, description: Path) -> Path:
        path = self.folder / f"{description.stem}.rs"
        self.run(self.mdlc, "compile", description, "-o", path)
        return path

    def driver(self, name: str, description: Path) -> Path:
        """Builds one of this folder's Rust programs around a description's tables."""
        path = self.folder / f"{name}-{description.stem}"
        self.run(*RUSTC, HERE / f"{name}.rs", "-o", path, TABLES=self.generated(description))
        return path

    def c_driver(self, name: str, description: Path) -> Path:
        """The same for one of its C programs."""
        path = self.folder / f"{name}-c-{description.stem}"
        self.run(self.mdlc, "compile", description, "--prefix", "t_", "-o", "t.h")
        self.run("gcc", "-O2", "-I.", HERE / f"{name}.c", "-o", path)
        return path

    @cache
    def llvm_driver(self, name: str) -> Path:
        """Builds one of its C++ programs against LLVM's libraries."""
        self.llvm_source()
        path = self.folder / f"{name}-llvm"
        flags = self.run("llvm-config-19", "--cxxflags", "--ldflags", "--libs").stdout.split()
        self.run("c++", "-O2", HERE / f"{name}.cpp", *flags, "-o", path)
        return path
