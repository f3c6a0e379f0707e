#!/usr/bin/env python3
"""Show how time and memory grow when one dimension of the input grows tenfold.

Needs a release build. With --module, also links ten copies of a real module, which needs Debian's llvm-22.
"""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import RELEASE_BUILD, median_in_turn

Lines = Iterator[str]
JOBS = {
    "print": ["opt", "-S"],
    "instcombine": ["opt", "-S", "-passes=mem2reg,instcombine"],
    "O2": ["opt", "-O2"],
    "llc": ["llc", "-filetype=obj", "-relocation-model=pic"],
    "link": ["link"],
    "run": ["run"],
}


def instructions(count: int) -> Lines:
    yield "define i32 @f(i32 %v0, i32 %v1, ptr %p) {"
    for n in range(2, count):
        if n % 16 == 0:
            yield f"  store i32 %v{n - 1}, ptr %p\n  %v{n} = call i32 @g(ptr %p)"
        else:
            yield f"  %v{n} = {('add', 'mul', 'xor', 'sub')[n % 4]} i32 %v{n - 1}, %v{n - 2}"
    yield f"  ret i32 %v{count - 1}\n}}\ndeclare extern_weak i32 @g(ptr)"


def blocks(count: int) -> Lines:
    yield "define i32 @f() {\n  %slot = alloca i32\n  store i32 0, ptr %slot\n  br label %b0"
    for n in range(count // 2):
        yield f"b{n}:\n  %old{n} = load i32, ptr %slot\n  %new{n} = call i32 @g(i32 %old{n})"
        yield f"  %test{n} = icmp sgt i32 %new{n}, {n}\n  br i1 %test{n}, label %then{n}, label %b{n + 1}"
        yield f"then{n}:\n  %other{n} = call i32 @g(i32 {n})\n  store i32 %other{n}, ptr %slot\n  br label %b{n + 1}"
    yield f"b{count // 2}:\n  %last = load i32, ptr %slot\n  ret i32 %last\n}}\ndeclare extern_weak i32 @g(i32)"


def phi_operands(count: int) -> Lines:
    yield "define i32 @f() {"
    for n in range(count):
        yield f"b{n}:\n  %v{n} = call i32 @g(i32 {n})\n  %test{n} = icmp sgt i32 %v{n}, {n}"
        yield f"  br i1 %test{n}, label %end, label %b{n + 1}"
    incoming = "".join(f"[ %v{n}, %b{n} ], " for n in range(count))
    yield f"b{count}:\n  br label %end\nend:\n  %phi = phi i32 {incoming}[ 0, %b{count} ]\n  ret i32 %phi\n}}"
    yield "declare extern_weak i32 @g(i32)"


def switch_cases(count: int) -> Lines:
    yield "define void @f(i32 %x) {\n  switch i32 %x, label %end ["
    yield from (f"    i32 {3 * n}, label %b{n}" for n in range(count))
    yield "  ]"
    yield from (f"b{n}:\n  call void @g(i32 {n}, i32 %x)\n  br label %end" for n in range(count))
    yield "end:\n  ret void\n}\ndeclare extern_weak void @g(i32, i32)"


def uses(count: int) -> Lines:
    yield "define void @f(i32 %x, ptr %p) {\n  %y = mul i32 %x, %x"
    for n in range(count):
        yield f"  %v{n} = add i32 %y, {n}\n  %p{n} = getelementptr i32, ptr %p, i64 {n}\n  store i32 %v{n}, ptr %p{n}"
    yield "  ret void\n}"


def functions(count: int) -> Lines:
    yield "define i32 @f0(i32 %x) {\n  ret i32 %x\n}"
    for n in range(1, count):
        yield f"@v{n} = global i32 {n}\ndefine i32 @f{n}(i32 %x) noinline {{\n  %y = load i32, ptr @v{n}"
        yield f"  %z = call i32 @f{n // 2}(i32 %y)\n  %r = add i32 %x, %z\n  ret i32 %r\n}}"


def array_bytes(count: int) -> Lines:
    yield f'@bytes = constant [{count // 2} x i8] c"{"0123456789" * (count // 20)}"'
    thousand = ", ".join(f"i64 {n * n * n}" for n in range(1000))
    yield f"@words = constant [{count // 16000 * 1000} x i64] [{', '.join([thousand] * (count // 16000))}]"


def metadata_chain(count: int) -> Lines:
    yield "!chain = !{!0}"
    yield from (f"!{n} = !{{!{n + 1}}}" for n in range(count))
    yield f"!{count} = !{{}}"


SHAPES: list[tuple[Callable[[int], Lines], int]] = [
    (instructions, 1_000_000),
    (blocks, 100_000),
    (phi_operands, 100_000),
    (switch_cases, 100_000),
    (uses, 100_000),
    (functions, 100_000),
    (array_bytes, 100_000_000),
    (metadata_chain, 1_000_000),
]


def generate(shape: Callable[[int], Lines], count: int, module: Path) -> None:
    """`main` and the weak declarations let the JIT take it."""
    module.write_text("\n".join(shape(count)) + "\ndefine i32 @main() {\n  ret i32 0\n}\n")


def link_ten(module: Path, linked: Path) -> None:
    """Each copy gets its own names for what the module defines."""
    text = module.read_text("latin-1")
    defined = set(re.findall(r"^define [^@\n]*(@[\w.$]+)|^(@[\w.$]+) = (?!external)", text, re.MULTILINE))
    names = {function or variable for function, variable in defined}
    copies = [linked.with_name(f"copy{n}.ll") for n in range(10)]
    for copy in copies:
        copy.write_text(
            re.sub(r"@[\w.$]+", lambda name: name[0] + f".{copy.stem}" * (name[0] in names), text), "latin-1"
        )
    subprocess.run(["llvm-link-22", "-S", *copies, "-o", linked], check=True)


def compare(sloyd: str, jobs: list[str], repeat: int, name: str, modules: list[Path], output: Path) -> None:
    for job in jobs:
        outputs = [] if job == "run" else ["-o", str(output)]
        small, large = median_in_turn([[sloyd, *JOBS[job], str(module), *outputs] for module in modules], repeat)
        growth = f"{large.seconds / small.seconds:8.1f}x{large.peak_memory / small.peak_memory:8.1f}x"
        print(f"{name:28}{job:13}{large.seconds:7.2f} s{large.peak_memory / 1024:7.0f} MiB{growth}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join(shape.__name__ for shape, _ in SHAPES))
    parser.add_argument("--module", type=Path, help="a real module, as text")
    parser.add_argument("--sloyd", default=str(RELEASE_BUILD))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.shapes) - {shape.__name__ for shape, _ in SHAPES}:
        parser.error(f"no shape is called {min(unknown)}")
    print(f"{'input':28}{'job':13}{'time':>9}{'memory':>11}{'beside a tenth':>18}")
    # A child's peak memory includes its parent's, so the inputs are made in another process.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as maker:
        small, large, output = (Path(scratch) / name for name in ("small.ll", "large.ll", "output"))
        for shape, count in SHAPES:
            if shape.__name__ in args.shapes or not args.shapes:
                for module, size in (small, count // 10), (large, count):
                    maker.submit(generate, shape, size, module).result()
                name = f"{count:,} {shape.__name__.replace('_', ' ')}"
                compare(args.sloyd, args.jobs, args.repeat, name, [small, large], output)
        if args.module:
            maker.submit(link_ten, args.module, large).result()
            # Ten copies of a program have no `main`.
            jobs = [job for job in args.jobs if job != "run"]
            compare(args.sloyd, jobs, args.repeat, f"10 of {args.module.name}", [args.module, large], output)


if __name__ == "__main__":
    main()
