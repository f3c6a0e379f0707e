#!/usr/bin/env python3
"""Time Sloyd beside LLVM 22 on real programs, which this downloads: whole builds, the programs that they make, the
optimizer and the code generator.

Needs a release build, and installs what else it needs from Debian. Each figure is the median of several runs, which take
turns with LLVM's. Given modules of your own, it times only the optimizer and the code generator, on those.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from chart import bar_chart
from measure import RELEASE_BUILD, Run, measure, median, median_in_turn
from programs import CORES, LOOPS, PROGRAMS, Program

PACKAGES = [
    "opt-22:llvm-22",
    "clang-22:clang-22",
    "g++:g++",
    "make:make",
    "/usr/include/nlohmann/json.hpp:nlohmann-json3-dev",
    "/usr/include/stb/stb_image.h:libstb-dev",
]
BUILD, RUN, OPTIMIZE, GENERATE = "whole build", "running the result", "opt -O2", "llc -O2"
# For each job on a module: the tool, its input, its output and its flags.
JOBS = {
    "text in and out": ("opt", "in.ll", "out", ["-S"]),
    "bitcode in and out": ("opt", "in.bc", "out", ["-f"]),
    "mem2reg,instcombine": ("opt", "in.ll", "out", ["-S", "-passes=mem2reg,instcombine<no-verify-fixpoint>"]),
    OPTIMIZE: ("opt", "in.bc", "optimized.bc", ["-O2"]),
    GENERATE: ("llc", "optimized.bc", "out", ["-O2", "-filetype=obj", "-relocation-model=pic"]),
}
# The programs run for under a second, so they take more turns.
RUNS_PER_BUILD = 5

# By job and by program: LLVM's run, and Sloyd's.
Results = dict[str, dict[str, list[Run]]]


def time_module(sloyd: str, module: Path, work: Path, repeat: int) -> dict[str, list[Run]]:
    subprocess.run(["opt-22", "-S", module, "-o", work / "in.ll"], check=True)
    subprocess.run(["llvm-as-22", work / "in.ll", "-o", work / "in.bc"], check=True)
    runs: dict[str, list[Run]] = {}
    for job, (tool, source, output, flags) in JOBS.items():
        arguments = [*flags, str(work / source), "-o", str(work / output)]
        # LLVM goes last, so both code generators get what its optimizer has made.
        ours, theirs = median_in_turn([[sloyd, tool, *arguments], [f"{tool}-22", *arguments]], repeat)
        runs[job] = [theirs, ours]
    return runs


def time_builds(sloyd: str, program: Program, work: Path, repeat: int) -> dict[str, list[Run]]:
    results = [work / "by-llvm", work / "by-sloyd"]
    builds: list[list[Run]] = [[], []]
    for _ in range(repeat):
        for side, compiler in enumerate([None, sloyd]):
            command, made = program.clean_build(work, compiler)
            builds[side].append(measure(command))
            shutil.copy(made, results[side])
    if subprocess.check_output(results[0]) != subprocess.check_output(results[1]):
        sys.exit(f"error: the two builds of {program.driver} print different results")
    runs = median_in_turn([[str(result)] for result in results], RUNS_PER_BUILD * repeat)
    return {BUILD: [median(side) for side in builds], RUN: runs}


def speedup(pair: list[Run]) -> float:
    return pair[0].seconds / pair[1].seconds


def print_tables(results: Results) -> None:
    names = list(results[OPTIMIZE])
    measures: dict[str, Callable[[list[Run]], float]] = {
        "times faster": speedup,
        "times less processor time": lambda pair: pair[0].processor_seconds / pair[1].processor_seconds,
        "share of LLVM's peak memory": lambda pair: pair[1].peak_memory / pair[0].peak_memory,
    }
    for title, ratio in measures.items():
        print(f"\n| {title} | {' | '.join(names)} | geometric mean |\n|{'---|' * (len(names) + 2)}")
        for job, pairs in results.items():
            ratios = [ratio(pair) for pair in pairs.values()]
            cells = [f"{value:.{1 if value >= 3 else 2}f}" for value in [*ratios, statistics.geometric_mean(ratios)]]
            print(f"| {job} | {' | '.join(cells)} |")


def draw(results: Results) -> str:
    bars = {job: [speedup(pair) for pair in pairs.values()] for job, pairs in results.items() if job != RUN}
    for label, has_loops in ("running branchy programs", False), ("running loops", True):
        bars[label] = [speedup(pair) for name, pair in results.get(RUN, {}).items() if (name in LOOPS) == has_loops]
    title = f"Times faster than LLVM 22 on {CORES} cores: geometric mean, and a dot for each program"
    return bar_chart(title, {label: (statistics.geometric_mean(each), each) for label, each in bars.items() if each})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", type=Path)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--sloyd", type=Path, default=RELEASE_BUILD)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="draw the ratios of times into this SVG file")
    args = parser.parse_args()
    if not args.sloyd.is_file():
        parser.error(f"{args.sloyd} does not exist; run `cargo build --release`")
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    sloyd = str(args.sloyd.resolve())
    install = 'source prerequisites.sh && need_debian_packages "$@"'
    subprocess.run(["bash", "-c", install, "bash", *PACKAGES], cwd=Path(__file__).parent, check=True)
    results: Results = {}
    for subject in args.modules or args.programs:
        print(f"timing {subject}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            work = Path(scratch)
            if args.modules:
                runs = time_module(sloyd, subject, work, args.repeat)
            else:
                program = PROGRAMS[subject]
                program.prepare(work)
                runs = time_builds(sloyd, program, work, args.repeat)
                runs |= time_module(sloyd, program.module(work), work, args.repeat)
        for job, pair in runs.items():
            results.setdefault(job, {})[str(subject)] = pair
    print_tables(results)
    if args.chart:
        args.chart.write_text(draw(results))


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"error: {error}")
