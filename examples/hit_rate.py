"""hit_rate.py [PREFIX]: counts the hits among 50 simulated stills, with pyepics alone."""

import sys

from epics import caget, caput

prefix = sys.argv[1] if len(sys.argv) > 1 else "JF:"

for name, value in {
    "cam1:SimSettings": "Mode=Serial Detector=500K HitFraction=0.3 Frames=50",
    "cam1:Source": "Simulator",
    "cam1:NumImages": 0,
    "Ana1:HeaderFile": "",
    "Ana1:ModelFile": "",
    "Ana1:RunMode": "Serial",
    "Ana1:RunFrames": 50,
    "Ana1:RunArm": 1,
    "cam1:Acquire": 1,
    "Ana1:RunWait": 1,
}.items():
    caput(prefix + name, value, wait=True, timeout=600)

print(caget(f"{prefix}Ana1:RunMessage_RBV", as_string=True))
print(f"Hit rate: {caget(f'{prefix}Ana1:SerialHitRate_RBV'):.0f}%")
