#!/usr/bin/env bash
# Installs from conda-forge, into .deps and without root, whatever the build needs and lacks.
set -eu
cd "$(dirname "$0")/.."
configure/locate.sh

release_sets() {
    cat configure/RELEASE.local configure/RELEASE.auto 2>/dev/null | grep -Eq "^ *$1 *= *[^ ]"
}

has_header() {
    echo "#include <$1>" | gcc -E -I.deps/include - >/dev/null 2>&1
}

# from_conda_forge PREFIX ARGUMENT...
from_conda_forge() {
    local installer action=create
    installer=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "That needs micromamba, mamba or conda on the PATH; or see docs/install.md." >&2
        return 1
    }
    [ ! -d "$1/conda-meta" ] || action=install
    "$installer" "$action" --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# Only its headers are used, so what its programs need is kept out of .deps. conda-meta lets later
# packages be installed there.
install_gemmi() {
    echo "Installing into .deps: gemmi"
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    from_conda_forge "$work/gemmi" --no-deps gemmi=0.5.8 &&
        mkdir -p .deps/include .deps/conda-meta && touch .deps/conda-meta/history &&
        cp -r "$work/gemmi/include/gemmi" .deps/include
}

missing=()
release_sets EPICS_BASE || missing+=(epics-base=7.0)
# With ADCore, HDF5 must be the one that ADCore uses.
release_sets ADCORE || has_header hdf5.h || missing+=('hdf5=1.14.*=nompi*')
release_sets ADSUPPORT || has_header lz4.h || missing+=(lz4-c)
release_sets ADSUPPORT || has_header blosc.h || missing+=(blosc)
has_header png.h || missing+=(libpng)
has_header zlib.h || missing+=(zlib)
if [ ${#missing[@]} -gt 0 ]; then
    echo "Installing into .deps: ${missing[*]}"
    from_conda_forge "$PWD/.deps" "${missing[@]}"
    configure/locate.sh
fi

site_gemmi=$(sed -n 's/^ *GEMMI_INCLUDE *= *//p' configure/CONFIG_SITE.local 2>/dev/null || true)
[ -n "$(configure/gemmi.sh "$site_gemmi")" ] || install_gemmi ||
    echo "Going on without gemmi, and so without MTZ files and space groups." >&2
