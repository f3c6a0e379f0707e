"""The kinds of loops, and the statements in them."""
from collections.abc import Callable

from .kernel import FLOATS, INTEGERS, Index, Kernel, bits, indent

Statement = Callable[[Kernel], list[str]]


def number_type(k: Kernel) -> str:
    type = k.pick(*k.arrays).type
    return k.pick(*INTEGERS, *FLOATS) if type == "ptr" or k.chance(0.2) else type


def store(k: Kernel) -> list[str]:
    array = k.pick(*k.arrays[:2])
    return [f"SET({k.element(array)}, {k.value(array.type, k.pick(0, 1, 1, 1, 2))});"]


def branch(k: Kernel) -> list[str]:
    lines = [f"if ({k.condition()}) {{", *indent(k.pick(store, store, store, store, fold, branch)(k))]
    if k.chance(0.4):
        lines += ["} else {", *indent(k.pick(store, store, fold)(k))]
    return [*lines, "}"]


def switch(k: Kernel) -> list[str]:
    lines = [f"switch ({k.load('u8')} & {k.pick(3, 7)}) {{"]
    for label in k.random.sample(["case 0", "case 1: case 5", "case 2", "case 3", "default"], k.pick(2, 3)):
        lines += [f"{label}:", *indent([*k.pick(store, store, fold)(k), k.pick("break;", "break;", "")])]
    return [*lines, "}"]


def fold(k: Kernel) -> list[str]:
    type = number_type(k)
    total = k.variable(type)
    operators = "+++-*" if type in FLOATS else "+++-*&|^"
    operator = k.pick(*operators)
    lines = []
    for _ in range(k.pick(1, 1, 1, 2)):
        guard = f"if ({k.condition()}) " if k.chance(0.2) else ""
        operands = [total, k.value(type, k.pick(0, 1))]
        if k.chance(0.15):
            operands.reverse()
        lines.append(f"{guard}{total} = {k.operate(type, operands[0], operator, operands[1])};")
        if k.chance(0.2):
            operator = k.pick(*operators)
    if k.chance(0.07):
        lines.append(f"SET({k.element(k.arrays[0])}, {k.convert(total, type, k.arrays[0].type)});")
    return lines


def count(k: Kernel) -> list[str]:
    return [f"{k.variable(k.pick('u8', 'u16', 'i32', 'i64', 'u64'), '0')} {k.pick('+=', '+=', '-=')} {k.condition()};"]


def extreme(k: Kernel) -> list[str]:
    type = number_type(k)
    best, t = k.variable(type, is_result=k.chance(0.9)), k.temporary()
    test = f"{k.pick('', '', '', '!')}({t} {k.pick('<', '<=', '>', '>=')} {best})"
    update = f"{best} = {t}"
    for _ in range(k.pick(0, 1, 1, 2)):
        update += f", {k.variable(k.pick('i32', 'i64', 'u8'), '-1')} = {k.pick('i', 'i', k.load('i32'))}"
    if k.chance(0.15):
        test += f" && {k.condition()}"
    return [f"{type} {t} = {k.value(type, k.pick(0, 0, 1))};", f"if ({test}) {update};"]


def find_last(k: Kernel) -> list[str]:
    type = k.pick(*k.arrays).type
    value = k.pick(k.invariant(type), k.convert("i", "", type), k.load(type))
    return [f"if ({k.condition()}) {k.variable(type)} = {value};"]


def recurrence(k: Kernel) -> list[str]:
    type, array = number_type(k), k.arrays[0]
    chain = [k.variable(type, is_result=k.chance(0.5)) for _ in range(k.pick(1, 1, 2, 3))]
    t = k.temporary()
    value = k.convert(k.operate(type, chain[0], k.pick(*"+-*"), k.pick(t, k.load(type))), type, array.type)
    lines = [f"{type} {t} = {k.value(type, k.pick(0, 1))};", f"SET({k.element(array)}, {value});"]
    return lines + [f"{older} = {newer};" for older, newer in zip(chain, [*chain[1:], t])]


