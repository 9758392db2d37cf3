#!/usr/bin/env bash
# count_spots.sh [PREFIX]: plays ten frames through an example IOC, and prints the last one's spots.
set -eu
P=${1:-JF:}

caput -c -w 10 "${P}Ana1:SpotAlgorithm" Dispersion
caput -c -w 10 "${P}cam1:NumImages" 10
caput -c -w 600 "${P}cam1:Acquire" 1 # returns when the last result is posted
caget -w 10 "${P}Ana1:FrameId_RBV" "${P}Ana1:NumSpots_RBV"
caget -w 10 -c -# 5 "${P}Ana1:SpotX_RBV" "${P}Ana1:SpotY_RBV"
