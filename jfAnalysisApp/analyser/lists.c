#include "analyser/lists.h"

const jf_list_use jf_lists[] = {
    {&jf_spot_format, 1024, JF_IMAGE_LISTS, .needs_pixels = true, .recorded = true},
    {&jf_reflection_format, 1024, JF_IMAGE_LISTS, .needs_pixels = false},
    {&jf_intensity_format, 1024, JF_IMAGE_LISTS, .needs_pixels = true, .recorded = true},
    {&jf_lattice_format, JF_MAX_LATTICES, JF_IMAGE_LISTS, .needs_pixels = true, .recorded = true,
     .precise = true},
    {&jf_profile_format, 1024, JF_IMAGE_LISTS, .needs_pixels = true, .recorded = true},
    {&jf_shell_format, JF_MAX_SHELLS, JF_IMAGE_LISTS, .needs_pixels = true, .recorded = true},
    {&jf_cluster_format, 1024, JF_STRIP_LISTS, .needs_pixels = true, .recorded = true,
     .precise = true},
    {&jf_amplitude_format, 4096, JF_STRIP_LISTS, .needs_pixels = true},
    {&jf_photon_format, 1024, JF_PHOTON_LISTS, .needs_pixels = true, .recorded = true},
    {&jf_event_format, 4096, JF_EVENT_LISTS, .needs_pixels = true},
};

const size_t jf_list_count = JF_COUNT(jf_lists);
_Static_assert(JF_COUNT(jf_lists) <= JF_MAX_LISTS, "JF_MAX_LISTS is too small");

unsigned jf_list_families(const jf_config *config)
{
    if (config->input.mode == JF_INPUT_EVENTS)
        return JF_EVENT_LISTS;
    const unsigned merged = config->combines_events ? JF_EVENT_LISTS : 0;
    if (!jf_takes_images(config))
        return JF_STRIP_LISTS | merged;
    return JF_IMAGE_LISTS | (config->photons.enable ? JF_PHOTON_LISTS | merged : 0);
}