def induction(k: Kernel) -> list[str]:
    type, array = k.pick(*INTEGERS, "f32"), k.arrays[0]
    counter = k.variable(type, is_result=k.chance(0.5))
    lines = [
        f"SET({k.element(array)}, {k.convert(counter, type, array.type)});",
        f"{counter} = {k.operate(type, counter, k.pick(*'+-'), k.invariant(type))};",
    ]
    k.random.shuffle(lines)
    return lines


def last_value(k: Kernel) -> list[str]:
    type = k.pick(*k.arrays).type
    return [f"{k.variable(type)} = {k.value(type)};"]


def copy(k: Kernel) -> list[str]:
    to, source = k.arrays[0], k.arrays[-1]
    if to.type != source.type or k.storage not in ("restrict", "global"):
        return store(k)
    return [f"COPY({k.element(to)}, {k.element(source)});"]


def leave(k: Kernel) -> list[str]:
    array = k.pick(*k.arrays)
    search = f"GET({k.element(array)}) == {k.invariant(array.type)}"
    test = k.pick("(u64)i >= (u64)m", "i + 1 == m", search, search, k.condition())
    return [f"if ({test}) {{ {k.variable('i64', '-1')} = i; break; }}"]


REDUCTIONS: list[Statement] = [fold, fold, fold, count, extreme, extreme, find_last]
STATEMENTS: list[Statement] = [*REDUCTIONS, *[store] * 6, branch, branch, switch, recurrence, induction, last_value, copy]


def pragmas(k: Kernel) -> list[str]:
    form = k.random.random()
    if form < 0.55:
        width = k.pick(2, 2, 4, 4, 4, 8, 8, 16)
        copies = k.pick(1, 1, 2, 3) if width <= 4 else 1
        return [f"#pragma clang loop vectorize_width({width}) interleave_count({copies}){' unroll(disable)' * k.chance(0.8)}"]
    if form < 0.65:
        return [f"#pragma clang loop {k.pick('vectorize(enable)', 'distribute(enable)', 'unroll_count(2)', 'unroll_count(3)')}"]
    return []


def header(k: Kernel) -> str:
    """Chooses the count and the counter, which stays within 0 and `k.most`."""
    n = k.pick("n", "n", "(i32)n")
    if k.chance(0.2):
        k.most = max(0, k.pick(4, 8, 16, 32) * k.random.randint(0, 9) + k.pick(-1, 0, 0, 1))
        n = str(k.most)
    k.counter = Index("i", max(k.most - 1, 0))
    type = k.pick("i32", "i32", "i64", "i64", "u32", "u64", "u16", "i16")
    form = k.random.random()
    if form < 0.6:
        return f"for ({type} i = 0; i {k.pick('<', '<', '!=')} {n}; i++) {{"
    if form < 0.7:
        return f"for ({type} i = {k.pick('1', '3', 'm')}; i < {n}; i += {k.pick(1, 1, 2, 3)}) {{"
    if form < 0.85:
        return k.pick(f"for ({type} i = {n}; i-- > 0;) {{", f"for (i64 i = {n} - 1; i >= 0; i--) {{")
    if form < 0.93:
        k.counter = Index("i", k.most)
        return f"for ({type} i = 0; i <= {n}; i++) {{"
    k.counter = Index("i", 255)
    return f"for (u8 i = {k.pick('m', '250', '0')}; i != (u8){n}; i{k.pick('++', '++', '--')}) {{"


