"""Find small functions that opt-22's instcombine leaves smaller than Sloyd's, and group them by shape."""

import argparse
import os
import re
import shlex
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from ..seeds import seed_range
from .compare import PEER, Combiners, Outcome, Printed, ToolFailed, run
from .expressions import cuts, expression
from .ir import Function, definitions, read_function, show, show_types
from .mutants import mutant

BATCH = 2000
MOST_INSTRUCTIONS = 16


def printed(path: Path) -> str:
    """Nothing for a file that opt-22 refuses."""
    try:
        return run([*PEER, "-S", str(path)], "")
    except ToolFailed:
        return ""


def without_comments(text: str) -> str:
    lines = (line.partition(";")[0].rstrip() for line in text.split("\n"))
    return "".join(line + "\n" for line in lines if line)


@cache
def originals(paths: tuple[Path, ...]) -> list[Function]:
    texts = (without_comments(path.read_text("latin-1")) for path in paths)
    functions = (read_function(params, body) for text in texts for _, params, body in definitions(text))
    return [function for function in functions if function and is_mutable(function)]


def is_mutable(function: Function) -> bool:
    # These have rules for their operands that a mutation would break.
    is_odd = any(
        re.match(r"llvm\.(experimental|matrix|vector\.(insert|extract)|x86|aarch64|arm|amdgcn|nvvm)", inst.op)
        for inst in function.insts
    )
    return not is_odd and bool(function.params) and 0 < len(function.insts) <= MOST_INSTRUCTIONS


def search(combiners: Combiners, functions: list[Function]) -> tuple[int, list[Outcome]]:
    """How many of the functions count, and the misses among those."""
    counted = combiners.compare(functions)
    if not combiners.is_exact:
        counted = [outcome for outcome in counted if outcome.theirs.size < len(outcome.source.insts)]
    return len(counted), [outcome for outcome in counted if combiners.is_miss(outcome)]


def search_seeds(combiners: Combiners, tests: tuple[Path, ...], seeds: range) -> tuple[int, list[Outcome]]:
    return search(
        combiners, [mutant(seed, originals(tests)) if tests and seed % 2 else expression(seed) for seed in seeds]
    )


def without_refuted(combiners: Combiners, misses: list[Outcome]) -> list[Outcome]:
    refuted = combiners.refuted(misses)
    return [miss for at, miss in enumerate(misses) if at not in refuted]


def shown(result: Printed) -> str:
    function = result.read()
    return show(function) if function else result.body


def report(reduced: list[Outcome], examples: int) -> None:
    groups: dict[str, list[Outcome]] = defaultdict(list)
    for miss in reduced:
        groups[show(miss.source, only_shape=True)].append(miss)
    for _, group in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])):
        distinct = list({show(miss.source): miss for miss in group}.values())
        for number, miss in enumerate(distinct[:examples]):
            detour = f"  (ours: {shown(miss.ours)})" if shown(miss.ours) != show(miss.source) else ""
            count = len(group) if number == 0 else ""
            print(f"{count:>3} {show(miss.source)} => {shown(miss.theirs)}  [{show_types(miss.source)}]{detour}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tools.misses", description=__doc__)
    parser.add_argument(
        "seeds", type=seed_range, nargs="?", default=range(0), help="FIRST..END without END: a function each"
    )
    parser.add_argument(
        "--mutate", type=Path, nargs="+", default=[], metavar="FILE", help="odd seeds mutate their functions"
    )
    parser.add_argument("--cut", type=Path, nargs="+", default=[], metavar="MODULE", help="also try their expressions")
    parser.add_argument("--sloyd", default=str(Path(__file__).resolve().parents[2] / "target/release/sloyd"))
    parser.add_argument("--options", type=shlex.split, default=[], help="for `sloyd opt`, such as --rules=FILE")
    parser.add_argument(
        "--exact", action="store_true", help="count all functions, and other results of the same size too"
    )
    parser.add_argument(
        "--check", action="store_true", help="leave aside the misses in which `sloyd check` refutes opt-22"
    )
    parser.add_argument("--reduce", type=int, default=1000, metavar="N", help="show N misses (default: %(default)s)")
    parser.add_argument("--examples", type=int, default=2, metavar="N", help="for each shape (default: %(default)s)")
    parser.add_argument("--need", type=float, default=0, metavar="PERCENT", help="fail unless as small on this share")
    options = parser.parse_args()
    combiners = Combiners(options.sloyd, options.options, options.exact)
    seeds = options.seeds

    with ProcessPoolExecutor(os.cpu_count()) as pool:
        batches = [seeds[at : at + BATCH] for at in range(0, len(seeds), BATCH)]
        results = list(pool.map(partial(search_seeds, combiners, tuple(options.mutate)), batches))
        bodies = [body for path in options.cut for _, _, body in definitions(printed(path))]
        cut = list(
            {show_types(function) + show(function): function for body in bodies for function in cuts(body)}.values()
        )
        results += pool.map(partial(search, combiners), [cut[at : at + BATCH] for at in range(0, len(cut), BATCH)])
        shrunk, misses = sum(count for count, _ in results), [miss for _, found in results for miss in found]
        refuted = len(misses)
        if options.check:
            parts = pool.map(
                partial(without_refuted, combiners), [misses[at : at + 100] for at in range(0, len(misses), 100)]
            )
            misses = [miss for part in parts for miss in part]
        refuted -= len(misses)
        some = misses[: options.reduce]
        parts = pool.map(combiners.reduce, [some[at : at + 200] for at in range(0, len(some), 200)])
        report([miss for part in parts for miss in part], options.examples)

    if shrunk == refuted:
        parser.error("opt-22 shrinks none of the functions")
    share = 100 * (1 - len(misses) / (shrunk - refuted))
    aside = f", leaving aside {refuted} that it gets wrong" if options.check else ""
    claim = (
        "the same or smaller on {:.2f}% of {} functions"
        if options.exact
        else "as small on {:.2f}% of the {} that opt-22 shrinks"
    )
    print(claim.format(share, shrunk - refuted) + aside)
    return 0 if share >= options.need else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ToolFailed, OSError) as error:
        sys.exit(f"error: {error}")
