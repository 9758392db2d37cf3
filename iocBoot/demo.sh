#!/usr/bin/env bash
# demo.sh [FILE]: plays a simulated collection, or a recorded file, through an IOC on loopback.
set -euo pipefail
frames=${1:+$(realpath -m -- "$1")}
cd "$(dirname "$0")/.."
top=$PWD
out=$top/demo-output
bin=$(echo "$top"/bin/${EPICS_HOST_ARCH:-linux*})
base=$(sed -n 's/^epicsEnvSet("EPICS_BASE","\(.*\)")/\1/p' iocBoot/iocStandalone/envPaths)
tools=$base/bin/${bin##*/}

fail() {
    echo "The demo failed: $*" >&2
    exit 1
}
get() { "$tools/caget" -w 5 -t "JF:$1"; }
get_text() { "$tools/caget" -w 5 -t -S "JF:$1"; }
put() { "$tools/caput" -c -w 3600 "JF:$1" "$2" >/dev/null; }
put_text() { "$tools/caput" -c -w 3600 -S "JF:$1" "$2" >/dev/null; }
accepted() { [ "$(get "$1.SEVR")" != INVALID ]; }

# Prints the ports to use, the usual ones if they are free. It then holds the last until its input
# ends: clients take that for a running caRepeater, and so leave none behind.
offer_ports() {
    exec perl -MIO::Socket::INET -e '
        sub bound { IO::Socket::INET->new(LocalAddr => "127.0.0.1", LocalPort => $_[1], Proto => $_[0]) }
        sub free {
            my $port = shift;
            $port = bound("tcp", 0)->sockport until bound("udp", $port) && bound("tcp", $port);
            $port
        }
        my $repeater = bound("udp", 0);
        $| = 1;
        print join(" ", free(5064), free(5075), free(5076), $repeater->sockport), "\n";
        <STDIN>;'
}

confine_to_loopback() {
    local ca_port pva_port broadcast_port repeater_port
    coproc ports { offer_ports; }
    read -r ca_port pva_port broadcast_port repeater_port <&"${ports[0]}"
    export EPICS_{CA,PVA}_ADDR_LIST=127.0.0.1 EPICS_{CAS,PVAS}_{INTF,BEACON}_ADDR_LIST=127.0.0.1
    export EPICS_{CA,PVA}_AUTO_ADDR_LIST=NO EPICS_{CAS,PVAS}_AUTO_BEACON_ADDR_LIST=NO
    export EPICS_{CA,CAS}_SERVER_PORT=$ca_port EPICS_CA_REPEATER_PORT=$repeater_port
    export EPICS_{PVA,PVAS}_SERVER_PORT=$pva_port EPICS_{PVA,PVAS}_BROADCAST_PORT=$broadcast_port
    unset EPICS_{CA,PVA}_NAME_SERVERS EPICS_CAS_BEACON_PORT JF_PREFIX
}

# The IOC runs until its input ends.
start_ioc() {
    exec {shell_input}> >(cd "iocBoot/$2" && exec "$bin/$1" st.cmd >"$out/ioc.log" 2>&1)
    ioc=$!
    trap 'exec {shell_input}>&-; wait $ioc' EXIT
    until "$tools/caget" -w 0.3 JF:Ana1:Status_RBV >/dev/null 2>&1; do
        kill -0 "$ioc" 2>/dev/null || fail "the IOC did not start; see $out/ioc.log"
    done
    put Ana1:ClearStatus 0
}

choose_files() {
    put_text cam1:ReplayFile "$frames"
    accepted cam1:ReplayFile || fail "$(get_text cam1:StatusMessage_RBV)"
    put_text Ana1:HeaderFile "$frames"
    if ! accepted Ana1:HeaderFile; then
        echo "Going on without the file's header: $(get_text Ana1:StatusMessage_RBV)"
        put_text Ana1:HeaderFile ""
    fi
    put_text Ana1:ModelFile "$model"
    accepted Ana1:ModelFile || fail "$(get_text Ana1:StatusMessage_RBV)"
}

show_results() {
    local name
    echo "Back end: $(get_text Ana1:BackendMessage_RBV)"
    echo "Read over Channel Access after the last frame:"
    for name in NumAnalysed NumDropped NumRefused FrameId FrameStatus NumStrong NumSpots NumHot \
        NumPredicted MatchFraction Status; do
        printf '  %-28s %s\n' "JF:Ana1:${name}_RBV" "$(get "Ana1:${name}_RBV")"
    done
    [ "$(get Ana1:Status_RBV)" = OK ] || echo "  $(get_text Ana1:StatusMessage_RBV)"
}

stay_up() {
    cat <<EOT

The IOC is still running. In another terminal, or for Phoebus:
  export EPICS_CA_AUTO_ADDR_LIST=NO EPICS_CA_ADDR_LIST=127.0.0.1:$EPICS_CA_SERVER_PORT
  export PATH=$tools:\$PATH
  caput -c -w 600 JF:cam1:Acquire 1
  caget JF:Ana1:NumSpots_RBV
EOT
    read -r -p "Press Enter to stop it. " || true
}

mkdir -p "$out"
# The demo starts from the defaults, whatever autosave has kept.
export JF_SAVE_DIR=$out
rm -f "$out"/settings.sav*
if [ -z "$frames" ]; then
    echo "Simulating a rotation series"
    "$bin/jfanalyse" simulate Frames=120 --out "$out/simulated" >/dev/null
    frames=$out/simulated/frames.h5
fi
# A model beside the frames gives the predictions.
model=$(dirname "$frames")/model.expt
[ -f "$model" ] || model=

confine_to_loopback
if [ -x "$bin/jfPluginIoc" ]; then
    echo "Starting the plugin's IOC: NDJFAnalysis on asyn and ADCore"
    start_ioc jfPluginIoc iocPlugin
else
    echo "Starting the stand-alone IOC, since this build has no ADCore"
    start_ioc jfStandaloneIoc iocStandalone
fi
choose_files
echo "Playing $(get cam1:NumFrames_RBV) frames of $frames${model:+, with $model}"
put cam1:Acquire 1
[ "$(get cam1:DetectorState_RBV)" != Error ] || fail "$(get_text cam1:StatusMessage_RBV)"
show_results

"$bin/jfanalyse" run "$frames" ${model:+"ModelFile=$model"} --out "$out/results" --picture "$out/frame.png" >/dev/null
echo "A frame with its spots and predictions: $out/frame.png"

if [ -t 0 ] && [ -t 1 ]; then
    stay_up
fi
