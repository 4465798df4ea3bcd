#!/usr/bin/env python3
"""Measures what the layer costs llama.cpp, in tokens a second against the bare program.

Every measurement is a process of its own, and the setups take turns in each round.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

QUIET = ["--tools", "none", "--counters", "none"]
LABEL = ["--label", "never recorded"]
# These are the flags of `vkshutter run` for each setup.
SETUPS: dict[str, list[str] | None] = {
    "bare": None,
    "bare-again": None,
    # This is llama.cpp's own profiler, with no layer.
    "perf-logger": None,
    # This one runs `vkshutter profile` instead.
    "profile": [],
    "waiting": QUIET,
    "defaults": [],
    "label": QUIET + LABEL,
    "defaults-label": LABEL,
    "hitch": ["--hitch", "1000ms"],
    "capture": QUIET + ["--frame", "0-"],
    # It writes only two timestamps for a submission, so its GPU time is the nearest that can be had to the bare one.
    "capture-submits": QUIET + ["--frame", "0-", "--detail", "submit"],
}
TESTS = ["prompt", "generation"]


@dataclass
class Capture:
    """What a sidecar says of one repetition of a test."""

    busy_ns: float
    measuring_ns: float
    lost_overlap_ns: float
    max_lost_overlap_ns: float
    clean_busy_ns: float


@dataclass
class Result:
    """One test in one process."""

    tokens_per_second: float
    repetition_ns: float
    capture: Capture | None


Results = dict[tuple[str, str], list[Result]]


def parse_arguments() -> argparse.Namespace:
    def count(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("llama_bench", help="llama-bench, built with the Vulkan backend")
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("--vkshutter", default="vkshutter", help="the command to measure")
    parser.add_argument("--rounds", type=count, default=5, help="how many turns each setup gets")
    parser.add_argument("--setups", default="defaults,label,hitch,capture", help="any of " + ", ".join(list(SETUPS)[1:]))
    parser.add_argument("--markers", choices=["off", "on", "both"], default="off", help="whether llama.cpp labels its kernels")
    parser.add_argument("--prompt", type=count, default=512, help="the prompt's tokens")
    parser.add_argument("--generation", type=count, default=128, help="the tokens to generate")
    parser.add_argument("--repetitions", type=count, default=5, help="how often one process times each test")
    arguments = parser.parse_args()

    setups = ["bare", *arguments.setups.split(",")]
    if unknown := [name for name in setups if name not in SETUPS]:
        parser.error(f"no setup is called {unknown[0]!r}")
    arguments.setups = list(dict.fromkeys(setups + ["capture-submits"] * ("capture" in setups)))
    for name in ["llama_bench", "vkshutter"]:
        if not shutil.which(getattr(arguments, name)):
            parser.error(f"{getattr(arguments, name)} is not a program that can be run")
    if not arguments.model.is_file():
        parser.error(f"{arguments.model} is not a file")
    return arguments


def read_capture(folder: Path, samples_ns: list[int]) -> Capture | None:
    """Reads the timed repetitions, which are the last thing that the process ran. Loading and warming up come before."""
    sidecars = list(folder.glob("*.json"))
    frames = [frame for path in sidecars for frame in json.loads(path.read_bytes())["frames"] if frame["samples"]]
    if not frames:
        return None
    end_ns = max(sample["gpu_end_ns"] for sample in frames[-1]["samples"])
    timed = [frame for frame in frames if frame["cpu_end_ns"] >= end_ns - sum(samples_ns)]
    if not timed or any("gpu_busy_ns" not in frame for frame in timed):
        return None

    def mean(field: str, among: list[Any]) -> float:
        return float(sum(frame.get(field, 0) for frame in among)) / len(samples_ns)

    clean = [frame for frame in timed if not frame["disturbed_by"]]
    fields = ["gpu_busy_ns", "measuring_ns", "lost_overlap_ns", "max_lost_overlap_ns"]
    busy_ns, measuring_ns, lost_ns, max_lost_ns = (mean(field, timed) for field in fields)
    return Capture(busy_ns, measuring_ns, lost_ns, max_lost_ns, mean("gpu_busy_ns", clean))


def run(arguments: argparse.Namespace, setup: str, markers: str, tests: list[str]) -> tuple[dict[str, Result], list[str]]:
    """Runs one process, and returns each test's result and the lines that name the device and the layer's state."""
    # Without the first variable ggml forks a debugger when it aborts, and a fork with a Vulkan device can hang the GPU.
    variables = os.environ | {"GGML_NO_BACKTRACE": "1", "GGML_VK_DEBUG_MARKERS": "1"}
    if setup == "perf-logger":
        variables["GGML_VK_PERF_LOGGER"] = "1"
    prompt, generation = (str(getattr(arguments, test) if test in tests else 0) for test in TESTS)
    command = [arguments.llama_bench, "-m", str(arguments.model), "-ngl", "99", "-t", str(min(4, os.cpu_count() or 1))]
    command += ["-p", prompt, "-n", generation, "-r", str(arguments.repetitions), "-o", "jsonl"]
    if markers == "off":
        # `vkshutter run` would set the variable again.
        command = ["env", "-u", "GGML_VK_DEBUG_MARKERS", *command]
    with tempfile.TemporaryDirectory() as folder:
        if (flags := SETUPS[setup]) is not None:
            command = [arguments.vkshutter, "profile" if setup == "profile" else "run", "--dir", folder, *flags, "--", *command]
        process = subprocess.run(command, env=variables, capture_output=True, text=True, errors="replace", check=False)
        rows = [json.loads(line) for line in process.stdout.splitlines() if line.startswith("{")]
        if process.returncode != 0 or len(rows) != len(tests):
            sys.exit(f"{process.stderr}\n{setup} failed with status {process.returncode}: {' '.join(command)}")
        if not rows[0]["gpu_info"]:
            sys.exit("llama.cpp found no Vulkan GPU. It uses a software driver only with GGML_VK_VISIBLE_DEVICES=0.")
        results = {}
        for test, row in zip(tests, rows, strict=True):
            capture = read_capture(Path(folder), row["samples_ns"]) if setup.startswith("capture") else None
            results[test] = Result(median(row["samples_ts"]), median(row["samples_ns"]), capture)
    # llama.cpp's line about its device shows whether a tool has hidden the cooperative matrices from it.
    notes = [line for line in process.stderr.splitlines() if line.startswith(("vkshutter:", "ggml_vulkan: 0 ="))]
    return results, notes


def measure(arguments: argparse.Namespace, markers: str) -> tuple[Results, dict[str, list[str]]]:
    results: Results = defaultdict(list)
    notes = {}
    for turn in range(arguments.rounds):
        start = time.monotonic()
        # Nobody always follows the same neighbour.
        for setup in reversed(arguments.setups) if turn % 2 else arguments.setups:
            # A sidecar doesn't say where one test ends and the next begins, so a capture holds only one.
            for tests in [[test] for test in TESTS] if setup.startswith("capture") else [TESTS]:
                measured, notes[setup] = run(arguments, setup, markers, tests)
                for test, result in measured.items():
                    results[setup, test].append(result)
        print(f"Round {turn + 1} of {arguments.rounds} took {time.monotonic() - start:.0f} s.", file=sys.stderr)
    return results, notes


def print_speeds(arguments: argparse.Namespace, results: Results) -> None:
    def cell(setup: str, test: str) -> str:
        speeds = [result.tokens_per_second for result in results[setup, test]]
        bare = median(result.tokens_per_second for result in results["bare", test])
        return f"{median(speeds):,.0f} | {median(speeds) / bare:.3f}x ({min(speeds) / bare:.2f} to {max(speeds) / bare:.2f})"

    print(f"\n| Tokens a second | Prompt, {arguments.prompt} | | Generation, {arguments.generation} | |\n|---|--:|---|--:|---|")
    for setup in arguments.setups:
        print(f"| {setup} | {' | '.join(cell(setup, test) for test in TESTS)} |")


def print_own_share(results: Results) -> None:
    """The time added to the whole test includes our cost on the CPU, so it overstates the cost on the GPU."""
    print("\n| Our share of a capture's GPU time | GPU time | Estimate | Its bound | Against `--detail submit` |", end="")
    print(" Time added to the whole test | In clean frames |\n|---|--:|--:|--:|--:|--:|--:|")
    for test in TESTS:
        ours, coarse = ([one.capture for one in results[setup, test] if one.capture] for setup in ["capture", "capture-submits"])
        if not ours or not coarse:
            print(f"| {test} | not in the sidecar | | | | | |")
            continue
        busy_ns = median(capture.busy_ns for capture in ours)
        captured_ns, bare_ns = (median(one.repetition_ns for one in results[setup, test]) for setup in ["capture", "bare"])
        shares = [
            median((capture.measuring_ns + capture.lost_overlap_ns) / capture.busy_ns for capture in ours),
            median(min((capture.measuring_ns + capture.max_lost_overlap_ns) / capture.busy_ns, 1) for capture in ours),
            1 - median(capture.busy_ns for capture in coarse) / busy_ns,
            (captured_ns - bare_ns) / busy_ns,
            median(capture.clean_busy_ns / capture.busy_ns for capture in ours),
        ]
        print(f"| {test} | {busy_ns / 1e6:.1f} ms | {' | '.join(f'{share:.1%}' for share in shares)} |")


def main() -> None:
    arguments = parse_arguments()
    # The first process fills the driver's shader cache and the system's cache of the model.
    run(arguments, "bare", "off", TESTS)
    for markers in ["off", "on"] if arguments.markers == "both" else [arguments.markers]:
        results, notes = measure(arguments, markers)
        print(f"\nDebug markers {markers}. Figures are medians of {arguments.rounds} interleaved processes, with their range.")
        print_speeds(arguments, results)
        if "capture" in arguments.setups:
            print_own_share(results)
        for setup in [name for name in arguments.setups if name == "bare" or name.startswith("defaults")]:
            print(f"\n{setup}:", *notes[setup], sep="\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
