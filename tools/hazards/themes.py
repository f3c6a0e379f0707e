"""What each program is about. A theme adds functions to a program, with ordinary statements around its own."""
from collections.abc import Callable

from .body import ARRAY, ROOM, Body
from .cells import retyping
from .program import ALWAYS_INLINE, NOINLINE, PLAIN, Form, Program


def ordinary(program: Program) -> None:
    for size in (3, 9):
        body = program.body()
        body.statements(size)
        program.add(body)


def scopes(program: Program) -> None:
    """A function with `restrict` parameters, called in a loop on slices that change from round to round."""
    random = program.random
    width = random.choice((1, 1, 2))
    callee = Body(random, scalars=["x"], arrays={"p": width, "q": width})
    callee.emit(f"x += q[{callee.index(width)}];")
    # The slices may be the same as long as nothing is written.
    with callee.block("if (apart)"):
        callee.emit(f"p[{callee.index(width)}] = {callee.pick('x', 'x - 10', callee.value())};")
        callee.statements(random.choice((0, 0, 1, 2)))
    callee.emit("return x;")
    parameters = "u *__restrict p, u *__restrict q, u x, int apart"
    inlining = ALWAYS_INLINE if program.form is Form.INLINED else random.choice(("inline", ALWAYS_INLINE))
    name = program.function("u", parameters, callee, inlining)

    body = program.body()
    body.emit(f"u slices[{4 * width}] = {{10, x, 30}};")
    base = body.pick("slices", "slices", "p")
    if body.chance(0.3):
        body.arrays["slices"] = 4 * width
    with body.counted() as i:
        for _ in range(random.choice((1, 1, 2))):
            moving = (f"{i} & 1", f"~{i} & 1", f"opaque({i} + 1) & 1", f"q[{i}] & 1", f"{i} & 3")
            with body.block(""):
                body.emit(f"long to = {body.pick('0', '0', '1', body.pick(*moving))}, from = {body.pick(*moving)};")
                body.emit(f"x += {name}({base} + to * {width}, {base} + from * {width}, x, to != from);")
        body.statements(random.randint(0, 2))
    body.statements(2)
    program.add(body)


def second_returns(program: Program) -> None:
    """A local that changes before the jump is indeterminate after it, so each arm has its own, or writes first."""
    random = program.random
    save, jump = random.choice((
        ("_setjmp(place)", "_longjmp(place, 1)"),
        ("__sigsetjmp(place, 0)", "siglongjmp(place, 1)"),
        ("__builtin_setjmp(place)", "builtin_jump(place)"),
    ))  # fmt: skip
    place = program.prefix + "place"
    program.header.append(f"static void *{place}[64];")
    save, jump = save.replace("place", place), jump.replace("place", place)
    leave = Body(random)
    leave.emit(f"if (x) {jump};")
    leaver = program.function("void", "u x", leave)

    def arm() -> Body:
        arrays = {"heap": ROOM, "p": ROOM} | ({program.array: ARRAY} if body.chance(0.3) else {})
        inner = Body(random, scalars=["y"], arrays=arrays, lines=body.lines, depth=body.depth)
        inner.emit("u y = x + steady;")
        return inner

    body = Body(random)
    body.emit(f"u *const heap = (u *)__builtin_calloc({ROOM}, 4), late[{ROOM}];")
    body.emit("volatile u steady = 1;")
    body.emit("heap[0] = x;")
    escapes = body.pick("late", "late", "heap", "")
    with body.block(f"if ({save} == 0)"):
        first = arm()
        first.statements(random.randint(0, 3))
        if escapes:
            first.emit(f"kept = {escapes};")
        overwritten = [first.place() for _ in range(2)]
        for lvalue in overwritten:
            first.emit(f"{lvalue} = {first.value()};")
        first.emit("steady += y;")
        first.emit(body.pick(f"{jump};", f"{leaver}(opaque(1));", f"{leaver}(opaque(1));", f"{leaver}(y & 3);"))
        for lvalue in overwritten:
            first.emit(f"{lvalue} = {first.constant()};")
    with body.block("else"):
        second = arm()
        if escapes == "late":
            second.emit("late[0] = y + 4711; late[1] = x;")
            second.arrays["late"] = 2
        if escapes:
            second.arrays["kept"] = 2
            second.emit("y += kept[0];")
        second.statements(random.randint(1, 3))
        second.emit(f"steady = {second.digest()};")
    body.emit("kept = shared;")
    body.emit("u result = steady + heap[0] + heap[1] * 3 + heap[2] * 5;")
    body.emit("__builtin_free(heap);")
    body.emit("return result;")
    program.callees.append(program.function("u", PLAIN, body, ""))


