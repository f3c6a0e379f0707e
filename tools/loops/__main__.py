"""Compare generated loops at -O3 with their unoptimized code. Needs clang-22 and llvm-22, and for NEON qemu-user and
the cross packages that .ci/run installs."""
import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ..seeds import seed_range
from .batch import HERE, TARGETS, Bench, Outcome, ToolFailed
from .themes import module, theme_of

BATCH = 400
# The share of a smaller sample says little.
SAMPLE = 100


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tools.loops", description=__doc__)
    parser.add_argument("seeds", type=seed_range, help="one seed, or FIRST..END without END")
    parser.add_argument("--sloyd", type=Path, default=HERE.parents[1] / "target/release/sloyd")
    parser.add_argument("--jobs", "-j", type=int, default=os.cpu_count())
    parser.add_argument("--targets", default="sse2,avx2,neon", help=f"some of {','.join(TARGETS)} (default: %(default)s)")
    parser.add_argument("--print", action="store_true", help="print the loop of one seed, and its inputs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the IR and the programs of one seed there")
    options = parser.parse_args()
    seeds, targets = options.seeds, list(dict.fromkeys(options.targets.split(",")))
    if not seeds:
        parser.error("no seed is selected")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if (options.print or options.keep) and len(seeds) > 1:
        parser.error("--print and --keep take one seed")
    for target in targets:
        if target not in TARGETS:
            parser.error(f"unknown target '{target}'")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    total = Outcome()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(options.jobs) as pool:
        bench = Bench(options.sloyd, [] if options.print else targets, Path(folder), options.keep)
        bench.build_drivers()
        if options.print:
            source = module(seeds)
            print(source, bench.reference(total, source, Path(folder), "show").decode(), sep="\n", end="")
            return 0
        bench.check_itself()
        for outcome in pool.map(bench.compare, [seeds[at : at + BATCH] for at in range(0, len(seeds), BATCH)]):
            for seed, what in outcome.failures:
                print(f"seed {seed} ({theme_of(seed)}), {what}", flush=True)
            total.add(outcome)

    failed = {seed for seed, _ in total.failures}
    print(f"{len(failed)} of {len(seeds)} loops fail")
    print("vectorized:", ", ".join(f"{target} {total.vectorized[target] / len(seeds):.1%}" for target in targets))
    steps = ", ".join(f"{step} {time / len(seeds):.1f}" for step, time in total.milliseconds.most_common())
    print(f"processor time for each loop, on all targets together, in ms: {steps}")
    if failed:
        print(f"To see one alone: {parser.prog} {min(failed)} --print, or --keep FOLDER for its IR")
    if len(seeds) >= SAMPLE and any(3 * total.vectorized[target] <= len(seeds) for target in targets):
        print("error: no more than a third of the loops were vectorized")
        return 1
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ToolFailed, OSError) as error:
        sys.exit(f"error: {error}")
