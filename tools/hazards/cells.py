"""Heap cells that are reused under several types.

The generator knows which parameters point to the same cell, and tracks each cell's effective type. The compiler sees
only opaque pointers. A cell is read under the type that it has, or as bytes if that depends on the path.
"""
from .body import Body
from .program import NOINLINE, Program

TYPES = ("short", "int", "long", "long long", "float", "double", "struct Pair")
PARAMETERS = "void *c0, void *c1, void *c2, u x, u once, u many"
Types = list[str | None]


class Cells:
    def __init__(self, program: Program) -> None:
        random = program.random
        self.body = Body(random, scalars=["x"])
        self.cell_of = [0, random.choice((0, 0, 0, 1)), random.choice((0, 0, 0, 1, 2))]
        self.palette = random.sample(TYPES, random.randint(2, 3))
        self.types: Types = [None] * 3
        self.zeros = ["0"]  # Indices that are zero at run time.
        self.stores: list[tuple[int, str, str]] = []

    def lvalue(self, pointer: int, kind: str) -> str:
        return f"(({kind} *)c{pointer})[{self.zeros[-1] if self.body.chance(0.4) else 0}]" + (
            ".first" if kind == "struct Pair" else ""
        )

    def store(self, pointer: int, kind: str, value: str) -> None:
        self.body.emit(f"{self.lvalue(pointer, kind)} = {value};")
        self.types[self.cell_of[pointer]] = kind

    def load(self, pointer: int) -> None:
        kind = self.types[self.cell_of[pointer]]
        seen = f"((unsigned char *)c{pointer})[1]" if kind is None else self.lvalue(pointer, kind)
        self.body.emit(f"x = x * 31 + (u){seen};")

    def step(self) -> None:
        body, random = self.body, self.body.random
        pointer, other, kind = random.randrange(3), random.randrange(3), random.choice(self.palette)
        held = self.types[self.cell_of[other]]
        member = "int" if kind == "struct Pair" else kind
        match random.randrange(17):
            case 0 | 1 | 2:
                self.load(pointer)
            case 3 | 4 if self.stores:
                self.store(*random.choice(self.stores))
            case 5 if held:
                # The variable keeps the two sides of the assignment from overlapping.
                with body.block(""):
                    body.emit(f"{member} moved = {self.lvalue(other, held)};")
                    self.store(other if body.chance(0.6) else pointer, kind, "moved")
            case 6 if held:
                body.emit(f"__builtin_memmove(c{pointer}, c{other}, sizeof({held}));")
                self.types[self.cell_of[pointer]] = held
            case 7:
                body.emit(f"{{ {member} from = x & 1023; __builtin_memcpy(c{pointer}, &from, sizeof from); }}")
                self.types[self.cell_of[pointer]] = member
            case 8 if held:
                self.store(other, held, f"((u){self.lvalue(other, held)} + 1) & 1023")
            case 9 if body.depth < 3:
                self.branch()
            case 10 | 11 if body.depth < 3:
                self.loop()
            case 12 | 13 | 14:
                # Two stores through one pointer, around an access that only its tag tells apart from them.
                value = body.pick("5", "many")
                self.store(pointer, kind, value)
                if body.chance(0.5):
                    self.load(other)
                    self.store(pointer, random.choice(self.palette), "9")
                else:
                    with body.block(body.pick("", "if (once)", "if (once)")):
                        self.store(other, random.choice(self.palette), "77")
                    self.store(pointer, kind, value)
                self.load(random.randrange(3))
            case _:
                self.stores.append((pointer, kind, body.pick("0", "5", "77", "many", "x & 1023")))
                self.store(*self.stores[-1])

    def steps(self, least: int, most: int) -> None:
        for _ in range(self.body.random.randint(least, most)):
            self.step()

    def branch(self) -> None:
        condition, before = self.body.pick("once", "once", "!once", "x & 2"), list(self.types)
        with self.body.block(f"if ({condition})"):
            self.steps(1, 2)
        if condition == "!once":
            self.types = before
        elif condition != "once":
            self.types = [old if old == new else None for old, new in zip(before, self.types)]

    def loop(self) -> None:
        """The body runs at least once, so the types after the loop are those at the end of the body."""
        body = self.body
        counter, limit = body.fresh("i"), body.pick("once", "many")
        head, tail = f"for (long {counter} = 0; {counter} < {limit}; {counter}++)", "}"
        if body.chance(0.5):
            head, tail = f"{{ long {counter} = 0; do", f"}} while (++{counter} < {limit}); }}"
        with body.block(head, tail):
            if limit == "once":
                self.zeros.append(counter)
                self.steps(2, 4)
                self.zeros.pop()
                return
            invariant = [kind if body.chance(0.5) else None for kind in self.types]
            self.types = list(invariant)
            self.steps(2, 4)
            for cell, kind in enumerate(invariant):
                if kind and self.types[cell] != kind:
                    self.store(self.cell_of.index(cell), kind, "9")


def retyping(program: Program) -> None:
    cells = Cells(program)
    for pointer in range(3):
        if cells.types[cells.cell_of[pointer]] is None:
            cells.store(pointer, program.random.choice(cells.palette), "1")
    cells.steps(2, 6)
    cells.load(program.random.randrange(3))
    cells.body.emit("return x;")
    kernel = program.function("u", PARAMETERS, cells.body, program.random.choice((NOINLINE, "")))

    body = program.leaf()
    body.emit("char *heap = (char *)__builtin_calloc(3, 8);")
    offset = body.pick("opaque({})", "opaque({})", "{}")
    pointers = ", ".join(f"heap + {offset.format(8 * cell)}" for cell in cells.cell_of)
    body.emit(f"x = {kernel}({pointers}, x, opaque(1), opaque(3));")
    for cell in sorted(set(cells.cell_of)):
        kind = cells.types[cell]
        if kind:
            lvalue = f"(*({kind} *)(heap + {8 * cell}))" + (".first" if kind == "struct Pair" else "")
            body.emit(f"x = x * 31 + (u){lvalue};")
    body.emit("__builtin_free(heap);")
    program.add(body)