def endless(program: Program) -> None:
    """An even number never becomes odd, so the outer loop never ends. C allows that, but not of the inner loop."""
    spin = Body(program.random)
    step, odd = spin.pick("2", "4", "6"), spin.pick("7", "1", "101")
    inner = spin.pick(
        f"while ((i += {step}) < limit) {{}}",
        f"while ((i += {step}) < limit) continue;",
        f"do i += {step}; while (i < limit);",
        f"for (i += {step}; i < limit; i += 2) {{}}",
        f"for (u k = 0; k < limit; k++) i += {step};",
    )
    if spin.chance(0.3):
        helper = Body(program.random, lines=[f"  {inner}", "  return i;"])
        inner = f"i = {program.function('u', 'u i, u limit', helper)}(i, limit);"
    parts = [f"if (i == {odd}) {spin.pick('goto done', 'return 0')};", inner]
    if spin.chance(0.3):
        parts.reverse()
    spin.emit(spin.pick("for (;;) { @ }", "while (1) { @ }", "again: @ goto again;").replace("@", " ".join(parts)))
    spin.emit(f"done: return {spin.pick('0', '0', 'i')};")
    name = program.function("u", "u i, u limit", spin)
    if spin.chance(0.5):
        caller = Body(program.random, lines=[f"  {name}(i, limit);", "  return 1;"])
        name = program.function("u", "u i, u limit", caller)

    body = program.body()
    body.statements(5)
    body.emit(f"x += is_endless({name}, x * 2, {body.pick('0', '5', '40')});")
    program.add(body)


def calls(program: Program) -> None:
    """Mutual recursion, and function pointers that become constant."""
    random = program.random
    body = program.leaf()
    body.statements(2)
    program.add(body)
    cycle = [program.declare("u", f"{PLAIN}, u fuel", inlining) for inlining in (random.choice(("", NOINLINE)), None)]
    for (_, head), (other, _) in zip(cycle, reversed(cycle)):
        body = program.body() if body.chance(0.4) else program.leaf()
        body.statements(1)
        body.emit(f"if (fuel) x += {other}({body.pointer()}, {body.pointer()}, {body.value(0)}, fuel - 1);")
        body.statements(random.randint(0, 1))
        program.finish(body)
        program.define(head, body)
    body = program.leaf()
    body.emit(f"x += {cycle[0][0]}(p, q, x, {body.pick('1', '3', 'x & 3')});")
    targets = [program.callees[0], program.add(body)]

    body = program.leaf()
    body.call("callback")
    program.finish(body)
    apply = program.function("u", f"u (*callback)({PLAIN}), {PLAIN}", body)
    body = program.body()
    body.emit(f"u (*table[2])({PLAIN}) = {{{', '.join(targets)}}};")
    body.callees += ["table[0]", "table[x & 1]"]
    body.statements(2)
    body.emit(f"x += {apply}({body.pick(*targets, 'table[1]')}, {body.pointer()}, {body.pointer()}, x);")
    program.add(body)


def records(program: Program) -> None:
    """Struct copies, `byval` and `sret`, where the result may go to something that the callee reads."""
    random = program.random
    whole = program.variable("struct S", "record", "", "{1, 2, 3, 4, {5, 6, 7, 8}, 9}")
    maker = Body(random, scalars=["x"], arrays={"made.v": 4, "from->v": 4}, records=["made", "(*from)", "by", whole])
    maker.emit(f"struct S made = {maker.pick('*from', 'by', '{x}', '{0}')};")
    maker.statements(3)
    maker.emit(f"return {maker.pick('made', 'made', 'made', 'by', '*from')};")
    name = program.function("struct S", "struct S *from, struct S by, u x", maker)

    def make(body: Body) -> None:
        target, source, copied = (body.pick(*body.records) for _ in range(3))
        body.emit(f"{target} = {name}(&{source}, {copied}, {body.value(0)});")

    body = program.body()
    body.emit(f"struct S s = {{x, 1}}, t = {whole}, *r = {body.condition()} ? &s : &{body.pick('t', whole)};")
    body.records = ["s", "t", body.pick("(*r)", whole)]
    body.extras = [make]
    with body.counted():
        make(body)
        body.statements(2)
    body.statements(4)
    body.emit(f"x += s.a + s.h + s.v[1] + s.w + t.c + t.v[0] + t.v[3] + {whole}.a + {whole}.v[1];")
    program.add(body)


