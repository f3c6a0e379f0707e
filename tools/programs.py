"""The real programs of the benchmark: libraries from crates.io and Debian, each with a driver in tools/drivers."""

import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

DRIVERS = Path(__file__).resolve().parent / "drivers"
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class CProgram:
    """C or C++. A library that no crate bundles is all headers, from Debian."""

    driver: str
    crate: str = ""
    folder: str = ""
    sources: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    def clang(self) -> str:
        return "clang++-22" if self.driver.endswith(".cpp") else "clang-22"

    def prepare(self, work: Path) -> None:
        """Downloads the library, and writes a makefile."""
        sources, flags = [DRIVERS / self.driver], ["-O2", "-w", "-ffp-contract=off", *self.flags]
        if self.crate:
            library = download(self.crate, work / "download") / self.folder
            sources += [path for pattern in self.sources for path in sorted(library.glob(pattern))]
            flags.append(f"-I{library}")
        objects = " ".join(f"{index}.o" for index in range(len(sources)))
        rules = [f"program: {objects}\n\t$(CC) $^ -lm -o $@", f"module.bc: {objects}\n\tllvm-link-22 $^ -o $@"]
        for index, source in enumerate(sources):
            rules.append(f"{index}.o:\n\t$(CC) {shlex.join([*flags, '-c', str(source)])} -o $@")
        (work / "Makefile").write_text("\n".join(rules) + "\n")

    def module(self, work: Path) -> Path:
        """The whole program, not yet optimized."""
        compiler = f"CC={self.clang()} -emit-llvm -Xclang -disable-llvm-passes"
        subprocess.run(["make", "-sBC", work, f"-j{CORES}", compiler, "module.bc"], check=True)
        return work / "module.bc"

    def clean_build(self, work: Path, sloyd: str | None) -> tuple[list[str], Path]:
        """The command, and the program that it makes."""
        command = "c++" if self.driver.endswith(".cpp") else "cc"
        compiler = shlex.join([sloyd, command] if sloyd else [self.clang()])
        return ["make", "-sBC", str(work), f"-j{CORES}", f"CC={compiler} -g", "program"], work / "program"


@dataclass(frozen=True)
class RustProgram:
    driver: str

    def prepare(self, work: Path) -> None:
        shutil.copytree(DRIVERS / self.driver, work, dirs_exist_ok=True)
        subprocess.run(["cargo", "fetch", "-q", "--locked"], cwd=work, check=True)

    def module(self, work: Path) -> Path:
        """The dependencies and the standard library come in through LTO."""
        profile = {"CARGO_PROFILE_RELEASE_LTO": "fat", "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "1"}
        flags = ["-Cno-prepopulate-passes", f"--emit=llvm-bc={work}/module.bc"]
        command = ["cargo", "rustc", "-q", "--release", "--target-dir=target", "--", *flags]
        subprocess.run(command, cwd=work, env=os.environ | profile, check=True)
        return work / "module.bc"

    def clean_build(self, work: Path, sloyd: str | None) -> tuple[list[str], Path]:
        shutil.rmtree(work / "target", ignore_errors=True)
        command = [
            "cargo",
            "build",
            "-q",
            "--release",
            f"--manifest-path={work}/Cargo.toml",
            f"--target-dir={work}/target",
        ]
        return [sloyd, *command] if sloyd else command, work / "target/release/program"


def download(crate: str, project: Path) -> Path:
    """Where cargo has put the crate NAME@VERSION."""
    name, version = crate.split("@")
    subprocess.run(["cargo", "new", "-q", "--vcs=none", "--lib", project], check=True)
    subprocess.run(["cargo", "add", "-q", f"{name}@={version}"], cwd=project, check=True)
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "-q", "--format-version=1"], cwd=project))
    return next(Path(package["manifest_path"]).parent for package in metadata["packages"] if package["name"] == name)


Program = CProgram | RustProgram

PROGRAMS: dict[str, Program] = {
    "Lua": CProgram("lua.c", "lua-src@551.1.1", "lua-5.4.9", ("*.c",), ("-DLUA_USE_POSIX",)),
    "SQLite": CProgram("sqlite.c", "libsqlite3-sys@0.41.0", "sqlite3", ("sqlite3.c",), ("-DSQLITE_THREADSAFE=0",)),
    "json": CProgram("json.cpp"),
    "regex": RustProgram("regex"),
    "zstd": CProgram("zstd.c", "zstd-sys@2.2.1", "zstd/lib", ("common/*.c", "*compress/*.c"), ("-DZSTD_DISABLE_ASM",)),
    "stb": CProgram("stb.c"),
}
# Those that spend their time in loops. The others spend it in branches and calls.
LOOPS = ("zstd", "stb")
