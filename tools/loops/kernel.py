"""One generated function: its arrays, its variables, and expressions over them that have no undefined behaviour."""
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TypeVar

T = TypeVar("T")

INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
FLOATS = ["f32", "f64"]
TYPES = [*INTEGERS, "i32", "u32", *FLOATS, *FLOATS, "ptr"]


def bits(type: str) -> int:
    return 64 if type == "ptr" else int(type[1:])


@dataclass
class Array:
    name: str
    type: str
    length: int = 1


@dataclass(frozen=True)
class Index:
    text: str
    greatest: int

    def plus(self, offset: int) -> "Index":
        return Index(f"{self.text} + {offset}", self.greatest + offset) if offset else self


class Kernel:
    """Its parameters are four arrays, the counts n and m, a stride k from -1 to 3, and any x."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = Random(seed)
        self.storage = self.pick("plain", "plain", "plain", "restrict", "restrict", "global", "sized")
        self.is_loose = self.storage == "plain" and self.chance(0.3)
        self.type = self.pick(*TYPES)
        is_mixed = self.chance(0.35)
        self.arrays = [Array(name, self.pick(*TYPES) if is_mixed else self.type) for name in "abcd"[: self.pick(2, 3, 3, 4)]]
        self.most = 300
        self.before: list[str] = []
        self.results: list[tuple[str, str]] = []
        self.temporaries = 0
        # The theme sets these: the loop's counter, and where an access goes.
        self.counter = Index("i", self.most)
        self.index: Callable[[], Index] = lambda: self.counter

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def variable(self, type: str, start: str | None = None, is_result: bool = True) -> str:
        name = f"v{len(self.before)}"
        self.before.append(f"{type} {name} = {start or self.invariant(type)};")
        if is_result:
            self.results.append((name, type))
        return name

    def temporary(self) -> str:
        self.temporaries += 1
        return f"t{self.temporaries}"

    def element(self, array: Array, index: Index | None = None) -> str:
        index = index or self.index()
        array.length = max(array.length, index.greatest + 1)
        return f"{array.name}[{index.text}]"

    def convert(self, value: str, source: str, to: str) -> str:
        if source == to:
            return value
        if source == "ptr":
            return self.convert(f"(u64){value}", "u64", to)
        if to == "ptr":
            return f"(ptr)(u64){self.convert(value, source, 'i64')}"
        if source in FLOATS and to in INTEGERS:
            t = self.temporary()
            low, high = 0 if to[0] == "u" else -(2 ** (bits(to) - 2)), 2 ** (bits(to) - 1 - (to[0] == "i"))
            return f"({{ {source} {t} = {value}; {t} > {low}.f && {t} < {high}.f ? ({to}){t} : ({to})1; }})"
        return f"({to}){value}"

    def invariant(self, type: str) -> str:
        if self.chance(0.4):
            return f"({type})x"
        if type in FLOATS:
            return f"({type}){self.pick('0.0', '-0.0', '1.0', '-2.0', '0.3', '100.0')}"
        return f"({type}){self.pick(0, 0, 1, 2, 3, -1, 10, 127, 128, 255, 32767, -32768, 2**31 - 1)}L"

    def load(self, type: str) -> str:
        array = self.pick(*self.arrays)
        return self.convert(f"GET({self.element(array)})", array.type, type)

    def condition(self) -> str:
        form = self.random.random()
        if form < 0.1:
            return f"({self.condition()} {self.pick('&&', '||', '&', '^')} {self.condition()})"
        if form < 0.25:
            return self.pick("(i < m)", "(i != m)", "(i % 2 == 0)", "(i % 3 == 1)", "(i > 2)", "(x > 1)")
        array = self.pick(*self.arrays)
        other = self.invariant(array.type) if self.chance(0.7) else self.load(array.type)
        test = self.pick("==", "!=") if array.type == "ptr" else self.pick("<", "<=", ">", ">=", "==", "!=")
        return f"({self.pick('', '', '!')}(GET({self.element(array)}) {test} {other}))"

    def operate(self, type: str, left: str, operator: str, right: str) -> str:
        """Integers wrap. Narrow ones are promoted to `int` where that cannot overflow."""
        if type in FLOATS or bits(type) == 8 or (bits(type) == 16 and operator != "*"):
            return f"({type})({left} {operator} {right})"
        wide = "u64" if bits(type) == 64 else "u32"
        return f"({type})(({wide}){left} {operator} ({wide}){right})"

    def value(self, type: str, depth: int = 1) -> str:
        if depth == 0:
            form = self.random.random()
            if form < 0.8:
                return self.load(type)
            return self.invariant(type) if form < 0.92 else self.convert("i", "", type)
        left = self.value(type, depth - 1)
        if self.chance(0.15):
            return left
        right = self.value(type, self.random.randrange(depth))
        if type == "ptr" or self.chance(0.12):
            return f"({type})({self.condition()} ? {left} : {right})"
        if self.chance(0.55):
            return self.operate(type, left, self.pick(*("++-**/" if type in FLOATS else "++-*&|^")), right)
        p, q = self.temporary(), self.temporary()
        return f"({{ {type} {p} = {left}, {q} = {right}; ({type})({self.idiom(type, p, q)}); }})"

    def idiom(self, type: str, p: str, q: str) -> str:
        forms = [f"{p} < {q} ? {p} : {q}", f"{p} >= {q} ? {p} : {q}"]
        if type in FLOATS:
            return self.pick(*forms, f"__builtin_elementwise_abs({p}) - {q}", f"-{p} * {q}", f"{q} != 0 ? {p} / {q} : {p}")
        width = bits(type)
        unsigned, shift = f"u{width}", self.random.randrange(1, width)
        forms += [
            f"{q} > 0 ? {p} {self.pick('/', '%')} {q} : {p}",
            f"{p} {self.pick('/', '%')} {self.pick(2, 3, 7, 16, 255)} ^ {q}",
            f"{p} >> ({q} & {width - 1})",
            f"({unsigned}){q} < {width} ? (u64){p} << {q} : 0",
            f"{p} >> {shift} ^ {q}",
            f"__builtin_rotateleft{width}({p}, {self.pick(q, str(shift))})",
            f"{p} > {q} ? ({unsigned}){p} - {q} : ({unsigned}){q} - {p}" if width != 32 or type[0] == "u" else f"~{p} & {q}",
            f"__builtin_popcountl(({unsigned}){p}) ^ {q}",
        ]
        if width < 64:
            wide = "i32" if width < 32 else "i64"
            product = "i32" if width == 8 else f"{type[0]}64"
            top = 2 ** (width - (type[0] == "i")) - 1
            forms += [
                f"(({wide}){p} + {q} + 1) >> 1",
                f"({product}){p} * {q} >> {self.pick(width, shift)}",
                f"({wide}){p} + {q} > {top} ? {top} : ({wide}){p} + {q}",
                f"({wide}){p} - {q} < 0 ? 0 : ({wide}){p} - {q}",
            ]
        return self.pick(*forms)

    def source(self, theme: str, body: list[str]) -> tuple[str, str]:
        """The definitions, and the entry in the driver's table."""
        name = f"kernel{self.seed}"
        lines = [f"// {theme}"]
        parameters, start, entries = [], [], []
        for array in self.arrays:
            type = f"loose_{array.type}" if self.is_loose else array.type
            address = "0"
            if self.storage == "global":
                address = f"{array.name}{self.seed}"
                lines.append(f"{type} {address}[{array.length}];")
                start.append(f"GLOBAL({array.name}, {address})")
            is_sized = self.storage == "sized"
            if is_sized:
                parameters.append(f"{type} {array.name}[{self.pick('', 'restrict ', 'restrict ')}static {array.length}]")
            else:
                parameters.append(f"{type} *{'restrict ' if self.storage == 'restrict' else ''}{array.name}")
            entries.append(f"{{{bits(array.type) // 8}, {array.type in FLOATS:d}, {array.length}, {is_sized:d}, {address}}}")
        may_overlap = self.storage != "global" and not any("restrict" in parameter for parameter in parameters)
        parameters += [f"void *{unused}" for unused in "abcd"[len(self.arrays) :]]
        lines.append(f"void {name}({', '.join(parameters)}, i64 n, i64 m, i64 k, i64 x, struct results *restrict out) {{")
        end = [
            f"out->floats[{at}] = {result};" if type in FLOATS else f"out->integers[{at}] = (u64){result};"
            for at, (result, type) in enumerate(self.results)
        ]
        lines += indent([*start, *self.before, *body, *end])
        entry = f"{{{name}, {self.seed}, {self.most}, {may_overlap:d}, {self.is_loose:d}, {{{', '.join(entries)}}}}},"
        return "\n".join([*lines, "}\n"]), entry


def indent(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
