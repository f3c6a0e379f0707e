"""Functions of one block that only compute: reading them from printed IR, writing them, and showing them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

INFIX: dict[str, str] = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "and": "&",
    "or": "|",
    "xor": "^",
    "shl": "<<",
    "lshr": ">>u",
    "ashr": ">>s",
    "udiv": "/u",
    "sdiv": "/s",
    "urem": "%u",
    "srem": "%s",
    "eq": "==",
    "ne": "!=",
    "ult": "<u",
    "ule": "<=u",
    "ugt": ">u",
    "uge": ">=u",
    "slt": "<s",
    "sle": "<=s",
    "sgt": ">s",
    "sge": ">=s",
}
INT_BINARY: list[str] = "add sub mul and or xor shl lshr ashr udiv sdiv urem srem".split()
FLOAT_BINARY: list[str] = "fadd fsub fmul fdiv frem".split()
CASTS: list[str] = "zext sext trunc fpext fptrunc uitofp sitofp fptoui fptosi bitcast ptrtoint inttoptr".split()
INT_PREDICATES: list[str] = "eq ne ult ule ugt uge slt sle sgt sge".split()
FLOAT_PREDICATES: list[str] = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno".split()
FAST_FLAGS: list[str] = "reassoc nnan ninf nsz arcp contract afn".split()
FLAGS: dict[str, list[str]] = {
    **dict.fromkeys(["add", "sub", "mul", "shl", "trunc"], ["nuw", "nsw"]),
    **dict.fromkeys(["lshr", "ashr", "udiv", "sdiv"], ["exact"]),
    **dict.fromkeys(["zext", "uitofp"], ["nneg"]),
    **dict.fromkeys([*FLOAT_BINARY, "fneg", "fcmp"], FAST_FLAGS),
    "or": ["disjoint"],
    "icmp": ["samesign"],
    "getelementptr": ["inbounds", "nuw"],
}

SCALAR = r"(?:i\d+|half|float|double|ptr)"
PLAIN = rf"(?:{SCALAR}|<\d+ x {SCALAR}>)"
TYPE = rf"(?:{PLAIN}|{{ {PLAIN}, {PLAIN} }})"
ATTRIBUTES = r"(?:(?:noundef|range\([^)]*\)|nofpclass\([^)]*\)|nonnull) )*"
FLAG = r"(?:nuw|nusw|nsw|exact|disjoint|nneg|samesign|inbounds|fast|reassoc|nnan|ninf|nsz|arcp|contract|afn)"
OPERAND = re.compile(
    rf"(?:({TYPE}) )?({ATTRIBUTES})(%[-\w.]+|[-+\w.]+|splat \([^()]*\)|<[^<>@(]*>|{{[^{{}}@]*}})(?:, |$)"
)
HEAD = re.compile(rf"  (?:(%[-\w.]+) = )?(?:tail )?(\w+) ((?:{FLAG} )*)(.*)")
CALL = re.compile(rf"{ATTRIBUTES}({TYPE}|void) @([\w.]+)\((.*)\)(?: #\d+)?")
OVERLOADS = re.compile(r"(\.(v\d+)?(i\d+|f16|f32|f64|p0))+$")
DEFINITION = re.compile(r"^define [^@\n]*@([-\w.$]+)\(([^\n]*)\)[^()\n]*\{\n(.*?)\n}$", re.M | re.S)


@dataclass(frozen=True)
class Value:
    type: str
    text: str

    @property
    def is_local(self) -> bool:
        return self.text.startswith("%")

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


@dataclass(frozen=True)
class Inst:
    result: Value
    # An opcode, an intrinsic's name from `llvm.` on, or `use` for a call that only keeps its operand alive.
    op: str
    operands: tuple[Value, ...]
    flags: tuple[str, ...] = ()
    # A predicate, the type that an address steps over, or the number of a field.
    detail: str = ""

    def __str__(self) -> str:
        flags = "".join(flag + " " for flag in self.flags)
        first, typed = self.operands[0], ", ".join(map(str, self.operands))
        if self.op == "use":
            return f"call void @use({typed})"
        if self.op.startswith("llvm."):
            text = f"call {flags}{self.result.type} @{self.op}({typed})"
        elif self.op in CASTS:
            text = f"{self.op} {flags}{first} to {self.result.type}"
        elif self.op in (*INT_BINARY, *FLOAT_BINARY, "icmp", "fcmp"):
            text = f"{self.op} {flags}{self.detail} {first}, {self.operands[1].text}"
        elif self.op == "getelementptr":
            text = f"{self.op} {flags}{self.detail}, {typed}"
        elif self.op == "extractvalue":
            text = f"{self.op} {typed}, {self.detail}"
        else:
            text = f"{self.op} {flags}{typed}"
        return text if self.result.type == "void" else f"{self.result.text} = {text}"


@dataclass(frozen=True)
class Function:
    # Each with its attributes.
    params: tuple[tuple[Value, str], ...]
    insts: tuple[Inst, ...]
    result: Value

    def text(self, name: str) -> str:
        params = ", ".join(f"{value.type} {attributes}{value.text}" for value, attributes in self.params)
        body = "".join(f"  {inst}\n" for inst in self.insts)
        return f"define {self.result.type} @{name}({params}) {{\n{body}  ret {self.result}\n}}\n"

    def with_inst(self, index: int, *insts: Inst) -> "Function":
        return replace(self, insts=(*self.insts[:index], *insts, *self.insts[index + 1 :]))

    def with_param(self, value: Value) -> "Function":
        return replace(self, params=(*self.params, (value, "")))

    def without_dead_code(self) -> "Function":
        live, kept = {self.result}, []
        for inst in reversed(self.insts):
            if inst.result in live or inst.result.type == "void":
                live.update(inst.operands)
                kept.append(inst)
        return Function(tuple(param for param in self.params if param[0] in live), tuple(reversed(kept)), self.result)


NOTHING = Value("void", "")


def lane_type(type_: str) -> str:
    return type_.strip("<>").split()[-1]


def width(type_: str) -> int:
    """The bits of an integer or of a vector's integers, or else 0."""
    lane = lane_type(type_)
    return int(lane[1:]) if re.fullmatch(r"i\d+", lane) else 0


