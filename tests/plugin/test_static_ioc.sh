#!/usr/bin/env bash
# A site's IOC with STATIC_BUILD=YES, as ADEiger's has, that follows docs/deploy.md. It never reaches
# iocInit, so it opens no socket.
cd "$(dirname "$0")/../.." || exit 1
top=$PWD
arch=$(basename "${JF_BIN:-bin/linux-x86_64}")

path_of() {
    sed -n "s/^epicsEnvSet(\"$1\",\"\(.*\)\")/\1/p" iocBoot/iocStandalone/envPaths
}

skip() {
    printf '%s\n' 1..1 "ok 1 # SKIP $1"
    exit
}

check() {
    "${@:3}" || printf 'not '
    echo "ok $1 - $2"
}

holds_its_libraries() {
    [ -x "$program" ] && ! ldd "$program" | grep -E 'JFAnalysis|jfAnalysis|libCom|cudart|not found'
}

makes_the_plugin() {
    "$program" 2>&1 <<EOT | grep -q '^ANA1 '
dbLoadDatabase("$work/site/dbd/site.dbd")
site_registerRecordDeviceDriver(pdbbase)
jfReplayConfigure("CAM1")
NDJFAnalysisConfigure("ANA1", 20, 0, "CAM1", 0)
asynReport(0, "ANA1")
EOT
}

[ -f "lib/$arch/libNDJFAnalysis.a" ] || skip "the plugin is not built: ADCORE is not set"
[ -f "$(path_of EPICS_BASE)/lib/$arch/libCom.a" ] || skip "this EPICS base has no static libraries"
! nm -u "lib/$arch/libNDJFAnalysis.a" 2>/dev/null | grep -q '__[at]san_\|__ubsan_' ||
    skip "a site's IOC has no sanitizer"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
program=$work/site/bin/$arch/site

echo 1..3
check 1 "it links" tests/support/site_application "$top" "$work/site" STATIC_BUILD=YES HOST_OPT=NO
check 2 "it needs no shared library of EPICS's, CUDA's or ours" holds_its_libraries
check 3 "it makes the plugin" makes_the_plugin
