#!/usr/bin/env bash
# grid_scan.sh [PREFIX]: centres on the better of two simulated crystals, beside a patch of ice.
set -eu
P=${1:-JF:}
put() { caput -c -w 600 "$P$1" "$2" >/dev/null; }
put_text() { caput -c -w 600 -S "$P$1" "$2" >/dev/null; }

# At a beamline, the detector and the motors take the place of these.
put_text cam1:SimSettings "Mode=Grid Width=400 Height=400 Gaps=Disable DMin=2.5 Background=0.5 Distance=40"
put cam1:Source Simulator
put cam1:NumImages 0

# The geometry tells ice from crystal.
put_text Ana1:HeaderFile ""
put_text Ana1:ModelFile ""
put Ana1:BeamX 200
put Ana1:BeamY 200
put Ana1:Distance 40
put Ana1:Wavelength 1

put Ana1:RunMode Grid
put Ana1:GridSizeX 20
put Ana1:GridSizeY 12
put Ana1:GridStepX 0.02
put Ana1:GridStepY 0.02
put Ana1:RunArm 1
put cam1:Acquire 1
put Ana1:RunWait 1 # returns when the answer is out
caget -w 10 "${P}Ana1:"{GridStatus,NumCrystals,GridBestX,GridBestY}_RBV
