"""Timing commands."""

import os
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

RELEASE_BUILD = Path(__file__).resolve().parent.parent / "target/release/sloyd"


class Run(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_memory: float  # in KiB


def measure(command: list[str]) -> Run:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=quiet), 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def median(runs: list[Run]) -> Run:
    return Run(*map(statistics.median, zip(*runs)))


def median_in_turn(commands: list[list[str]], repeat: int) -> list[Run]:
    """Taking turns spreads the machine's noise over all the commands."""
    rounds = [[measure(command) for command in commands] for _ in range(repeat)]
    return [median(list(runs)) for runs in zip(*rounds)]
