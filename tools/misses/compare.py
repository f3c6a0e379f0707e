"""Runs both combiners on batches of functions, and reduces those that opt-22 leaves smaller."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .ir import NOTHING, Function, Value, definitions, read_function, with_own_names
from .mutants import free_operands, with_operand

HEADER = 'target datalayout = "e-n8:16:32:64"\ndeclare void @use(...)\n'
PEER: list[str] = ["opt-22"]


class ToolFailed(Exception):
    pass


@dataclass(frozen=True)
class Printed:
    params: str
    body: str

    @property
    def size(self) -> int:
        return self.body.count("\n")

    @property
    def unnamed(self) -> str:
        """The body with names by order, and without the numbers of attribute groups."""
        return with_own_names(re.sub(r" #\d+", "", f"{self.params}\n{self.body}"))

    def read(self) -> Function | None:
        return read_function(self.params, self.body)


@dataclass(frozen=True)
class Outcome:
    source: Function
    ours: Printed
    theirs: Printed


def module(functions: list[Function]) -> str:
    return HEADER + "".join(function.text(f"f{number}") for number, function in enumerate(functions))


def run(command: list[str], text: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, encoding="latin-1")
    if done.returncode != 0 or done.stderr:
        raise ToolFailed(f"{' '.join(command)}: {done.stderr[:2000]}")
    return done.stdout


@dataclass(frozen=True)
class Combiners:
    sloyd: str
    # Further options of `sloyd opt`.
    options: list[str]
    # Whether any other result than opt-22's is a miss, unless it is smaller.
    is_exact: bool

    def is_miss(self, outcome: Outcome) -> bool:
        if self.is_exact and outcome.theirs.size == outcome.ours.size:
            return outcome.theirs.unnamed != outcome.ours.unnamed
        return outcome.theirs.size < outcome.ours.size

    def compare(self, functions: list[Function]) -> list[Outcome]:
        """Leaves out a function on which opt-22 fails."""
        text = module(functions)
        try:
            theirs = run([*PEER, "-S", "-passes=instcombine<no-verify-fixpoint>"], text)
        except ToolFailed:
            half = len(functions) // 2
            return self.compare(functions[:half]) + self.compare(functions[half:]) if half else []
        ours = run([self.sloyd, "opt", "-j1", "-S", "-passes=instcombine", *self.options], text)
        printed = ([Printed(params, body) for _, params, body in definitions(result)] for result in (ours, theirs))
        return [Outcome(*three) for three in zip(functions, *printed, strict=True)]

    def refuted(self, outcomes: list[Outcome]) -> set[int]:
        """The places of the outcomes in which `sloyd check` shows opt-22 to be wrong."""
        before = module([outcome.source for outcome in outcomes])
        after = run([*PEER, "-S", "-passes=instcombine<no-verify-fixpoint>"], before)
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, "before.ll"), Path(folder, "after.ll")]
            paths[0].write_text(before)
            paths[1].write_text(after)
            command = [self.sloyd, "check", "-j1", "--effort=300000", *map(str, paths)]
            done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode not in (0, 1, 3):
            raise ToolFailed(f"sloyd check: {done.stderr[:2000]}")
        return {int(number) for number in re.findall(r"^@f(\d+): refuted", done.stdout, re.M)}

    def reduce(self, misses: list[Outcome]) -> list[Outcome]:
        """Greedily takes from each miss whatever it stays a miss without."""
        finished: list[Outcome] = []
        while misses:
            lighter = [list(reductions(miss)) for miss in misses]
            distinct = list({function: None for functions in lighter for function in functions})
            found = {outcome.source: outcome for outcome in self.compare(distinct) if self.is_miss(outcome)}
            best = [
                next((found[function] for function in functions if function in found), None) for functions in lighter
            ]
            finished += [miss for miss, smaller in zip(misses, best) if smaller is None]
            misses = [smaller for smaller in best if smaller is not None]
        return finished


def weight(function: Function) -> tuple[int, int]:
    constants = sum(not operand.is_local for inst in function.insts for operand in inst.operands)
    return len(function.insts), constants + sum(len(inst.flags) for inst in function.insts)


def reductions(miss: Outcome) -> Iterator[Function]:
    """Lighter functions, the lightest first."""
    source = miss.source
    candidates = [miss.ours.read() or source]
    for at, inst in enumerate(source.insts):
        if inst.result == NOTHING:
            candidates.append(source.with_inst(at))
            continue
        candidates += [replace(source, result=inst.result), source.with_inst(at).with_param(inst.result)]
        candidates += [
            source.with_inst(at, replace(inst, flags=inst.flags[:n] + inst.flags[n + 1 :]))
            for n in range(len(inst.flags))
        ]
        for index in free_operands(inst):
            if not inst.operands[index].is_local:
                param = Value(inst.operands[index].type, f"{inst.result.text}.{index}")
                candidates.append(source.with_inst(at, with_operand(inst, index, param)).with_param(param))
    live = (candidate.without_dead_code() for candidate in candidates)
    yield from sorted((candidate for candidate in live if weight(candidate) < weight(source)), key=weight)
