#!/usr/bin/env python3
"""Measures how often `diff --fail-over` raises a false alarm, and how often it catches more work, on real runs.

`gather` runs a program with and without the extra work, in turns. `count` then draws sets of those runs and compares
them. By default the program is the example renderer, whose shadow pass gets 20% more work.
"""

import argparse
import os
import random
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

TARGET = Path(__file__).resolve().parent.parent / "target" / "debug"
RENDERER = f"{shlex.quote(str(TARGET / 'examples' / 'renderer'))} --frames 52 --shadow-repeats"
SIDES = ["plain", "more"]
# This is how many runs of each side a CI job's worth of neighbouring rounds has.
WINDOW = 8


def gather(options: argparse.Namespace) -> None:
    """Adds rounds to the folder, each of which has one run of either side."""
    folder: Path = options.folder
    for side in SIDES:
        (folder / side).mkdir(parents=True, exist_ok=True)
    first = len(list((folder / SIDES[0]).glob("*.json")))
    for turn in range(first, first + options.rounds):
        for side, program in zip(SIDES, [options.plain, options.more], strict=True):
            with tempfile.TemporaryDirectory() as scratch:
                settings = ["--tools", "none", "--counters", "none", "--dir", scratch, *shlex.split(options.capture)]
                command = [options.vkshutter, "run", *settings, "--", *shlex.split(program)]
                ended = subprocess.run(command, capture_output=True, text=True, check=False)
                sidecars = list(Path(scratch).glob("*.json"))
                if ended.returncode or len(sidecars) != 1:
                    raise SystemExit(f"{program} left {len(sidecars)} sidecars:\n{ended.stderr}")
                shutil.move(sidecars[0], folder / side / f"{turn:03}.json")
        with (folder / "load").open("a") as file:
            print(os.getloadavg()[0], file=file)


def status(options: argparse.Namespace, before: list[Path], after: list[Path]) -> int:
    """Returns the exit status of the gate for two sets of runs."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = []
        for name, runs in [("before", before), ("after", after)]:
            side = Path(scratch, name)
            side.mkdir()
            for run in runs:
                (side / run.name).symlink_to(run.resolve())
            sides.append(side if len(runs) > 1 else runs[0])
        command = [options.vkshutter, "diff", *sides, "--fail-over", options.fail_over]
        return subprocess.run(command, capture_output=True, check=False).returncode


def count(options: argparse.Namespace) -> None:
    """Prints the rates. The runs of a comparison come from neighbouring rounds, as those of one CI job do."""
    folder: Path = options.folder
    plain, more = (sorted((folder / side).glob("*.json")) for side in SIDES)
    rounds = min(len(plain), len(more))
    loads = [float(load) for load in (folder / "load").read_text().split()]
    print(f"{rounds} rounds on {os.cpu_count()} cores, load {min(loads):.1f} to {max(loads):.1f}", end="")
    print(f", median {median(loads):.1f}")
    chance = random.Random(1)
    for runs in options.runs:
        window = max(WINDOW, 2 * runs)
        if rounds < window:
            raise SystemExit(f"{runs} runs a side need {window} rounds")
        same: Counter[int] = Counter()
        slower: Counter[int] = Counter()
        for _ in range(options.splits):
            start = chance.randrange(rounds - window + 1)
            turns = chance.sample(range(start, start + window), 2 * runs)
            side = chance.choice([plain, more])
            same[status(options, [side[it] for it in turns[:runs]], [side[it] for it in turns[runs:]])] += 1
            slower[status(options, [plain[it] for it in turns[:runs]], [more[it] for it in turns[:runs]])] += 1
        print(
            f"{runs} against {runs}, {options.splits} splits: false alarms {same[1] / options.splits:.1%}, "
            f"caught {slower[1] / options.splits:.1%}, not judged {same[2] + slower[2]}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vkshutter", default=str(TARGET / "vkshutter"))
    commands = parser.add_subparsers(required=True)

    gathering = commands.add_parser("gather", help="make runs")
    gathering.set_defaults(action=gather)
    gathering.add_argument("folder", type=Path)
    gathering.add_argument("--rounds", type=int, default=16)
    gathering.add_argument("--capture", default="--frame 10-49", help="the flags that choose the frames")
    gathering.add_argument("--plain", default=f"{RENDERER} 5", help="the program's command line")
    gathering.add_argument("--more", default=f"{RENDERER} 6", help="the command line that does more work")

    counting = commands.add_parser("count", help="compare sets of the runs")
    counting.set_defaults(action=count)
    counting.add_argument("folder", type=Path)
    counting.add_argument("--runs", type=int, nargs="+", default=[1, 3], help="runs a side")
    counting.add_argument("--splits", type=int, default=200)
    counting.add_argument("--fail-over", default="5%")

    options = parser.parse_args()
    options.action(options)


if __name__ == "__main__":
    main()
