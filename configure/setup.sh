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

missing=()
release_sets EPICS_BASE || missing+=(epics-base=7.0)
# With ADCore, HDF5 must be the one that ADCore uses.
release_sets ADCORE || has_header hdf5.h || missing+=('hdf5=1.14.*=nompi*')
release_sets ADSUPPORT || has_header lz4.h || missing+=(lz4-c)
release_sets ADSUPPORT || has_header blosc.h || missing+=(blosc)
has_header png.h || missing+=(libpng)
has_header zlib.h || missing+=(zlib)
[ ${#missing[@]} -gt 0 ] || exit 0

installer=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Missing: ${missing[*]}. Put micromamba, mamba or conda on the PATH to have them" \
        "installed into .deps, or see docs/install.md." >&2
    exit 1
}
action=create
[ ! -d .deps/conda-meta ] || action=install
echo "Installing into .deps: ${missing[*]}"
"$installer" "$action" --yes --quiet --prefix "$PWD/.deps" --override-channels \
    --channel conda-forge "${missing[@]}"
configure/locate.sh
