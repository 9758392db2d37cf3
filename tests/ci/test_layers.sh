#!/usr/bin/env bash
# Each rule of .ci/layers can fail, on a small tree that otherwise passes.
cd "$(dirname "$0")/../.." || exit 1
if ! hash git python3 2>/dev/null; then
    printf '%s\n' 1..1 "ok 1 # SKIP .ci/layers needs git and Python"
    exit
fi
layers=$PWD/.ci/layers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset "${!GIT_@}"
number=0

path_of() {
    [[ $1 = cuda/* || $1 = tests/* ]] && echo "$PWD/$1" || echo "$PWD/jfAnalysisApp/$1"
}

write() {
    mkdir -p "$(dirname "$(path_of "$1")")" && echo "$2" >>"$(path_of "$1")"
}

includes() {
    write "$2" "" && write "$1" "#include \"$2\""
}

# defines SOURCE FUNCTION [CALLED]: builds an object where the Makefiles would put it.
defines() {
    local object=jfAnalysisApp/src/O.test/${1%.*}.o
    [[ $1 != cli/* ]] || object=jfAnalysisApp/cli/O.test/$(basename "$1" .c).o
    write "$1" "void ${3:-$2}(void); void $2(void) { ${3:+$3();} }"
    mkdir -p "$(dirname "$object")"
    gcc -x c -c -MMD -MF "$object.deps" "$(path_of "$1")" -o "$object"
}

# gives MESSAGE COMMANDS: after the commands, that is all that is said. No message means a pass.
gives() {
    local said status
    number=$((number + 1))
    git init --quiet "$work/$number" && cd "$work/$number" || exit 1
    defines base/low.c low && eval "$2" || exit 1
    said=$("$layers" . 2>&1)
    status=$?
    [[ $status = $((${#1} > 0)) && $said = $1 && $said != *$'\n'* ]] ||
        { echo "# $said" && printf 'not '; }
    echo "ok $number - ${1:-it passes}"
}

fill() {
    mkdir -p "$1" && (cd "$1" && seq -f %g.h "$2" | xargs touch)
}

features='*features may not use each other'
echo 1..20
gives '' 'includes io/hdf5/a.h model/b.h; includes io/c.h io/hdf5/a.h; defines cli/d.c d low'
gives '' 'includes analyser/a.h analyser/inside.h; fill tests/many 40'
gives '' 'includes features/runs/grid/a.h features/runs/b.h
    includes features/all.c features/runs/grid/a.h
    includes features/cluster/c.h features/runs/b.h
    includes features/cluster/c.h features/recorder/d.h'
gives '*/base/a.h: includes */model/b.h, but base/ may not use model/' 'includes base/a.h model/b.h'
gives '*cpu/ may not use io/' 'includes cpu/a.h io/b.h'
gives '*base/ may not use model/' 'write model/b.h; write base/a.h "#include \"../model/b.h\""'
gives '*extra/ has no place in the order' 'includes extra/a.h base/b.h'
gives '*/io/a.c: uses b of */sim/b.c, but io/ may not use sim/' \
    'defines sim/b.c b; defines io/a.c a b'
gives 'cuda/a.cu: uses b of *' 'defines cpu/b.c b; defines cuda/a.cu a b'
gives '*/cli/a.c: uses b of *cli/ may not use op/' 'defines op/b.c b; defines cli/a.c a b'
gives '3 objects call each other in a circle: cuda/a.cu (b), cuda/b.cu (c), cuda/c.cu (a)' \
    'defines cuda/a.cu a b; defines cuda/b.cu b c; defines cuda/c.cu c a'
gives '2 objects call each other in a circle*' 'defines io/a.c a b; defines io/b.c b a'
gives "$features" 'includes features/preview/a.h features/runs/b.h'
gives "$features" 'defines features/runs/b.c b; defines features/events/a.c a b'
gives "$features" 'includes features/runs/grid/a.h features/runs/serial/b.h'
gives "$features" 'includes features/runs/a.h features/runs/grid/b.h'
gives "$features" 'includes features/cluster/a.h features/runs/grid/b.h'
gives '*/host/a.h: includes *, which is private to analyser/' 'includes host/a.h analyser/inside.h'
gives 'tests/many/: holds 41 source files*' 'fill tests/many 41'
gives '*has no objects*' 'rm -r jfAnalysisApp/src'
