#!/usr/bin/env python3
"""Sets the kernels' times in `vkshutter profile` beside those that llama.cpp's own logger gives for the same test.

The logger names operations and vkshutter names pipelines, so both are added up into families of kernels.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter

# These are each family's name, and patterns for its operations and for its pipelines. The first match wins.
FAMILIES = [
    ("multiply by Q4_K", r"MUL_MAT.* q4_K", r"mul_mat_vec_q4_k|matmul_q4_k"),
    ("multiply by Q6_K", r"MUL_MAT.* q6_K", r"mul_mat_vec_q6_k|matmul_q6_k"),
    ("attention", r"MUL_MAT.* f16|FLASH_ATTN|SOFT_MAX", r"mul_mat_vec_(f16|p021|nc)|matmul_f16|flash_attn|fa_|soft_max"),
    ("RMS norm", r"RMS_NORM", r"rms_norm"),
    ("RoPE and cache", r"ROPE|SET_ROWS", r"rope|set_rows"),
    ("GLU", r"GLU", r"swiglu"),
]
# The logger counts helper kernels, such as conversions, as part of the operation that needs them.
OTHER = "other kernels"
MIXED = "several families together"


def family(name: str, column: int) -> str:
    return next((row[0] for row in FAMILIES if re.search(row[column], name)), OTHER)


def run(command: list[str], variables: dict[str, str]) -> subprocess.CompletedProcess[str]:
    # Without this variable ggml forks a debugger when it aborts, and a fork with a Vulkan device can hang the GPU.
    variables = os.environ | {"GGML_NO_BACKTRACE": "1"} | variables
    process = subprocess.run(command, env=variables, capture_output=True, text=True, errors="replace", check=False)
    if process.returncode != 0:
        sys.exit(f"{process.stderr}\nThis failed with status {process.returncode}: {' '.join(command)}")
    return process


def logged_us(bench: list[str]) -> Counter[str]:
    times: Counter[str] = Counter()
    log = run(bench, {"GGML_VK_PERF_LOGGER": "1"}).stderr
    for operation, total_us in re.findall(r"^(.+): \d+ x \S+ us = (\S+) us", log, re.MULTILINE):
        times[family(operation, 1)] += round(float(total_us))
    return times


def profiled_us(vkshutter: str, flags: list[str], bench: list[str]) -> Counter[str]:
    times: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        run([vkshutter, "profile", "--dir", folder, *flags, "--", *bench], {})
        totals = json.loads(run([vkshutter, "report", folder, "--json"], {}).stdout)["totals"]
    # Loading the model takes copies, which the logger doesn't see.
    for row in (row for row in totals if not row["name"].startswith("vkCmd")):
        families = {family(name, 2) for name in row["name"].split(" + ")}
        times[families.pop() if len(families) == 1 else MIXED] += row["total_ns"] // 1000
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vkshutter", default="vkshutter", help="the command to check")
    parser.add_argument("bench", nargs="+", help="llama-bench and its arguments, after --")
    arguments = parser.parse_args()
    # The first process fills the driver's shader cache.
    run(arguments.bench, {})
    columns = {
        "llama.cpp's logger": logged_us(arguments.bench),
        "`profile`": profiled_us(arguments.vkshutter, [], arguments.bench),
        "`profile --isolate`": profiled_us(arguments.vkshutter, ["--isolate"], arguments.bench),
    }
    print(f"| Kernels | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in dict.fromkeys(name for times in columns.values() for name, _ in times.most_common()):
        cells = (f"{times[name] / 1e3:.1f} ms, {times[name] / times.total():.1%}" for times in columns.values())
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
