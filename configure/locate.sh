#!/usr/bin/env bash
# Writes RELEASE.auto: the epics-containers layout where it exists, else the base in .deps.
# JF_EPICS_ROOT moves that layout from /epics.
set -eu
cd "$(dirname "$0")"
root=${JF_EPICS_ROOT:-/epics}

found() {
    if [ -f RELEASE.local ]; then
        return
    elif [ -f "$root/epics-base/configure/CONFIG_BASE" ]; then
        if [ -d "$root/support/ADCore/lib" ]; then
            for module in asyn autosave busy calc ADSupport ADCore ADSimDetector ADEiger ADPilatus; do
                if [ -d "$root/support/$module/lib" ]; then
                    echo "${module^^}=$root/support/$module"
                fi
            done
        fi
        echo "EPICS_BASE=$root/epics-base"
    elif [ -f ../.deps/epics/configure/CONFIG_BASE ]; then
        echo "EPICS_BASE=$(realpath ../.deps/epics)"
    fi
}

paths=$(found)
[ -f RELEASE.auto ] && [ "$paths" = "$(cat RELEASE.auto)" ] || echo "$paths" >RELEASE.auto