def exceptions(program: Program) -> None:
    """Throws through destructors and `new` expressions. Only the balance of `new` and `delete` is observable."""
    random = program.random
    guard = program.prefix + "Guard"
    program.header.append(
        f"struct {guard} {{ u *at, by; ~{guard}() {{ *at = *at * 3 + by; }} }};\n"
        f"struct {guard}Node {{ u value; {guard}Node(u x) : value(x) {{ if (x % 5 == 0) throw x; }} }};"
    )

    def throw(body: Body) -> None:
        body.emit(f"if {body.condition()} throw {body.pick('', '', '(long)')}{body.value(0)};")

    def guarded(body: Body) -> None:
        with body.block(""):
            body.emit(f"{guard} {body.fresh('guard')}{{{body.pointer()}, {body.value(0)}}};")
            body.simple()
            throw(body)

    def allocate(body: Body) -> None:
        body.emit(body.pick(
            f"{{ auto *node = new {guard}Node(x); x += node->value; delete node; }}",
            f"{{ u *cell = new u({body.value(0)}); x ^= *cell; delete cell; }}",
            "{ u *row = new u[4](); row[x & 3] = x; x += row[1]; delete[] row; }",
        ))  # fmt: skip

    thrower = program.leaf()
    thrower.extras = [throw, guarded, allocate]
    thrower.statements(3)
    guarded(thrower)
    program.finish(thrower)
    name = program.function("u", PLAIN, thrower)

    body = program.body()
    with body.counted() if body.chance(0.5) else body.block(""):
        with body.block("try"):
            body.extras = [throw, guarded, allocate, lambda body: body.call(name)]
            body.statements(random.randint(1, 3))
            body.call(name)
            body.statements(1)
            body.extras = []
        with body.block("catch (u thrown)"):
            body.emit("x += thrown;")
            body.simple()
        with body.block("catch (...)"):
            body.simple()
    body.emit("x += live;")
    program.add(body)


def relinked(program: Program) -> None:
    """The first round gives a leaf `memory(argmem: ...)`. The second finds that all its calls pass one global."""
    leaf = program.leaf()
    leaf.statements(3)
    program.finish(leaf)
    name = program.function("u", PLAIN, leaf, program.random.choice((NOINLINE, NOINLINE, "")))
    first = leaf.pick(program.array, f"{program.array} + 1")

    def call(body: Body) -> None:
        body.emit(f"{body.pick('', 'x += ')}{name}({first}, {body.pick(program.array, 'q')}, {body.value(0)});")

    body = program.body()
    body.arrays[program.array] = ARRAY
    body.extras = [call]
    body.statements(3)
    call(body)
    body.statements(3)
    program.add(body)


# A seed's remainder picks its row.
SCHEDULE: tuple[tuple[Callable[[Program], None], Form], ...] = (
    (ordinary, Form.C),
    (retyping, Form.C),
    (scopes, Form.C),
    (second_returns, Form.C),
    (endless, Form.ENDLESS),
    (calls, Form.C),
    (records, Form.C),
    (exceptions, Form.CXX),
    (relinked, Form.LINKED),
    (ordinary, Form.C),
    (retyping, Form.C),
    (ordinary, Form.C),
    (scopes, Form.INLINED),
    (records, Form.CXX),
    (calls, Form.LINKED),
    (ordinary, Form.LINKED),
)


def theme_of(seed: int) -> str:
    return SCHEDULE[seed % len(SCHEDULE)][0].__name__


def form_of(seed: int) -> Form:
    return SCHEDULE[seed % len(SCHEDULE)][1]


def generate(seed: int) -> Program:
    theme, form = SCHEDULE[seed % len(SCHEDULE)]
    program = Program(seed, form)
    theme(program)
    program.add_entry()
    return program
