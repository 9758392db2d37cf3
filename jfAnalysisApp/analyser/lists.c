#include "analyser/lists.h"

const jf_list_use jf_lists[] = {
    {&jf_spot_format, 1024, .needs_pixels = true, .recorded = true},
    {&jf_reflection_format, 1024, .needs_pixels = false},
    {&jf_intensity_format, 1024, .needs_pixels = true, .recorded = true},
    {&jf_lattice_format, JF_MAX_LATTICES, .needs_pixels = true, .recorded = true, .precise = true},
    {&jf_profile_format, 1024, .needs_pixels = true, .recorded = true},
    {&jf_shell_format, JF_MAX_SHELLS, .needs_pixels = true, .recorded = true},
};

const size_t jf_list_count = JF_COUNT(jf_lists);
_Static_assert(JF_COUNT(jf_lists) <= JF_MAX_LISTS, "JF_MAX_LISTS is too small");