def any_index(k: Kernel) -> Index:
    top, stride = k.counter.greatest, k.pick(2, 2, 3, 4, 5, 8)
    form = k.pick("same", "same", "near", "reversed", "strided", "back", "symbolic", "invariant", "indirect", "wrapping")
    match form:
        case "near":
            return k.counter.plus(k.pick(1, 2, 3, 4, 8))
        case "reversed":
            return Index(f"{top} - i", top)
        case "strided":
            return Index(f"{stride} * i", stride * top).plus(k.random.randrange(stride))
        case "back":
            return Index(f"{stride} * ({top} - i)", stride * top).plus(k.random.randrange(stride))
        case "symbolic":
            return Index(f"(i64)i * k + {top}", 4 * top)
        case "invariant":
            return k.pick(Index("0", 0), Index("5", 5), Index("m", k.most))
        case "indirect":
            array = k.arrays[-1]
            return Index(f"{k.convert(f'GET({k.element(array, k.counter)})', array.type, 'u8')} & 31", 31)
        case "wrapping":
            return k.pick(Index("(u8)(i + x)", 255), Index("(u32)(i + (u32)m)", top + k.most), Index("i & 15", 15))
    return k.counter


def loop(k: Kernel, head: str, statements: list[Statement]) -> list[str]:
    return [*pragmas(k), head, *indent([line for statement in statements for line in statement(k)]), "}"]


def some(k: Kernel, statements: list[Statement]) -> list[Statement]:
    return k.random.choices(statements, k=k.pick(1, 1, 1, 2, 2, 3))


def plain(k: Kernel) -> list[str]:
    return loop(k, header(k), some(k, STATEMENTS))


def reductions(k: Kernel) -> list[str]:
    return loop(k, header(k), some(k, REDUCTIONS))


def addresses(k: Kernel) -> list[str]:
    k.index = lambda: any_index(k)
    return loop(k, header(k), some(k, STATEMENTS)[:2])


def dependences(k: Kernel) -> list[str]:
    del k.arrays[k.pick(1, 2, 3) :]
    k.index = lambda: k.counter.plus(k.pick(0, 0, 0, 1, 1, 2, 3, 4, 7, 8, 16, 17))
    return loop(k, header(k), [store, *some(k, [store, store, store, branch, fold, recurrence])[:2]])


def exits(k: Kernel) -> list[str]:
    if k.chance(0.7):
        k.storage, k.is_loose = k.pick("global", "sized"), False
    if k.chance(0.3):
        k.index = lambda: any_index(k)
    statements = [leave, *k.random.choices([leave, *STATEMENTS], k=k.pick(0, 1, 1, 2))]
    k.random.shuffle(statements)
    return loop(k, header(k), statements)


def fields(k: Kernel, stride: int, first: Index) -> list[str]:
    """One statement for each field of a record, mostly alike, with the fields that it reads permuted."""
    order = list(range(stride))
    if k.chance(0.4):
        k.random.shuffle(order)
    array, type = k.arrays[0], number_type(k)
    total = k.variable(type) if k.chance(0.25) else None
    shape, depth, shift = k.random.getrandbits(32), k.pick(0, 1, 1), k.pick(0, 0, 0, 1, stride)
    lines = []
    for field in range(stride):
        k.random.seed(shape + field)
        if k.chance(0.07):
            continue
        if k.chance(0.9):
            k.random.seed(shape)
        k.index = lambda: first.plus(k.pick(field, order[field], order[field], 0) + k.pick(0, shift))
        if total:
            lines.append(f"{total} = {k.operate(type, total, '+', k.value(type, depth))};")
        else:
            lines.append(f"SET({k.element(array, first.plus(field))}, {k.value(array.type, depth)});")
    return lines


def records(k: Kernel) -> list[str]:
    head, stride = header(k), k.pick(2, 2, 2, 3, 3, 4, 4, 5, 8)
    top = k.counter.greatest
    first = Index(k.pick(f"{stride} * i", f"{stride} * i", f"{stride} * ({top} - i)"), stride * top)
    return [*pragmas(k), head, *indent(fields(k, stride, first)), "}"]


