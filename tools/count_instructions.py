#!/usr/bin/env python3
"""Count the machine instructions of C kernels: as they are, with Sloyd's split of addresses, and with LLVM's.

Needs a release build, and Debian's llvm-22 and clang-22. Fails if Sloyd's best form is worse than LLVM's best.
With --driver, also runs the AArch64 builds under qemu-user (needs libc6-dev-arm64-cross, libgcc-12-dev-arm64-cross
and binutils-aarch64-linux-gnu) and compares what they print.
"""
import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "crates/sloyd/tests/kernels"
AARCH64 = "aarch64-linux-gnu"
TARGETS = {
    AARCH64: [],
    "nvptx64-nvidia-cuda": [],
    "amdgcn-amd-amdhsa": ["-mcpu=gfx90a", "-nogpulib"],
    "riscv64-linux-gnu": [],
    "x86_64-linux-gnu": [],
}
FRONT_END = ["clang-22", "-O2", "-fno-vectorize", "-fno-slp-vectorize", "-ffp-contract=off"]
OUR_FORMS = ["", "<lower-gep>", "<lower-arith>"]
THEIR_FORMS = ["", "<lower-gep>"]
INSTRUCTION = re.compile(r"^\s+[a-z@]", re.MULTILINE)


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def split(optimizer: list[str], form: str, module: str) -> str:
    return output_of([*optimizer, "-S", f"-passes=separate-const-offset-from-gep{form},early-cse"], module)


def assembly_of(module: str) -> str:
    return output_of(["llc-22", "-O2", "-relocation-model=pic"], module)


def count(assembly: str) -> int:
    # AMDGPU's metadata follows the code, in YAML.
    return len(INSTRUCTION.findall(assembly.partition(".amdgpu_metadata")[0]))


def printed_under_qemu(assembly: str, driver: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        link = [*FRONT_END, f"--target={AARCH64}", "-static", str(driver), "-x", "assembler", "-"]
        output_of([*link, "-o", f"{scratch}/program"], assembly)
        return output_of(["qemu-aarch64", f"{scratch}/program"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="?", type=Path, default=KERNELS / "nested.c")
    parser.add_argument("--driver", type=Path, help="a C file whose main calls the kernels and prints results")
    parser.add_argument("--sloyd", default=str(ROOT / "target/release/sloyd"))
    args = parser.parse_args()
    columns = ["unsplit", *(form or "sloyd" for form in OUR_FORMS), *(form or "opt-22" for form in THEIR_FORMS)]
    print(f"{'target':22}" + "".join(f"{column:>14}" for column in columns))
    failures = []
    for target, flags in TARGETS.items():
        module = output_of([*FRONT_END, f"--target={target}", *flags, "-S", "-emit-llvm", str(args.kernels), "-o", "-"])
        unsplit = assembly_of(module)
        ours = [assembly_of(split([args.sloyd, "opt"], form, module)) for form in OUR_FORMS]
        theirs = [assembly_of(split(["opt-22"], form, module)) for form in THEIR_FORMS]
        print(f"{target:22}" + "".join(f"{count(assembly):14}" for assembly in [unsplit, *ours, *theirs]))
        if min(map(count, ours)) > min(map(count, theirs)):
            failures.append(f"{target}: more instructions than with LLVM's split")
        if args.driver and target == AARCH64:
            if len({printed_under_qemu(assembly, args.driver) for assembly in [unsplit, *ours]}) > 1:
                failures.append(f"{target}: a split changes what the program prints")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
