"""Builds and runs a batch of kernels: once traced and unoptimized, and once for each target through `sloyd opt -O3`."""
import re
import resource
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .themes import module

HERE = Path(__file__).resolve().parent
X86, AARCH64 = "x86_64-linux-gnu", "aarch64-linux-gnu"
TARGETS = {
    "sse2": (X86, "x86-64"),
    "sse4.2": (X86, "x86-64-v2"),
    "avx2": (X86, "x86-64-v3"),
    "avx512": (X86, "x86-64-v4"),
    "neon": (AARCH64, "generic"),
}
AARCH64_LAYOUT = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
CLANG = ["clang-22", f"-I{HERE}", "-w", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-pic"]
# GlobalISel, the default for AArch64 at -O0, is slower on vectors.
LLC = ["llc-22", "-O0", "-global-isel=0", "-filetype=obj"]


class ToolFailed(Exception):
    pass


@dataclass
class Outcome:
    failures: list[tuple[int, str]] = field(default_factory=list)
    vectorized: Counter[str] = field(default_factory=Counter)
    milliseconds: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Outcome") -> None:
        self.failures += other.failures
        self.vectorized += other.vectorized
        self.milliseconds += other.milliseconds

    def run(self, step: str, *command: str | Path, input: bytes = b"") -> bytes:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        try:
            done = subprocess.run(command, input=input, capture_output=True, timeout=300)
        except subprocess.TimeoutExpired:
            raise ToolFailed(f"{command[0]} does not end") from None
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.milliseconds[step] += round(1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime))
        if done.returncode:
            lines = [line for line in done.stderr.decode(errors="replace").splitlines() if "warning:" not in line]
            raise ToolFailed(f"{command[0]} ended with {done.returncode}: " + "\n".join(lines[:5]))
        return done.stdout


def retarget(ir: str, target: str) -> str:
    """The kernels pass only pointers and 64-bit integers, so one run of the front end serves both architectures."""
    triple, cpu = TARGETS[target]
    ir = re.sub(r'"target-cpu"="[^"]*"', f'"target-cpu"="{cpu}"', ir)
    ir = re.sub(r' "(target-features|tune-cpu)"="[^"]*"', "", ir)
    if triple == AARCH64:
        ir = re.sub(r"target triple = .*", f'target triple = "{triple}"', ir)
        ir = re.sub(r"target datalayout = .*", f'target datalayout = "{AARCH64_LAYOUT}"', ir)
    return ir


def hide_minima(ir: str) -> str:
    """For AArch64, llc-22 makes `fminnm` of `x < C ? x : C`, which is wrong for -0.0 and for a signaling NaN.

    It does not look through `freeze`.
    """

    def freeze(match: re.Match[str]) -> str:
        name, comparison = match.groups()
        lanes = re.search(r"<(\d+) x", comparison)
        type = f"<{lanes[1]} x i1>" if lanes else "i1"
        return f"  %hidden.{name} = {comparison}\n  %{name} = freeze {type} %hidden.{name}"

    return re.sub(r"^  %(\S+) = (fcmp .*, [^%\n]*)$", freeze, ir, flags=re.M)


def hide_float_loads(ir: str) -> str:
    """With AVX, llc-22 -O0 folds the load of one float into a `vblendvpd` that reads 16 bytes, and may fault."""
    frozen = r"  %hidden.\1 = load \2,\3\n  %\1 = freeze \2 %hidden.\1"
    return re.sub(r"^  %(\S+) = load (float|double),(.*)$", frozen, ir, flags=re.M)


def count_vectorized(ir: str) -> int:
    """The functions with a loop that is marked as vectorized. One that was then unrolled in full is not counted."""
    marks = set(re.findall(r'^(!\d+) = !\{!"llvm.loop.isvectorized"', ir, re.M))
    loops = {name for name, hints in re.findall(r"^(!\d+) = distinct !\{(.*)\}", ir, re.M) if marks & set(hints.split(", "))}
    return sum(not loops.isdisjoint(re.findall(r"!llvm.loop (!\d+)", function)) for function in ir.split("\ndefine ")[1:])


