"""Small expressions: drawn from all those of two to four operations, or cut out of a real program."""

import random
import re
from collections.abc import Iterator

from .ir import FAST_FLAGS, FLAGS, FLOAT_PREDICATES, INT_BINARY, INT_PREDICATES, Function, Inst, Value
from .ir import read_inst, width, with_own_names

MOST_OPERATIONS = 4
MIN_MAX: list[str] = ["llvm.umin", "llvm.umax", "llvm.smin", "llvm.smax"]
SATURATING: list[str] = ["llvm.uadd.sat", "llvm.usub.sat", "llvm.sadd.sat", "llvm.ssub.sat"]
FLOAT_MIN_MAX: list[str] = ["llvm.minnum", "llvm.maxnum", "llvm.minimum", "llvm.maximum"]
ROUNDING: list[str] = ["llvm.floor", "llvm.ceil", "llvm.trunc", "llvm.round", "llvm.rint"]
FLOATS: list[str] = [
    *"0.0 -0.0 1.0 -1.0 2.0 0.5 -2.0 3.0 42.0 256.0".split(),
    *"0x7FF0000000000000 0xFFF0000000000000 0x7FF8000000000000".split(),
]


def integer(type_: str, number: int) -> Value:
    bits = width(type_)
    number = (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
    text = ("true" if number else "false") if bits == 1 else str(number)
    return Value(type_, f"splat (i{bits} {text})" if "<" in type_ else text)


def random_constant(rng: random.Random, type_: str) -> Value:
    bits = width(type_)
    if not bits:
        return Value(type_, rng.choice(FLOATS))
    bit = 1 << rng.randrange(bits)
    edges = [0, 1, -1, 2, bits - 1, 1 << bits - 1, (1 << bits - 1) - 1]
    return integer(
        type_,
        rng.choice(
            [*edges, bit, bit, bit - 1, -bit, rng.randrange(-16, 17), rng.randrange(bits), rng.getrandbits(bits)]
        ),
    )


class Builder:
    """Grows an expression from its root. A leaf often repeats a value, since most folds need that."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.narrow, self.wide = rng.choice([("i8", "i16"), ("i8", "i32"), ("i32", "i64")])
        self.has_floats = rng.random() < 0.15
        self.params: list[Value] = []
        self.insts: list[Inst] = []

    def number_type(self) -> str:
        if self.has_floats and self.rng.random() < 0.8:
            return self.rng.choice(["float", "float", "double"])
        return self.rng.choice([self.narrow, self.narrow, self.wide])

    def leaf(self, type_: str, constant_share: float) -> Value:
        if type_ != "i1" and self.rng.random() < constant_share:
            return random_constant(self.rng, type_)
        known = [value for value in (*self.params, *(inst.result for inst in self.insts)) if value.type == type_]
        if known and self.rng.random() < 0.65:
            return self.rng.choice(known)
        self.params.append(Value(type_, f"%p{len(self.params)}"))
        return self.params[-1]

    def signature(self, type_: str) -> tuple[str, list[str]]:
        """An operation that gives the type, and the types of its operands."""
        rng, same, number = self.rng, [type_] * 2, self.number_type()
        choices = [(3, "select", ["i1", *same])]
        if type_ == "i1":
            choices += [(14, "icmp" if width(number) else "fcmp", [number] * 2), (1, "trunc", [self.narrow])]
            choices += [(2, op, same) for op in ("and", "or", "xor")]
        elif not width(type_):
            choices += [(3, op, same) for op in ("fadd", "fsub", "fmul", "fdiv")]
            choices += [(2, rng.choice([*FLOAT_MIN_MAX, "llvm.copysign"]), same), (3, "fneg", [type_])]
            choices += [(3, rng.choice(["llvm.fabs", "llvm.fabs", "llvm.sqrt", rng.choice(ROUNDING)]), [type_])]
            choices += [(2, rng.choice(["sitofp", "uitofp"]), [rng.choice(["i1", self.narrow, self.wide])])]
            choices += [(1, "fpext", ["float"]) if type_ == "double" else (1, "fptrunc", ["double"])]
        else:
            choices += [(1 if op[1:] in ("div", "rem") else 3, op, same) for op in INT_BINARY]
            choices += [(3, rng.choice(MIN_MAX), same), (1, rng.choice(SATURATING), same)]
            choices += [
                (2, rng.choice(["llvm.abs", "llvm.ctlz", "llvm.cttz", "llvm.ctpop", "llvm.bitreverse"]), [type_])
            ]
            choices += [
                (1, rng.choice(["llvm.fshl", "llvm.fshr"]), [type_] * 3),
                (2, rng.choice(["zext", "sext"]), ["i1"]),
            ]
            choices += [
                (5, rng.choice(["zext", "sext"]), [self.narrow]) if type_ == self.wide else (2, "trunc", [self.wide])
            ]
            if self.has_floats:
                choices += [(20, rng.choice(["fptosi", "fptoui"]), ["float"])]
        _, op, operands = rng.choices(choices, [weight for weight, _, _ in choices])[0]
        return op, operands

    def value(self, type_: str, operations: int) -> Value:
        rng = self.rng
        op, types = self.signature(type_)
        below = [rng.choice([0, *range(len(types))]) for _ in range(operations - 1)]
        operands = []
        for index, operand in enumerate(types):
            constant_share = 0.5 if index else 0.1 if len(types) > 1 else 0
            operands.append(
                self.value(operand, below.count(index)) if index in below else self.leaf(operand, constant_share)
            )
        if op in ("llvm.abs", "llvm.ctlz", "llvm.cttz"):
            operands.append(integer("i1", rng.randrange(2)))
        detail = (
            rng.choice(INT_PREDICATES + ["eq", "ne"])
            if op == "icmp"
            else rng.choice(FLOAT_PREDICATES)
            if op == "fcmp"
            else ""
        )
        flags = [flag for flag in possible_flags(op, type_) if rng.random() < 0.5] if rng.random() < 0.3 else []
        self.insts.append(Inst(Value(type_, f"%v{len(self.insts)}"), op, tuple(operands), tuple(flags), detail))
        return self.insts[-1].result


def possible_flags(op: str, type_: str) -> list[str]:
    takes_fast_flags = (op == "select" or op.startswith("llvm.")) and type_ in ("half", "float", "double")
    return FAST_FLAGS if takes_fast_flags else FLAGS.get(op, [])


def expression(seed: int) -> Function:
    rng = random.Random(seed)
    builder = Builder(rng)
    result = builder.value("i1" if rng.random() < 0.35 else builder.number_type(), rng.randint(2, MOST_OPERATIONS))
    return Function(tuple((param, "") for param in builder.params), tuple(builder.insts), result)


def cuts(body: str) -> Iterator[Function]:
    """For each instruction of a printed body, the expression of its nearest operations."""
    defining: dict[Value, Inst] = {}
    order: dict[Value, int] = {}
    for line in with_own_names(body).split("\n"):
        root = read_inst(re.sub(r", !.*", "", line))
        if root is None or not root.result.is_local:
            continue
        defining[root.result], order[root.result] = root, len(order)
        taken, leaves = [root], []
        for inst in taken:
            for operand in inst.operands:
                if operand in defining and defining[operand] not in taken and len(taken) < MOST_OPERATIONS:
                    taken.append(defining[operand])
                elif operand.is_local and defining.get(operand) not in taken and operand not in leaves:
                    leaves.append(operand)
        if len(taken) > 1:
            taken.sort(key=lambda inst: order[inst.result])
            yield Function(tuple((leaf, "") for leaf in leaves), tuple(taken), root.result)