def with_lanes_of(type_: str, lane: str) -> str:
    return re.sub(rf"{SCALAR}(?=>?$)", lane, type_)


def with_own_names(text: str) -> str:
    """Names each value after its first appearance. Unlike numbers, names allow instructions to be added and dropped."""
    names: dict[str, str] = {}
    return re.sub(r"%[-\w.]+", lambda old: names.setdefault(old[0], f"%v{len(names)}"), text)


def read_operands(text: str) -> list[tuple[Value, str]] | None:
    operands: list[tuple[Value, str]] = []
    at = 0
    while at < len(text):
        match = OPERAND.match(text, at)
        if not match or not (match[1] or operands):
            return None
        operands.append((Value(match[1] or operands[-1][0].type, match[3]), match[2]))
        at = match.end()
    return operands


def read_inst(line: str) -> Inst | None:
    head = HEAD.fullmatch(line)
    if not head:
        return None
    name, op, flags, rest = head.groups()
    detail, type_ = "", ""
    if op == "call":
        call = CALL.fullmatch(rest)
        if not call or not call[2].startswith("llvm.") and call[1] != "void":
            return None
        type_, rest = call[1], call[3]
        op = OVERLOADS.sub("", call[2]) if call[2].startswith("llvm.") else "use"
    elif op in ("icmp", "fcmp"):
        detail, rest = rest.split(" ", 1)
    elif op in CASTS:
        rest, type_ = rest.rsplit(" to ", 1)
    elif op == "getelementptr":
        detail, rest = rest.split(", ", 1)
    elif op == "extractvalue":
        rest, detail = rest.rsplit(", ", 1)
    elif op not in (*INT_BINARY, *FLOAT_BINARY, "select", "fneg", "freeze", "ret"):
        return None
    operands = tuple(value for value, _ in read_operands(rest) or [])
    if not operands or type_ not in ("", "void") and not re.fullmatch(TYPE, type_):
        return None
    if op in ("icmp", "fcmp"):
        type_ = with_lanes_of(operands[0].type, "i1")
    elif op == "getelementptr":
        if not re.fullmatch(SCALAR, detail) or any("<" in operand.type for operand in operands):
            return None
        type_ = "ptr"
    elif op == "extractvalue":
        type_ = operands[0].type.strip("{ }").split(", ")[int(detail)]
    result = Value(type_ or operands[-1].type, name) if name else NOTHING
    all_flags = FAST_FLAGS if flags == "fast " else flags.split()
    return Inst(result, op, operands, tuple(all_flags), detail)


