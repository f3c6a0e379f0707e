"""A program: functions and variables under one prefix, and an entry that returns a checksum."""
from enum import Enum
from random import Random

from .body import ARRAY, ROOM, Body

PLAIN = "u *p, u *q, u x"
NOINLINE = "__attribute__((noinline))"
ALWAYS_INLINE = "inline __attribute__((always_inline))"


class Form(Enum):
    C = "C"
    CXX = "C++"
    ENDLESS = "C with calls that never return, which FastISel would drop if they write no memory"
    INLINED = "C in which opt-22 has inlined the always_inline calls, and so declared alias scopes"
    LINKED = "C in two modules, which are optimized, linked, internalized and optimized again"


class Program:
    def __init__(self, seed: int, form: Form) -> None:
        self.random = Random(seed)
        self.prefix = f"s{seed}_"
        self.form = form
        self.header: list[str] = []
        self.modules: tuple[list[str], list[str]] = ([], [])
        self.callees: list[str] = []
        self.array = self.variable("u", "array", f"[{ARRAY}]", "{3, 1, 4, 1, 5}")
        self.total = self.variable("u", "total", "", "2")

    def variable(self, kind: str, stem: str, shape: str, value: str) -> str:
        name = self.prefix + stem
        if self.form is Form.LINKED:
            self.header.append(f"extern {kind} {name}{shape};")
            self.modules[0].append(f"{kind} {name}{shape} = {value};")
        else:
            self.header.append(f"static {kind} {name}{shape} = {value};")
        return name

    def declare(self, result: str, parameters: str, inlining: str | None = None) -> tuple[str, str]:
        """Declares a function, and gives its name and the head of its definition."""
        name = f"{self.prefix}f{len(self.header)}"
        if inlining is None:
            inlining = self.random.choice(("", "", "inline", NOINLINE, NOINLINE, ALWAYS_INLINE))
        is_static = inlining.startswith("inline") or (self.form is not Form.LINKED and self.random.random() < 0.8)
        head = f"{'static ' if is_static else ''}{inlining} {result} {name}({parameters})".lstrip()
        self.header.append(f"{head};")
        return name, head

    def define(self, head: str, body: Body) -> None:
        text = "\n".join([f"{head} {{", *body.lines, "}"])
        if self.form is not Form.LINKED:
            self.modules[0].append(text)
        elif head.startswith("static"):
            for module in self.modules:
                module.append(text)
        else:
            self.random.choice(self.modules).append(text)

    def function(self, result: str, parameters: str, body: Body, inlining: str | None = None) -> str:
        name, head = self.declare(result, parameters, inlining)
        self.define(head, body)
        return name

    def leaf(self) -> Body:
        """Starts a function with the PLAIN parameters that touches only what they point to."""
        return Body(self.random, scalars=["x"], arrays={"p": ROOM, "q": ROOM}, pointers=["p", "q"])

    def body(self) -> Body:
        """Starts a function with the PLAIN parameters that may use all of the program."""
        body = self.leaf()
        body.callees = list(self.callees)
        body.may_escape = body.chance(0.5)
        body.declare_scalars(self.random.randint(1, 2))
        if body.chance(0.5):
            body.arrays[self.array] = ARRAY
        if body.chance(0.3):
            body.arrays[f"(&{self.total})"] = 1
        if body.chance(0.5):
            body.declare_array()
        if body.chance(0.3):
            body.declare_pointer()
        return body

    def finish(self, body: Body) -> None:
        if body.may_escape:
            body.emit("x += poke(x); kept = shared;")
        body.emit(f"return {body.digest()};")

    def add(self, body: Body, inlining: str | None = None) -> str:
        """Ends a function with the PLAIN parameters, and lets later ones call it."""
        self.finish(body)
        self.callees.append(self.function("u", PLAIN, body, inlining))
        return self.callees[-1]

    def add_entry(self) -> None:
        """Calls each function that nothing calls yet, and the last one twice."""
        body = Body(self.random, scalars=["x"], arrays={"shared": ARRAY, self.array: ARRAY, "p": ROOM})
        text = "\n".join(self.modules[0] + self.modules[1])
        for callee in self.callees:
            if text.count(f"{callee}(") == 1 or callee == self.callees[-1]:
                body.call(callee)
        if body.chance(0.5):
            body.call(self.callees[-1])
        whole = f"digest({self.array})" if body.chance(0.7) else f"{self.array}[0] + {self.array}[1] * 3"
        body.emit(f"return x + {self.total} * 7 + {whole};")
        head = f"u {self.prefix}main(u *p, u x)"
        self.header.append(f"{head};")
        self.define(head, body)
