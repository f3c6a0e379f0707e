"""Functions that differ from a given one in one to three small ways."""

import random
import re
from collections.abc import Callable
from dataclasses import replace

from .expressions import FLOAT_MIN_MAX, MIN_MAX, ROUNDING, SATURATING, integer, possible_flags, random_constant
from .ir import FLOAT_PREDICATES, INT_PREDICATES, NOTHING, Function, Inst, Value, width

# Operations that take the same operands, and that folds tend to treat alike.
FAMILIES: list[list[str]] = [
    ["add", "sub", "or", "xor", "mul"],
    ["and", "or", "xor"],
    ["shl", "lshr", "ashr"],
    ["udiv", "sdiv", "urem", "srem"],
    ["zext", "sext"],
    ["uitofp", "sitofp"],
    ["fptoui", "fptosi"],
    ["fadd", "fsub", "fmul", "fdiv"],
    ["llvm.ctlz", "llvm.cttz"],
    ["llvm.fshl", "llvm.fshr"],
    ["llvm.ucmp", "llvm.scmp"],
    MIN_MAX,
    SATURATING,
    FLOAT_MIN_MAX,
    ROUNDING,
]


def with_operand(inst: Inst, index: int, value: Value) -> Inst:
    return replace(inst, operands=(*inst.operands[:index], value, *inst.operands[index + 1 :]))


def free_operands(inst: Inst) -> list[int]:
    """The places of those that need not be constants."""
    takes_any = (
        not inst.op.startswith("llvm.") or inst.op.endswith("overflow") or any(inst.op in family for family in FAMILIES)
    )
    is_count = inst.op in ("llvm.ctlz", "llvm.cttz")
    return [at for at, operand in enumerate(inst.operands) if at == 0 or operand.is_local or takes_any and not is_count]


def swap_operands(rng: random.Random, function: Function, at: int) -> Function:
    inst = function.insts[at]
    if (
        free_operands(inst)[-2:] != [len(inst.operands) - 2, len(inst.operands) - 1]
        or inst.operands[-1].type != inst.operands[-2].type
    ):
        return function
    return function.with_inst(at, replace(inst, operands=(*inst.operands[:-2], inst.operands[-1], inst.operands[-2])))


def change_operation(rng: random.Random, function: Function, at: int) -> Function:
    inst = function.insts[at]
    if inst.op in ("icmp", "fcmp"):
        return function.with_inst(
            at, replace(inst, detail=rng.choice(INT_PREDICATES if inst.op == "icmp" else FLOAT_PREDICATES))
        )
    op = rng.choice([other for family in FAMILIES if inst.op in family for other in family] or [inst.op])
    flags = tuple(flag for flag in inst.flags if flag in possible_flags(op, inst.result.type))
    return function.with_inst(at, replace(inst, op=op, flags=flags))


def toggle_flag(rng: random.Random, function: Function, at: int) -> Function:
    inst = function.insts[at]
    possible = possible_flags(inst.op, inst.result.type)
    if not possible:
        return function
    chosen = rng.choice(possible)
    return function.with_inst(
        at, replace(inst, flags=tuple(flag for flag in possible if (flag in inst.flags) != (flag == chosen)))
    )


def change_constant(rng: random.Random, function: Function, at: int) -> Function:
    inst = function.insts[at]
    index = free_operands(inst)[-1]
    old = inst.operands[index]
    number = re.fullmatch(r"(?:splat \(i\d+ )?(-?\d+)\)?", old.text)
    if number and width(old.type) and rng.random() < 0.7:
        n = int(number[1])
        new = integer(old.type, rng.choice([n + 1, n - 1, -n, ~n, n * 2, n >> 1]))
    elif width(old.type) or old.type in ("float", "double"):
        new = random_constant(rng, old.type)
    else:
        return function
    return function.with_inst(at, with_operand(inst, index, new))


def change_operand(rng: random.Random, function: Function, at: int) -> Function:
    inst = function.insts[at]
    index = rng.choice(free_operands(inst))
    earlier = [value for value, _ in function.params] + [other.result for other in function.insts[:at]]
    fitting = [value for value in earlier if value.type == inst.operands[index].type]
    return function.with_inst(at, with_operand(inst, index, rng.choice(fitting))) if fitting else function


def toggle_use(rng: random.Random, function: Function, at: int) -> Function:
    inst = function.insts[at]
    if inst.result == NOTHING:
        return function.with_inst(at)
    return function.with_inst(at, inst, Inst(NOTHING, "use", (inst.result,)))


MUTATIONS: list[Callable[[random.Random, Function, int], Function]] = [
    swap_operands,
    change_operation,
    change_operation,
    toggle_flag,
    change_constant,
    change_constant,
    change_operand,
    toggle_use,
]


def mutant(seed: int, originals: list[Function]) -> Function:
    rng = random.Random(seed)
    original = function = rng.choice(originals)
    left = rng.choice([1, 1, 2, 3])
    while function.insts and (left > 0 or function == original):
        changed = rng.choice(MUTATIONS)(rng, function, rng.randrange(len(function.insts)))
        left -= changed != function
        function = changed
    return function.without_dead_code()
