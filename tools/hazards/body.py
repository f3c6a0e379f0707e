"""Random statements and expressions that are free of undefined behaviour by construction.

Expressions have no side effects and the type `u` (unsigned), so neither order nor overflow matters. Each pointer has a
known number of elements behind it, and each loop counter a known bound, so every index is in range.
"""
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

ARRAY = 16  # The elements of an array.
ROOM = 8  # The least number of elements behind a pointer variable, or behind `kept`.
CONSTANTS = (0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 100, 255, 256, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF)
COMPARISONS = ("<", "<", "<=", ">", ">=", "==", "!=")
FIELDS = ("a", "h", "c", "d", "v[0]", "v[1]", "v[3]", "w")


@dataclass
class Body:
    """The text of a function's body, and what its next statement may use."""

    random: Random
    scalars: list[str] = field(default_factory=list)
    arrays: dict[str, int] = field(default_factory=dict)  # Arrays and pointers, with the elements behind each.
    pointers: list[str] = field(default_factory=list)  # Those of them that may be assigned.
    records: list[str] = field(default_factory=list)  # Lvalues of type `struct S`.
    callees: list[str] = field(default_factory=list)  # Of type `u (u *, u *, u)`.
    extras: list[Callable[["Body"], None]] = field(default_factory=list)  # Further kinds of statement.
    may_escape: bool = False  # Whether to use `kept`, which must then be reset before the frame ends.
    counters: dict[str, int] = field(default_factory=dict)  # Each is below its bound, and not negative.
    lines: list[str] = field(default_factory=list)
    depth: int = 1

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def fresh(self, stem: str) -> str:
        return f"{stem}{len(self.lines)}"

    def emit(self, line: str) -> None:
        self.lines.append("  " * self.depth + line)

    @contextmanager
    def block(self, head: str, tail: str = "}") -> Iterator[None]:
        self.emit(f"{head} {{".lstrip())
        self.depth += 1
        yield
        self.depth -= 1
        self.emit(tail)

    def constant(self) -> str:
        return f"{self.random.choice(CONSTANTS)}u"

    def scalar(self) -> str:
        return self.random.choice(self.scalars)

    def index(self, room: int) -> str:
        if self.counters and self.chance(0.7):
            terms: list[str] = []
            left = room - 1
            for counter, bound in reversed(self.counters.items()):
                stride = self.random.choice((1, 1, 1, 2, 3, -1, -2))
                span = abs(stride) * (bound - 1)
                if span <= left and (not terms or self.chance(0.5)):
                    scaled = counter if abs(stride) == 1 else f"{abs(stride)} * {counter}"
                    terms.append(scaled if stride > 0 else f"({span} - {scaled})")
                    left -= span
            return " + ".join([*terms, str(self.random.randint(0, min(left, 2)))])
        if room >= 4 and self.chance(0.25):
            return f"({self.scalar()} & {self.pick('1', '3')}) + {self.random.randint(0, min(room - 4, 1))}"
        # Small indices meet each other more often.
        return str(self.random.randrange(min(room, 3) if self.chance(0.8) else room))

    def place(self) -> str:
        if self.records and self.chance(0.4):
            return f"{self.random.choice(self.records)}.{self.pick(*FIELDS)}"
        name, room = self.random.choice(list(self.arrays.items()))
        if self.chance(0.08):
            return f"((unsigned char *){name})[{self.index(4 * room)}]"
        return f"{name}[{self.index(room)}]"

    def pointer(self) -> str:
        name = self.random.choice([name for name, room in self.arrays.items() if room >= ROOM])
        slack = self.arrays[name] - ROOM
        return f"{name} + ({self.index(slack + 1)})" if slack and self.chance(0.6) else name

    def value(self, depth: int = 1) -> str:
        if depth == 0 or self.chance(0.3):
            roll = self.random.random()
            if roll < 0.35 and self.arrays:
                return f"(u){self.place()}"
            if roll < 0.5 and self.counters:
                return f"(u){self.pick(*self.counters)}"
            return f"(u){self.scalar()}" if roll < 0.85 else self.constant()
        left, right = self.value(depth - 1), self.value(depth - 1)
        match self.random.randrange(14):
            case 0:
                return f"({left} {self.pick('<<', '>>')} {self.pick('1', '3', '8', '31', f'({right} & 31)')})"
            case 1:
                return f"({left} {self.pick('/', '%')} {self.pick('3u', '8u', '10u', f'({right} | 1)')})"
            case 2:
                return f"({self.condition()} ? {left} : {right})"
            case 3:
                return f"(u)((signed char){left} {self.pick('+', '-', '*')} (short){right})"
            case 4:
                return f"(u)((int){left} {self.pick('/ 4', '% 5', '>> 2', '/ -3')})"
        return f"({left} {self.pick('+', '+', '-', '*', '^', '&', '|')} {right})"

    def condition(self) -> str:
        match self.random.randrange(8):
            case 0 | 1:
                return f"({self.value(0)} & {self.pick('1', '2', '5')})"
            case 2 if self.pointers:
                return f"({self.pick(*self.pointers)} {self.pick('==', '!=')} {self.pointer()})"
            case 3:
                return f"({self.condition()} {self.pick('&&', '||')} !{self.condition()})"
            case 4:
                return f"((int){self.value(0)} {self.pick(*COMPARISONS)} (int){self.value(0)})"
            case 5 if self.counters:
                return f"({self.pick(*self.counters)} {self.pick(*COMPARISONS)} {self.random.randrange(5)})"
        return f"({self.scalar()} {self.pick(*COMPARISONS)} {self.constant() if self.chance(0.6) else self.value(0)})"

    def declare_scalars(self, count: int) -> None:
        for _ in range(count):
            name = self.fresh("n")
            kind = self.pick("u", "u", "u", "u", "unsigned long", "unsigned char", "unsigned short")
            self.emit(f"{kind} {name} = {self.value(0)};")
            self.scalars.append(name)

    def declare_array(self) -> None:
        name = self.fresh("local")
        self.emit(f"u {name}[{ARRAY}] = {{{self.value(0)}, {self.constant()}}};")
        self.arrays[name] = ARRAY

    def declare_pointer(self) -> None:
        name = self.fresh("at")
        self.emit(f"u *{name} = {self.pointer()};")
        self.arrays[name] = ROOM
        self.pointers.append(name)

    def digest(self) -> str:
        """A value that depends on every scalar and on some memory."""
        parts = [*self.scalars, *(self.place() for _ in range(2 if self.arrays else 0))]
        return " + ".join(f"(u){part} * {2 * n + 1}" for n, part in enumerate(parts))

    def statements(self, count: int) -> None:
        while count > 0:
            roll = self.random.random()
            inner = self.random.randint(1, min(count, 4))
            if roll < 0.4 and self.depth < 5:
                (self.loop if roll < 0.22 else self.branch if roll < 0.36 else self.switch)(inner)
                count -= inner
            else:
                self.simple()
                count -= 1

    def simple(self) -> None:
        if self.extras and self.chance(0.35):
            self.random.choice(self.extras)(self)
            return
        assign = self.pick("=", "=", "+=", "+=", "^=", "-=")
        match self.random.randrange(14):
            case 0 | 1 if self.callees and len(self.counters) < 2:
                self.call(self.pick(*self.callees))
            case 2 if self.pointers:
                other = f"{self.condition()} ? {self.pointer()} : " if self.chance(0.6) else ""
                self.emit(f"{self.pick(*self.pointers)} = {other}{self.pointer()};")
            case 3 if self.may_escape:
                self.escape()
            case 4 if self.pointers:
                self.copy()
            case 5 if self.records:
                self.emit(f"{self.pick(*self.records)} = {self.pick(*self.records)};")
            case roll if roll < 10 and self.arrays:
                self.emit(f"{self.place()} {assign} {self.value()};")
            case _:
                self.emit(f"{self.scalar()} {assign} {self.value(self.random.randint(1, 2))};")

    def call(self, callee: str) -> None:
        last = self.constant() if self.chance(0.3) else self.value(0)
        self.emit(f"{self.scalar()} += {callee}({self.pointer()}, {self.pointer()}, {last});")

    def escape(self) -> None:
        match self.random.randrange(5):
            case 0 | 1:
                self.emit(f"kept = {self.pointer()};")
            case 2 if self.pointers:
                self.emit(f"{self.pick(*self.pointers)} = kept;")
            case 3:
                self.emit(f"kept[{self.index(ROOM)}] += {self.value(0)};")
            case _:
                self.emit(f"{self.scalar()} ^= poke({self.value(0)});")

    def copy(self) -> None:
        size = self.pick("4", "8", "12", "16", "32", "7", f"({self.scalar()} & 7) * 4")
        match self.random.randrange(4):
            case 0:
                self.emit(f"__builtin_memset({self.pointer()}, {self.pick('0', '0', '1', '255')}, {size});")
            case 1:
                with self.block(""):
                    self.emit(f"u copy[{ROOM}];")
                    self.emit(f"__builtin_memcpy(copy, {self.pointer()}, {self.pick(size, 'sizeof copy')});")
                    if "&" not in size and self.chance(0.6):
                        self.emit(f"{self.place()} = {self.value(0)};")
                    self.emit(f"__builtin_memcpy({self.pointer()}, copy, {size});")
            case _:
                self.emit(f"__builtin_memmove({self.pointer()}, {self.pointer()}, {size});")

    def branch(self, count: int) -> None:
        with self.block(f"if {self.condition()}"):
            self.statements((count + 1) // 2)
            if self.counters and self.chance(0.25):
                self.emit(self.pick("break;", "continue;"))
        if count > 1:
            with self.block("else"):
                self.statements(count // 2)

    @contextmanager
    def counted(self) -> Iterator[str]:
        """Opens a counted loop, and gives its counter."""
        counter, bound = self.fresh("i"), self.random.choice((2, 3, 4, 4, 6, 8))
        kind = self.pick("int", "int", "u", "long", "unsigned long", "unsigned char", "short")
        limit = self.pick(str(bound), f"opaque({bound})", f"{self.scalar()} % {bound + 1}", *self.triangles(bound))
        start = f"for ({kind} {counter}"
        match self.random.randrange(6):
            case 0:
                head, tail = f"{start} = {limit}; {counter}-- > 0;)", "}"
            case 1:
                head, tail = f"{start} = 0, end = {limit}; {counter} != end; {counter}++)", "}"
            case 2:
                step = self.pick("1", "2", "3")
                head, tail = f"{start} = 1, end = {limit}; {counter} < end; {counter} += {step})", "}"
            case 3:
                head, tail = f"{{ {kind} {counter} = 0, end = {limit}; do", f"}} while (++{counter} < end); }}"
            case _:
                head, tail = f"{start} = 0, end = {limit}; {counter} < end; {counter}++)", "}"
        with self.block(head, tail):
            self.counters[counter] = bound
            yield counter
            del self.counters[counter]

    def triangles(self, bound: int) -> list[str]:
        """Limits of at most `bound` that depend on an outer counter."""
        return [f"{counter} + 1" for counter, outer in self.counters.items() if outer <= bound]

    def loop(self, count: int) -> None:
        if not self.pointers or self.chance(0.8):
            with self.counted():
                self.statements(count)
            return
        cursor, step = self.fresh("w"), self.random.randint(1, 2)
        end = f"{cursor} + {step} * ({self.scalar()} & 3)"
        with self.block(f"for (u *{cursor} = {self.pointer()}, *end = {end}; {cursor} != end; {cursor} += {step})"):
            self.arrays[cursor] = ROOM - 2 * step
            self.emit(f"{cursor}[{self.pick('0', '1')}] += {self.value()};")
            self.statements(count - 1)
            del self.arrays[cursor]

    def switch(self, count: int) -> None:
        """Cases that share a target, or only break, make twin edges into the phis of that target."""
        result, labels = self.scalar(), self.random.sample(range(12), 12)
        self.emit(f"{result} = {self.constant()} - {self.value(0)};")
        with self.block(f"switch ({self.value(0)} {self.pick('& 7', '% 12', '& 15')})"):
            for arm in range(min(count, 3) + 1):
                cases = " ".join(f"case {labels.pop()}:" for _ in range(self.random.randint(1, 3)))
                with self.block("default:" if arm == 1 and self.chance(0.5) else cases):
                    if self.chance(0.4):
                        self.emit(f"{result} = {self.constant()};")
                    elif self.chance(0.6):
                        self.simple()
                    if self.chance(0.8):
                        self.emit("break;")
        if self.chance(0.4):
            self.emit(f"{result} = {self.pick('0u -', '~', '5u +')} {result};")
