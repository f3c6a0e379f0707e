"""The argument that names the seeds of a generator."""
import argparse
import re


def seed_range(text: str) -> range:
    match = re.fullmatch(r"(\d+)(?:\.\.(\d+))?", text)
    if not match:
        raise argparse.ArgumentTypeError("expected a seed, or a range such as 0..1000")
    return range(int(match[1]), int(match[2] or int(match[1]) + 1))
