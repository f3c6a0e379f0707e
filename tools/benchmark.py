#!/usr/bin/env python3
"""Time `sloyd opt` beside `opt-22`, on the given modules or on a C++ program from the tests.

Needs a release build, and Debian's llvm-22 and clang-22. Each figure is the best of several runs, taken in turn.
`threads` is how many times faster all cores are than one. `serial` is the share of the processor time during which one
core works alone, as Amdahl's law gives it from the processor time and the time by the clock.
"""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from chart import bar_chart

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))
# For each job, the format of its input and its flags.
JOBS = {
    "text in and out": (".ll", ["-S"]),
    "bitcode in and out": (".bc", ["-f"]),
    "mem2reg, instcombine": (".ll", ["-S", "-passes=mem2reg,instcombine<no-verify-fixpoint>"]),
    "-O2": (".bc", ["-O2"]),
}


def compile_workload(folder: Path) -> list[Path]:
    source = ROOT / "crates/sloyd/tests/programs/library.cpp"
    modules = {folder / "library.ll": "-g0", folder / "library-g.ll": "-g"}
    for module, debug in modules.items():
        unoptimized = ["-O2", "-Xclang", "-disable-llvm-passes"]
        subprocess.run(["clang++-22", *unoptimized, debug, "-S", "-emit-llvm", source, "-o", module], check=True)
    return list(modules)


class Run(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_memory: int  # in KiB

    def serial_share(self) -> float:
        return (CORES * self.seconds / self.processor_seconds - 1) / max(CORES - 1, 1)


def measure(command: list[str]) -> Run:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def best_in_turn(commands: list[list[str]], repeat: int) -> list[Run]:
    rounds = [[measure(command) for command in commands] for _ in range(repeat)]
    return [min(runs) for runs in zip(*rounds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", type=Path)
    parser.add_argument("--sloyd", default=str(ROOT / "target/release/sloyd"))
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="draw the ratios of times into this SVG file")
    args = parser.parse_args()
    ratios: dict[str, list[float]] = {job: [] for job in JOBS}
    print(f"{'module':16}{'job':22}{'opt-22':>9}{'sloyd':>9}{'faster':>8}{'memory':>8}{'threads':>9}{'serial':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for module in args.modules or compile_workload(Path(scratch)):
            inputs = {".ll": f"{scratch}/in.ll", ".bc": f"{scratch}/in.bc"}
            subprocess.run(["opt-22", "-S", module, "-o", inputs[".ll"]], check=True)
            subprocess.run(["llvm-as-22", inputs[".ll"], "-o", inputs[".bc"]], check=True)
            for job, (form, flags) in JOBS.items():
                arguments = [*flags, inputs[form], "-o", f"{scratch}/out"]
                commands = [["opt-22"], [args.sloyd, "opt"], [args.sloyd, "opt", "-j1"]]
                theirs, ours, alone = best_in_turn([[*command, *arguments] for command in commands], args.repeat)
                ratios[job].append(theirs.seconds / ours.seconds)
                times = f"{theirs.seconds:8.3f}s{ours.seconds:8.3f}s{ratios[job][-1]:7.1f}x"
                cores = f"{alone.seconds / ours.seconds:8.2f}x{ours.serial_share():8.0%}"
                print(f"{module.name:16}{job:22}{times}{ours.peak_memory / theirs.peak_memory:8.2f}{cores}", flush=True)
    if args.chart:
        bars = {job: (statistics.geometric_mean(each), each) for job, each in ratios.items()}
        title = f"Times faster than opt-22 on {CORES} cores: geometric mean, and a dot for each program"
        args.chart.write_text(bar_chart(title, bars))


if __name__ == "__main__":
    main()
