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

install_packages() {
    local installer action=create names=${*#--no-deps}
    installer=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "Missing: ${names# }. Put micromamba, mamba or conda on the PATH to have that" \
            "installed into .deps, or see docs/install.md." >&2
        return 1
    }
    [ ! -d .deps/conda-meta ] || action=install
    echo "Installing into .deps: ${names# }"
    "$installer" "$action" --yes --quiet --prefix "$PWD/.deps" --override-channels \
        --channel conda-forge "$@"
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
    install_packages "${missing[@]}"
    configure/locate.sh
fi

# Only its headers are used, so it comes without its Python. All else builds without it.
site_gemmi=$(sed -n 's/^ *GEMMI_INCLUDE *= *//p' configure/CONFIG_SITE.local 2>/dev/null || true)
[ -n "$(configure/gemmi.sh $site_gemmi)" ] || install_packages --no-deps gemmi=0.5.8 ||
    echo "Going on without gemmi." >&2
