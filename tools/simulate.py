#!/usr/bin/env python3
"""Predict how much faster Sloyd is on more cores, from traces of commands that ran one after another on one thread.

    SLOYD_TRACE=opt.json sloyd opt -j1 -O2 in.bc -o out.bc
    SLOYD_TRACE=llc.json sloyd llc -j1 -filetype=obj out.bc
    tools/simulate.py opt.json llc.json

Each fork's jobs are list-scheduled in the order in which they ran, as soon as a core is free and the jobs that they wait
for have ended. Contention for memory and locks is not modelled, so the result is a bound.
"""

import argparse
import heapq
import json
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Span:
    name: str
    start: float
    length: float
    pieces: int
    number: int
    before: list[int]
    children: list["Span"] = field(default_factory=list)

    def own_time(self) -> float:
        return self.length - sum(child.length for child in self.children)


def read(path: Path) -> Span:
    """The spans as a tree. On one thread, they nest as their times do."""
    events = json.loads(path.read_text())
    if any(event["tid"] != 0 for event in events):
        raise ValueError("it was not made with -j1")
    open_spans: list[Span] = []
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        details = event["args"]
        span = Span(
            event["name"],
            event["ts"],
            event["dur"],
            details.get("pieces", 0),
            details.get("number", 0),
            details.get("before", []),
        )
        while len(open_spans) > 1 and span.start + span.length / 2 > open_spans[-1].start + open_spans[-1].length:
            open_spans.pop()
        if open_spans:
            open_spans[-1].children.append(span)
        open_spans.append(span)
    return open_spans[0]


def makespan(jobs: list[Span], cores: int) -> float:
    awaited = {number for job in jobs for number in job.before}
    missing = {number: 0 for number in awaited}
    for job in jobs:
        for number in job.before:
            missing[number] += 1
    position = {job.number: index for index, job in enumerate(jobs) if job.number in awaited}
    ready = [index for index, job in enumerate(jobs) if job.number not in awaited]
    running: list[tuple[float, int]] = []
    now = 0.0
    while ready or running:
        while ready and len(running) < cores:
            index = heapq.heappop(ready)
            heapq.heappush(running, (now + time_on(jobs[index], cores), index))
        now, index = heapq.heappop(running)
        for number in jobs[index].before:
            missing[number] -= 1
            if missing[number] == 0:
                heapq.heappush(ready, position[number])
    return now


def time_on(span: Span, cores: int) -> float:
    if span.pieces:
        return span.length / min(cores, span.pieces)
    jobs = [child for child in span.children if child.name == "job"]
    others = sum(time_on(child, cores) for child in span.children if child.name != "job")
    return span.own_time() + others + makespan(jobs, cores)


def is_shared(span: Span) -> bool:
    return span.pieces > 1 or sum(child.name == "job" for child in span.children) > 1


def serial_stretches(root: Span) -> dict[str, float]:
    """The time in which only one core has work, by the fork that comes next."""
    stretches: dict[str, float] = defaultdict(float)
    now = root.start
    for fork in filter(is_shared, root.children):
        stretches[fork.name] += fork.start - now
        now = fork.start + fork.length
    stretches["the end"] += root.start + root.length - now
    return stretches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traces", type=Path, nargs="+")
    parser.add_argument("--cores", type=int, nargs="+", default=[2, 16, 64], help="default: 2 16 64")
    parser.add_argument("--stretches", type=int, default=0, metavar="N", help="show the N longest serial stretches")
    options = parser.parse_args()
    if min(options.cores) < 1:
        parser.error("there must be at least one core")
    roots: list[Span] = []
    for path in options.traces:
        try:
            roots.append(read(path))
        except (OSError, ValueError, KeyError, TypeError, IndexError) as cause:
            sys.exit(f"error: cannot use {path} as a trace: {cause}")
    total = sum(root.length for root in roots)
    stretches = [
        (length, f"{path.name}, before {name}")
        for path, root in zip(options.traces, roots)
        for name, length in serial_stretches(root).items()
    ]
    print(
        f"{total / 1000:.0f} ms on one core, of which {100 * sum(length for length, _ in stretches) / total:.1f}% is serial"
    )
    for cores in options.cores:
        print(f"{cores} cores: {total / sum(time_on(root, cores) for root in roots):.1f} times as fast")
    for length, place in sorted(stretches, reverse=True)[: options.stretches]:
        print(f"{length / 1000:7.1f} ms  {place}")


if __name__ == "__main__":
    main()