def straight(k: Kernel) -> list[str]:
    stride = k.pick(2, 4, 4, 6, 8, 16 if bits(k.type) <= 16 else 4)
    k.most, k.counter = 20, Index("i", 20)
    head = k.pick("for (i64 i = 0; i < n; i++) {", "for (i64 i = m; i == m; i++) {")
    body = fields(k, stride, Index(f"{stride} * i", stride * k.most))
    return ["#pragma clang loop vectorize(disable) unroll(disable)", head, *indent(body), "}"]


def nest(k: Kernel) -> list[str]:
    if k.chance(0.85):
        k.storage, k.is_loose = k.pick("global", "restrict"), False
    k.most, k.counter = 36, Index("i", 36)
    # A dependence is ruled out only where the count is known to stay within a row.
    outer, inner = k.pick("n", "(n & 31)", "(n & 31)", "33", "36"), k.pick("m", "m", "m", "n", "(m & 31)", "35")
    # Rows of 16 run into each other.
    row = k.pick(*["40"] * 6, "16", outer, outer, inner) if outer != "n" else k.pick("n", "n", "n", "40", inner)

    def cell(major: str, minor: str) -> Index:
        down, right = k.pick((1, 1), (1, 1), (1, 1), (k.pick(0, 1, 2), k.pick(0, 1, 2)))
        return Index(f"({major} + {down}) * {row} + {minor} + {right}", 39 * 40)

    def head(name: str, end: str) -> str:
        type = k.pick("i32", "i64")
        if k.chance(0.15):
            return f"for ({type} {name} = {end} - 1; {name} >= 0; {name}--) {{"
        return f"for ({type} {name} = {k.pick(0, 0, 0, 1)}; {name} < {end}; {name}++) {{"

    def outside() -> list[str]:
        k.index = lambda: k.pick(k.counter, k.counter, k.counter.plus(1), cell("0", "i"))
        return [f"SET({k.element(k.arrays[-1])}, {k.value(k.arrays[-1].type)});"] if k.chance(0.2) else []

    before, after = outside(), outside()
    k.index = lambda: k.pick(*[cell("j", "i")] * 7, cell("i", "j"), Index("j", k.most), k.counter)
    if k.chance(0.4):
        array = k.arrays[0]
        body = [f"SET({k.element(array, cell('j', 'i'))}, {k.value(array.type)});"]
    elif k.chance(0.6) and k.arrays[0].type != "ptr":
        array, t = k.arrays[0], k.temporary()
        type, place = array.type, k.element(array, k.counter)
        before.append(f"{type} {t} = {k.pick(f'GET({place})', k.invariant(type))};")
        after.insert(0, f"SET({place}, {t});")
        arrays = k.arrays
        k.arrays = arrays[k.pick(0, 1, 1, 1) :]
        body = [f"{t} = {k.operate(type, t, '+', k.operate(type, k.load(type), '*', k.load(type)))};"]
        k.arrays = arrays
    else:
        body = [line for statement in some(k, [*[store] * 8, branch, fold])[:2] for line in statement(k)]
    hint = ["#pragma clang loop distribute(enable)"] if k.chance(0.2) else []
    middle = [*(pragmas(k) if k.chance(0.2) else []), head("j", "i" if k.chance(0.05) else inner), *indent(body), "}"]
    return [*hint, head("i", outer), *indent([*before, *middle, *after]), "}"]


THEMES = [plain, plain, plain, reductions, reductions, addresses, addresses, dependences, exits, records, straight, nest, nest]


def theme_of(seed: int) -> str:
    return THEMES[seed % len(THEMES)].__name__


def module(seeds: range) -> str:
    """The C source of these seeds' kernels, and of their table."""
    definitions, entries = [], []
    for seed in seeds:
        kernel = Kernel(seed)
        definition, entry = kernel.source(theme_of(seed), THEMES[seed % len(THEMES)](kernel))
        definitions.append(definition)
        entries.append(entry)
    return "\n".join(['#include "kernel.h"\n', *definitions, "const struct kernel kernels[] = {", *indent(entries), "    {0},\n};\n"])
