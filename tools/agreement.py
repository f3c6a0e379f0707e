#!/usr/bin/env python3
"""Hold each pass to the functions on which it has agreed with opt-22, so that no loss hides behind a gain.

The comparison is that of the shared folder's `tools/parity`. `.ci/agreeing/PASS.txt` has a line for each test file, with
the names of the functions that opt-22 changes and that Sloyd leaves the same.
"""
import argparse
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from os import cpu_count
from pathlib import Path
from types import ModuleType

RECORDS: Path = Path(__file__).resolve().parent.parent / ".ci" / "agreeing"
# For each pass, its files under `llvm-tests`.
SUITES: dict[str, str] = {
    "dse": "DeadStoreElimination/**/*.ll",
    "early-cse": "EarlyCSE/**/*.ll",
    "gvn": "GVN/**/*.ll",
    "indvars": "IndVarSimplify/**/*.ll",
    "inline": "Inline/**/*.ll",
    "instcombine": "InstCombine/*.ll",
    "instsimplify": "InstSimplify/**/*.ll",
    "licm": "LICM/**/*.ll",
    "sccp": "SCCP/**/*.ll",
    "separate-const-offset-from-gep": "SeparateConstOffsetFromGEP/**/*.ll",
    "simplifycfg": "SimplifyCFG/**/*.ll",
    "sink": "Sink/**/*.ll",
    "sroa": "SROA/**/*.ll",
}

# The names of the functions, by file.
Agreeing = dict[str, set[str]]


def load_parity(shared: Path) -> ModuleType:
    sys.path.append(str(shared / "tools"))
    loader = SourceFileLoader("parity", str(shared / "tools" / "parity"))
    spec = spec_from_loader(loader.name, loader)
    assert spec is not None
    module = module_from_spec(spec)
    loader.exec_module(module)
    return module


def read_record(path: Path) -> Agreeing:
    rows = [shlex.split(line) for line in path.read_text().splitlines()]
    return {file: set(names) for file, *names in rows}


def write_record(path: Path, agreeing: Agreeing) -> None:
    path.write_text("".join(shlex.join([file, *sorted(names)]) + "\n" for file, names in sorted(agreeing.items())))


def check(parity: ModuleType, name: str, tests: Path, sloyd: list[str], update: bool) -> bool:
    """Whether the pass has neither failed on a file nor lost a function."""

    def compare(file: Path) -> list[tuple[str, str]]:
        verdicts: list[tuple[str, str]] = parity.compare_file(lambda *args: parity.compare_passes(name, *args), sloyd, file)
        return verdicts

    files = sorted(tests.glob(SUITES[name]))
    with ThreadPoolExecutor(cpu_count()) as pool:
        results = list(pool.map(compare, files))
    agreeing: Agreeing = {}
    problems: list[str] = []
    total = 0
    for file, verdicts in zip(files, results):
        key = str(file.relative_to(tests))
        for verdict, function in verdicts:
            total += verdict != "extra"
            if verdict == "same":
                agreeing.setdefault(key, set()).add(function)
            elif verdict in parity.FAULTS:
                problems.append(f"{verdict} on {key}")

    record = RECORDS / f"{name}.txt"
    if update:
        write_record(record, agreeing)
    recorded = read_record(record)
    for key, names in recorded.items():
        problems += [f"lost {key} @{function}" for function in sorted(names - agreeing.get(key, set()))]
    same = sum(map(len, agreeing.values()))
    gained = sum(len(names - recorded.get(key, set())) for key, names in agreeing.items())
    print(f"{name}: {same} of {total} agree ({100 * same / max(total, 1):.1f}%), {gained} of them not yet recorded")
    for problem in problems:
        print(f"  {problem}")
    return not problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with tools/parity and llvm-tests")
    parser.add_argument("--only", action="append", choices=SUITES, metavar="PASS", help="by default, all of them")
    parser.add_argument("--sloyd", type=shlex.split, default=["target/release/sloyd", "opt"])
    parser.add_argument("--update", action="store_true", help="rewrite the records, to be reviewed as a diff")
    args = parser.parse_args()
    parity = load_parity(args.shared)
    passed = [check(parity, name, args.shared / "llvm-tests", args.sloyd, args.update) for name in args.only or SUITES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
