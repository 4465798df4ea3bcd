"""Replays an .rdc with RenderDoc's own module, and prints what it holds as JSON."""

import faulthandler
import json
import sys

try:
    import renderdoc as rd
except ImportError as error:
    sys.exit(f"{error}; tests/run.sh installs python3-renderdoc")


def check(result):
    if not result.OK():
        sys.exit(result.Message())


def flatten(actions):
    for action in actions:
        yield action
        yield from flatten(action.children)


faulthandler.enable()
rd.InitialiseReplay(rd.GlobalEnvironment(), [])
file = rd.OpenCaptureFile()
check(file.OpenFile(sys.argv[1], "", None))
if "--no-replay" in sys.argv:
    calls = [chunk.name for chunk in file.GetStructuredData().chunks]
    print(json.dumps({"calls": calls, "labels": [], "draws": 0, "dispatches": 0}))
    file.Shutdown()
    rd.ShutdownReplay()
    sys.exit()
result, replay = file.OpenCapture(rd.ReplayOptions(), None)
check(result)
actions = list(flatten(replay.GetRootActions()))
replay.SetFrameEvent(actions[-1].eventId, True)
check(replay.GetFatalErrorStatus())


def having(flag):
    return [action for action in actions if action.flags & flag]


summary = {
    "calls": [chunk.name for chunk in replay.GetStructuredFile().chunks],
    "labels": [action.customName for action in having(rd.ActionFlags.PushMarker)],
    "draws": len(having(rd.ActionFlags.Drawcall)),
    "dispatches": len(having(rd.ActionFlags.Dispatch)),
}
print(json.dumps(summary))
replay.Shutdown()
file.Shutdown()
rd.ShutdownReplay()