@dataclass(frozen=True)
class Bench:
    sloyd: Path
    targets: list[str]
    drivers: Path
    keep: Path | None

    def build_drivers(self) -> None:
        for triple in {X86, *(TARGETS[target][0] for target in self.targets)}:
            Outcome().run("", *CLANG, f"--target={triple}", "-O1", "-c", HERE / "driver.c", "-o", self.drivers / f"{triple}.o")

    def execute(self, outcome: Outcome, triple: str, code: Path, mode: str, record: bytes = b"") -> bytes:
        program = code.with_suffix("")
        outcome.run("link", "clang-22", f"--target={triple}", "-static", code, self.drivers / f"{triple}.o", "-o", program)
        return outcome.run("run", *(["qemu-aarch64"] if triple == AARCH64 else []), program, mode, input=record)

    def reference(self, outcome: Outcome, source: str, folder: Path, mode: str) -> bytes:
        code = folder / "reference.o"
        outcome.run("reference", *CLANG, "-DTRACE", "-c", "-xc", "-", "-o", code, input=source.encode())
        return self.execute(outcome, X86, code, mode)

    def attempt(self, source: str, reference: str, folder: Path) -> Outcome:
        outcome = Outcome()
        record = self.reference(outcome, reference, folder, "record")
        front_end = [*CLANG, "-O3", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
        ir = outcome.run("front end", *front_end, input=source.encode()).decode()
        for target in self.targets:
            before, after, code = (folder / f"{target.replace('.', '')}{end}" for end in (".ll", "-O3.ll", ".o"))
            triple = TARGETS[target][0]
            before.write_text(retarget(ir, target))
            try:
                outcome.run("sloyd", self.sloyd, "opt", "-O3", "-j1", "-S", before, "-o", after)
                optimized = after.read_text()
                safe = hide_minima(optimized) if triple == AARCH64 else hide_float_loads(optimized)
                outcome.run("llc", *LLC, "-o", code, input=safe.encode())
                report = self.execute(outcome, triple, code, "check", record)
            except ToolFailed as error:
                raise ToolFailed(f"{target}: {error}") from None
            outcome.vectorized[target] += count_vectorized(optimized)
            for line in report.decode().splitlines():
                seed, what = line.split(" ", 1)
                outcome.failures.append((int(seed), f"{target}, {what}"))
        return outcome

    def compare(self, seeds: range) -> Outcome:
        """Where a tool fails, halves the batch to find the seed."""
        source = module(seeds)
        try:
            with tempfile.TemporaryDirectory() as folder:
                return self.attempt(source, source, self.keep or Path(folder))
        except ToolFailed as error:
            failure = (seeds[0], f"with the {len(seeds) - 1} after it, {error}" if len(seeds) > 1 else str(error))
        outcome = Outcome()
        if len(seeds) > 1:
            outcome.add(self.compare(seeds[: len(seeds) // 2]))
            outcome.add(self.compare(seeds[len(seeds) // 2 :]))
        if not outcome.failures:
            outcome.failures.append(failure)
        return outcome

    def check_itself(self) -> None:
        """A wrong result, a wrong store, a load too many and a needless store must each be caught on each target."""
        sound = "for (i64 i = 0; i < n; i++) if (GET(b[i]) > 0) SET(a[i], 1);"
        bodies = [
            sound,
            sound + "out->integers[0] = n > 64;",
            sound + "if (n > 64 && b[64] > 0) a[64] = 2;",
            sound + "if (n) *(volatile i32 *)&b[n];",
            sound + "for (i64 i = 0; i < n; i++) if (b[i] <= 0) *(volatile i32 *)&a[i] = a[i];",
        ]

        def source(bodies: list[str]) -> str:
            parameters = "i32 *a, i32 *b, void *c, void *d, i64 n, i64 m, i64 k, i64 x, struct results *out"
            functions = "".join(f"void f{at}({parameters}) {{ {body} }}\n" for at, body in enumerate(bodies))
            table = "".join(f"{{f{at}, {at}, 300, 0, 0, {{{{4, 0, 300}}, {{4, 0, 300}}}}}}, " for at in range(len(bodies)))
            return f'#include "kernel.h"\n{functions}const struct kernel kernels[] = {{{table}{{0}}}};'

        outcome = self.attempt(source(bodies), source([sound] * len(bodies)), self.drivers)
        if [seed for seed, _ in outcome.failures] != list(range(1, len(bodies))) * len(self.targets):
            raise ToolFailed(f"of four broken kernels and a sound one, the comparison reports {outcome.failures}")