def read_function(params: str, body: str) -> Function | None:
    """None if it has several blocks, or anything that is not understood here."""
    params, *lines = with_own_names(f"{params}\n{body}").split("\n")
    values = read_operands(params)
    insts = []
    for number, line in enumerate(lines):
        if number == 0 and line.endswith(":"):
            continue
        inst = read_inst(line)
        if inst is None:
            return None
        insts.append(inst)
    if values is None or insts[-1].op != "ret":
        return None
    return Function(tuple(values), tuple(insts[:-1]), insts[-1].operands[0])


def definitions(module: str) -> Iterator[tuple[str, str, str]]:
    """The name, parameters and body of each function of a printed module."""
    for match in DEFINITION.finditer(module):
        yield match[1], match[2], match[3]


def is_infix(inst: Inst) -> bool:
    return inst.op in (*INT_BINARY, "icmp", "select")


def show(function: Function, only_shape: bool = False) -> str:
    """The function in about the notation of the rules. Its shape has no flags, types, predicates or values."""
    defining = {inst.result: inst for inst in function.insts}
    uses = Counter(operand for inst in function.insts for operand in inst.operands) + Counter([function.result])
    names = {value: "xyzwuvpq"[number % 8] for number, (value, _) in enumerate(function.params)}

    def term(value: Value, is_nested: bool = True) -> str:
        if not value.is_local:
            return "C" if only_shape else re.sub(r"i\d+ |splat |\.0+e\+00", "", value.text)
        if value not in defining:
            return "_" if only_shape else names[value]
        if value in names:
            return names[value]
        text = operation(defining[value])
        if uses[value] > 1:
            names[value] = "abcdefghijk"[(len(names) - len(function.params)) % 11]
            text = f"{names[value]} @ {text}"
        return f"({text})" if is_nested and (uses[value] > 1 or is_infix(defining[value])) else text

    def operation(inst: Inst) -> str:
        listed = "fast" if list(inst.flags) == FAST_FLAGS else ", ".join(inst.flags)
        flags = f"[{listed}]" if listed and not only_shape else ""
        name = inst.op.removeprefix("llvm.")
        if inst.op == "icmp":
            name = inst.detail if not only_shape else "eq" if inst.detail in ("eq", "ne") else "order"
        elif inst.op == "fcmp" and not only_shape:
            name = "f" + inst.detail
        elif not only_shape:
            name += "." + inst.result.type if inst.op in CASTS else "." + inst.detail if inst.detail else ""
        operands = [term(operand, name in INFIX or name == "select") for operand in inst.operands]
        if name == "select":
            return f"{operands[0]} ?{flags} {operands[1]} : {operands[2]}"
        if name in INFIX:
            return f"{operands[0]} {INFIX[name]}{flags} {operands[1]}"
        return f"{name}{flags}({', '.join(operands)})"

    parts = [term(function.result, False), *(operation(inst) for inst in function.insts if inst.result == NOTHING)]
    return "; ".join(parts)


def show_types(function: Function) -> str:
    return ", ".join(f"{value.type} {attributes}".strip() for value, attributes in function.params)
