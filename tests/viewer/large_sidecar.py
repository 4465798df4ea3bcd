"""Prints a sidecar of 1,000,000 samples, for measuring the commands that read one.

Usage: large_sidecar.py FRAMES [counters] [arguments] [distinct]
"""

import json
import random
import sys

SAMPLES = 1_000_000
DRAWS_IN_LABEL = 49
STATISTICS = [
    "InputVertices", "InputPrimitives", "VSInvocations", "GSInvocations", "GSPrimitives", "ClipperInvocations",
    "ClipperPrimitives", "PSInvocations", "HSPatches", "DSInvocations", "CSInvocations",
]
ARGUMENTS = ["indexCount", "instanceCount", "firstIndex", "vertexOffset", "firstInstance"]


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def samples(frame, count, begin, options):
    """A submission of labels, each of draws that take a microsecond."""
    for nth in range(count):
        label = nth - (nth - 1) % (DRAWS_IN_LABEL + 1)
        if nth == 0:
            parent, kind, name, length = None, "submit", f"submit {frame}", count
        elif nth == label:
            parent, kind, name, length = 0, "label", f"pass {nth}", min(DRAWS_IN_LABEL + 1, count - nth)
        else:
            parent, kind, name, length = label, "draw", "vkCmdDrawIndexed", 1
        sample = {"id": nth, "parent": parent, "kind": kind, "name": name, "queue": 0}
        sample |= {"gpu_begin_ns": begin + 1000 * nth, "gpu_end_ns": begin + 1000 * (nth + length)}
        if "distinct" in options:
            sample["name"] = f"mesh {nth}"
        for field, names in ("arguments", ARGUMENTS), ("counters", STATISTICS):
            if field in options:
                sample[field] = {name: random.getrandbits(14) for name in names}
        yield sample


def main(frames, options):
    random.seed(0)
    counter = {"description": "", "type": "uint64", "unit": "items", "source": "pipeline_statistics"}
    head = {
        "format_version": 1,
        "started_at": "2026-01-01T00:00:00Z",
        "application": {"name": "large", "executable": "large", "pid": 1},
        "device": {"name": "none", "driver": "none", "api_version": "1.3.0"},
        "trigger": {"kind": "frame"},
        "queues": [{"family": 0, "index": 0, "name": "graphics"}],
        "counters": [{"name": name, **counter} for name in STATISTICS],
        **{field: [] for field in ("tools", "loaded_tools", "warnings")},
    }
    print(compact(head)[:-1] + ',"frames":[')
    count = SAMPLES // frames
    for frame in range(frames):
        begin, end = frame * count * 1100, (frame + 1) * count * 1100
        fields = {"index": frame, "cpu_begin_ns": begin, "cpu_end_ns": end, "disturbed_by": []}
        print("," * (frame > 0) + compact(fields)[:-1] + ',"samples":[')
        for sample in samples(frame, count, begin, options):
            print("," * (sample["id"] > 0) + compact(sample))
        print("]}")
    print("]}")


main(int(sys.argv[1]), sys.argv[2:])
