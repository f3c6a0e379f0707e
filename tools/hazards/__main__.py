"""Compare generated programs at -O1, -O2 and -Os with their unoptimized code. Needs clang-22, llvm-22 and g++."""
import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from ..seeds import seed_range
from .program import Form
from .themes import SCHEDULE, form_of, theme_of
from .unit import HERE, LEVELS, PEERS, ToolFailed, compare, run, sources

UNIT = 250


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tools.hazards", description=__doc__)
    parser.add_argument("seeds", type=seed_range, help="one seed, or FIRST..END without END")
    parser.add_argument("--sloyd", type=Path, default=HERE.parents[1] / "target/release/sloyd")
    parser.add_argument("--jobs", "-j", type=int, default=os.cpu_count())
    themes = sorted({theme.__name__ for theme, _ in SCHEDULE})
    parser.add_argument("--theme", action="append", choices=themes, help="take only the seeds of this theme")
    parser.add_argument("--print", action="store_true", help="print the program of one seed")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the source and IR of one seed there")
    parser.add_argument("--peers", action="store_true", help=f"test the generator instead, with {', '.join(PEERS)}")
    options = parser.parse_args()
    seeds = [seed for seed in options.seeds if theme_of(seed) in (options.theme or themes)]
    if not seeds:
        parser.error("no seed is selected")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if (options.print or options.keep) and len(seeds) > 1:
        parser.error("--print and --keep take one seed")
    if options.print:
        print(f"/* {form_of(seeds[0]).value}. Link with tools/hazards/runtime.c. */")
        print("/* The second module: */\n".join(sources(seeds)), end="")
        return 0
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    units = []
    for form in Form:
        alike = [seed for seed in seeds if form_of(seed) is form]
        units += [alike[start : start + UNIT] for start in range(0, len(alike), UNIT)]
    failed = set()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(options.jobs) as pool:
        runtime = Path(folder) / "runtime.o"
        run("clang-22", "-O1", "-c", HERE / "runtime.c", "-o", runtime)
        builds = list(PEERS if options.peers else LEVELS)
        job = partial(compare, builds=builds, sloyd=options.sloyd, runtime=runtime, keep=options.keep)
        for failures in pool.map(job, units):
            for failure in failures:
                print(f"seed {failure.seed} ({theme_of(failure.seed)}), {failure.build}: {failure.what}", flush=True)
                failed.add(failure.seed)

    wrong = Counter(map(theme_of, failed))
    for theme, count in sorted(Counter(map(theme_of, seeds)).items()):
        print(f"{theme}: {wrong[theme]} of {count} programs fail")
    if failed:
        print(f"To see one alone: {parser.prog} {min(failed)} --print, or --keep FOLDER for its IR too")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ToolFailed, OSError) as error:
        sys.exit(f"error: {error}")
