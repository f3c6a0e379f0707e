"""Builds and runs many programs as one translation unit, so that they share the cost of starting each tool."""
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .program import Form
from .themes import form_of, generate

HERE = Path(__file__).parent
LEVELS = ("-O1", "-O2", "-Os")
SANITIZE = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fno-sanitize-link-c++-runtime")
# Clang's optimizer is no peer: it miscompiles programs of several themes. GCC 12 miscompiles a few of `scopes`, where
# it applies `restrict` across the rounds of a loop.
PEERS = {"gcc -O2": ("gcc", "-O2"), "sanitizers": ("clang-22", *SANITIZE)}
Results = dict[int, str]


class ToolFailed(Exception):
    pass


@dataclass(frozen=True)
class Failure:
    seed: int
    build: str
    what: str


def run(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)
    except subprocess.TimeoutExpired as error:
        raise ToolFailed(str(error)) from error
    if done.returncode:
        raise ToolFailed(f"{Path(command[0]).name} ended with {done.returncode}: {done.stderr.strip()[:600]}")
    return done.stdout


def sources(seeds: list[int]) -> list[str]:
    """The modules of a unit. The seeds are all of one form."""
    programs = [generate(seed) for seed in seeds]
    modules = []
    for module in range(2 if programs[0].form is Form.LINKED else 1):
        lines = [(HERE / "runtime.h").read_text()]
        for program in programs:
            lines += program.header + program.modules[module]
        modules.append("\n".join(lines) + "\n")
    entries = "".join(f"{{{seed}, {program.prefix}main}}, " for seed, program in zip(seeds, programs))
    modules[0] += f"const struct Entry programs[] = {{{entries}{{0, 0}}}};\n"
    return modules


class Unit:
    def __init__(self, seeds: list[int], folder: Path, runtime: Path) -> None:
        self.seeds, self.folder, self.runtime = seeds, folder, runtime
        self.form = form_of(seeds[0])
        self.sources = []
        for number, text in enumerate(sources(seeds)):
            source = folder / f"module{number}.{'cpp' if self.form is Form.CXX else 'c'}"
            source.write_text(text)
            self.sources.append(source)
        self.modules = [source.with_suffix(".ll") for source in self.sources]
        for source, module in zip(self.sources, self.modules):
            run("clang-22", "-w", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", source, "-o", module)
            if self.form is Form.INLINED:
                run("opt-22", "-passes=function(sroa),always-inline", "-S", module, "-o", module)

    def link_and_run(self, *command: str | Path) -> Results:
        program = self.folder / "program"
        run(*command, self.runtime, *(["-lstdc++"] if self.form is Form.CXX else []), "-o", program)
        results = {int(seed): result for seed, result in re.findall(r"^(\d+) (.*)", run(program), re.MULTILINE)}
        return {seed: results.get(seed, "died without a result") for seed in self.seeds}

    def execute(self, modules: list[Path]) -> Results:
        objects = [module.with_suffix(".o") for module in modules]
        selector = ["-fast-isel=false"] if self.form is Form.ENDLESS else []
        for module, code in zip(modules, objects):
            run("llc-22", "-O0", *selector, "-relocation-model=pic", "-filetype=obj", module, "-o", code)
        return self.link_and_run("gcc", *objects)

    def optimize(self, sloyd: Path, level: str) -> Path:
        outputs = [module.with_suffix(f".{level[1:]}.bc") for module in self.modules]
        for module, output in zip(self.modules, outputs):
            if level == "-Os":
                # This attribute is what the front end would add at -Os.
                text = re.sub(r"^(attributes #\d+ = \{)", r"\1 optsize", module.read_text(), flags=re.MULTILINE)
                module = module.with_suffix(".small.ll")
                module.write_text(text)
            run(sloyd, "opt", "-j1", level, module, "-o", output)
        if self.form is not Form.LINKED:
            return outputs[0]
        linked, closed, again = (self.folder / f"{stage}.{level[1:]}.bc" for stage in ("linked", "closed", "again"))
        run("llvm-link-22", *outputs, "-o", linked)
        run("opt-22", "-passes=internalize", "-internalize-public-api-list=programs", linked, "-o", closed)
        run(sloyd, "opt", "-j1", level, closed, "-o", again)
        return again

    def results(self, build: str, sloyd: Path) -> Results:
        if build in PEERS:
            return self.link_and_run(*PEERS[build], "-w", *self.sources)
        return self.execute([self.optimize(sloyd, build)])


def compare(seeds: list[int], builds: list[str], sloyd: Path, runtime: Path, keep: Path | None) -> list[Failure]:
    """Compares each build with unoptimized code. A unit that cannot be built is halved until one seed is left."""
    failures, broken = [], []
    with tempfile.TemporaryDirectory() as folder:
        unit = Unit(seeds, keep or Path(folder), runtime)
        expected = unit.execute(unit.modules)
        failures += [Failure(seed, "unoptimized", result) for seed, result in expected.items() if "died" in result]
        for build in builds:
            try:
                results = unit.results(build, sloyd)
            except ToolFailed as error:
                broken.append(Failure(seeds[0], build, str(error)))
                continue
            for seed in seeds:
                if results[seed] != expected[seed]:
                    failures.append(Failure(seed, build, f"{results[seed]}, expected {expected[seed]}"))
    if not broken or len(seeds) == 1:
        return failures + broken
    middle, again = len(seeds) // 2, [failure.build for failure in broken]
    narrowed = [f for half in (seeds[:middle], seeds[middle:]) for f in compare(half, again, sloyd, runtime, None)]
    for failure in broken:
        if not any(found.build == failure.build for found in narrowed):
            what = f"only in the unit of {len(seeds)} programs that starts here: {failure.what}"
            narrowed.append(Failure(failure.seed, failure.build, what))
    return failures + narrowed
