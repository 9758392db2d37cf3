#!/usr/bin/env bash
# gemmi.sh [FOLDER]: prints the include folder of a gemmi that is headers alone, as 0.5 is, or nothing.
for folder in "$@" "$(realpath -m "$(dirname "$0")/../.deps/include")" /usr/local/include /usr/include; do
    if grep -qs GEMMI_WRITE_IMPLEMENTATION "$folder/gemmi/mtz.hpp"; then
        echo "$folder"
        break
    fi
done
