#include "analyser/lists.h"

static const char *const profile_columns[] = {"q", "intensity"};

static size_t bin_count(const jf_result *result)
{
    return result->profile.bins;
}

static void fill_bin(const jf_result *result, size_t row, double *values)
{
    values[0] = result->profile.first_q + (double)row * result->profile.step_q;
    values[1] = result->profile.values[row];
}

static const jf_list_format profile_format = {"profile", profile_columns, JF_COUNT(profile_columns),
                                              bin_count, fill_bin};

const jf_list_use jf_lists[] = {
    {&jf_spot_format, 1024, .needs_pixels = true, .recorded = true},
    {&jf_reflection_format, 1024, .needs_pixels = false},
    {&jf_intensity_format, 1024, .needs_pixels = true, .recorded = true},
    {&jf_lattice_format, JF_MAX_LATTICES, .needs_pixels = true, .recorded = true, .precise = true},
    {&profile_format, 1024, .needs_pixels = true, .recorded = true},
    {&jf_shell_format, JF_MAX_SHELLS, .needs_pixels = true, .recorded = true},
};

const size_t jf_list_count = JF_COUNT(jf_lists);
_Static_assert(JF_COUNT(jf_lists) <= JF_MAX_LISTS, "JF_MAX_LISTS is too small");
