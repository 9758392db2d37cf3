/* From accepted strips to clusters, by the three-threshold rule of the CMS tracker. A cluster
 * belongs to the word of its first accepted strip, so words are independent of each other. */
#ifndef JF_STAGES_STRIPS_CLUSTERS_H
#define JF_STAGES_STRIPS_CLUSTERS_H

#include "stages/strips/marking.h"

#define JF_NO_STRIP UINT32_MAX

/* Strips are numbered within this module. */
typedef struct jf_strip_scan {
    const jf_strip_event *event;
    jf_strip_module module;
    uint32_t origin; /* the first strip of the word in hand */
} jf_strip_scan;

typedef struct jf_candidate_sums {
    uint32_t first, last; /* accepted strips */
    bool seeded;
    float noise_squared;
    uint64_t readings, charge;
    uint64_t moment; /* of the amplitudes about `first` */
} jf_candidate_sums;

JF_SHARED jf_strip_scan jf_scan_of(const jf_strip_event *event, uint32_t word)
{
    const jf_strip_module module = event->modules[event->word_modules[word]];
    const jf_strip_scan scan = {event, module, (word - module.first_word) * JF_WORD_STRIPS};
    return scan;
}

JF_SHARED uint32_t jf_accepted_word(const jf_strip_scan *scan, uint32_t strip)
{
    return scan->event->accepted[scan->module.first_word + strip / JF_WORD_STRIPS];
}

JF_SHARED bool jf_strip_is_bad(const jf_strip_scan *scan, uint32_t strip)
{
    return jf_constants_of(scan->event, scan->module.first_strip + strip).gain < 0;
}

JF_SHARED uint32_t jf_accepted_reading(const jf_strip_scan *scan, uint32_t strip)
{
    const jf_strip_event *event = scan->event;
    const uint32_t index = scan->module.first_strip + strip;
    return event->packed ? event->unpacked[index]
                         : (uint32_t)jf_strip_reading(event->type, event->data, index);
}

/* The farthest that two strips can be apart and still join. */
JF_SHARED uint32_t jf_strip_reach(const jf_strip_rule *rule)
{
    return JF_MAX(rule->holes, rule->bad_run) + 1;
}

/* For two successive accepted strips. */
JF_SHARED bool jf_strips_join(const jf_strip_scan *scan, uint32_t left, uint32_t right)
{
    const uint32_t gap = right - left - 1;
    if (gap <= scan->event->rule.holes)
        return true;
    if (gap > scan->event->rule.bad_run)
        return false;
    for (uint32_t strip = left + 1; strip < right; strip++)
        if (!jf_strip_is_bad(scan, strip))
            return false;
    return true;
}

/* The accepted strip that follows this one in its candidate, or JF_NO_STRIP. */
JF_SHARED uint32_t jf_next_joined(const jf_strip_scan *scan, uint32_t strip)
{
    const uint32_t end =
        JF_MIN(strip + jf_strip_reach(&scan->event->rule) + 1, scan->module.strips);
    for (uint32_t at = strip + 1; at < end; at += JF_WORD_STRIPS - at % JF_WORD_STRIPS) {
        const uint32_t later = jf_accepted_word(scan, at) >> at % JF_WORD_STRIPS;
        if (later) {
            const uint32_t next = at + jf_lowest_bit(later);
            return jf_strips_join(scan, strip, next) ? next : JF_NO_STRIP;
        }
    }
    return JF_NO_STRIP;
}

JF_SHARED bool jf_begins_candidate(const jf_strip_scan *scan, uint32_t strip)
{
    const uint32_t least = strip - JF_MIN(strip, jf_strip_reach(&scan->event->rule));
    for (uint32_t end = strip; end > least; end = (end - 1) / JF_WORD_STRIPS * JF_WORD_STRIPS) {
        const uint32_t at = end - 1;
        const uint32_t earlier = jf_accepted_word(scan, at) << (31 - at % JF_WORD_STRIPS);
        if (earlier)
            return !jf_strips_join(scan, at - (31 - jf_highest_strip(earlier)), strip);
    }
    return true;
}

JF_SHARED uint32_t jf_strip_amplitude(const jf_strip_rule *rule, uint32_t reading, float gain)
{
    const float corrected = floorf((float)reading / gain + 0.5F);
    if (!rule->saturation_codes)
        return corrected < (float)JF_PAST_ANY_READING ? (uint32_t)corrected : UINT32_MAX;
    return reading > 253      ? reading
           : corrected > 1022 ? 255
           : corrected > 253  ? 254
                              : (uint32_t)corrected;
}

/* Returns the strip's amplitude. */
JF_SHARED uint32_t jf_candidate_add(const jf_strip_scan *scan, jf_candidate_sums *sums,
                                    uint32_t strip)
{
    const jf_strip_rule *rule = &scan->event->rule;
    const jf_strip_constants own = jf_constants_of(scan->event, scan->module.first_strip + strip);
    const uint32_t reading = jf_accepted_reading(scan, strip);
    const uint32_t amplitude = jf_strip_amplitude(rule, reading, own.gain);
    sums->last = strip;
    sums->seeded = sums->seeded || reading >= jf_strip_threshold(own.noise, rule->seed_threshold);
    sums->noise_squared += own.noise * own.noise;
    sums->readings += reading;
    sums->charge += amplitude;
    sums->moment += (uint64_t)(strip - sums->first) * amplitude;
    return amplitude;
}

JF_SHARED bool jf_candidate_survives(const jf_strip_rule *rule, const jf_candidate_sums *sums)
{
    const float total = (float)sums->readings;
    /* Negated, so that a threshold of 0 passes even a noise whose square is infinite. */
    const bool strong = !(sums->noise_squared * rule->cluster_threshold_squared > total * total);
    return sums->seeded && strong && sums->charge > 0 &&
           (rule->charge_cut == 0 || (float)sums->charge * rule->per_thickness > rule->charge_cut);
}

/* Sums the candidate that begins at `first`, and tells whether it is a cluster. */
JF_SHARED bool jf_judge_candidate(const jf_strip_scan *scan, uint32_t first,
                                  jf_candidate_sums *sums)
{
    const jf_candidate_sums none = {first, first, false, 0, 0, 0, 0};
    *sums = none;
    for (uint32_t strip = first; strip != JF_NO_STRIP; strip = jf_next_joined(scan, strip)) {
        if (strip - first >= scan->event->rule.max_width)
            return false;
        jf_candidate_add(scan, sums, strip);
    }
    return jf_candidate_survives(&scan->event->rule, sums);
}

JF_SHARED uint32_t jf_bad_strips_before(const jf_strip_scan *scan, uint32_t strip)
{
    uint32_t count = 0;
    while (count < JF_MIN(scan->event->rule.adjacent_bad, strip) &&
           jf_strip_is_bad(scan, strip - count - 1))
        count++;
    return count;
}

JF_SHARED uint32_t jf_bad_strips_after(const jf_strip_scan *scan, uint32_t strip)
{
    uint32_t count = 0;
    while (count < JF_MIN(scan->event->rule.adjacent_bad, scan->module.strips - strip - 1) &&
           jf_strip_is_bad(scan, strip + count + 1))
        count++;
    return count;
}

/* The last bin also takes every greater charge. Threads of a GPU share their spectrum. */
JF_SHARED void jf_add_to_spectrum(const jf_strip_rule *rule, uint64_t charge, uint32_t *spectrum)
{
    const uint64_t bin = JF_MIN(charge / rule->spectrum_step, rule->spectrum_bins - 1);
#ifdef __CUDA_ARCH__
    atomicAdd(&spectrum[bin], 1U);
#else
    spectrum[bin]++;
#endif
}

/* The strips of a word that may begin a candidate: those with no accepted neighbour before them. */
JF_SHARED uint32_t jf_run_starts(uint32_t accepted)
{
    return accepted & ~(accepted << 1);
}

JF_SHARED uint32_t jf_width_with_bad(const jf_strip_scan *scan, uint32_t first, uint32_t last)
{
    return jf_bad_strips_before(scan, first) + last - first + 1 + jf_bad_strips_after(scan, last);
}

/* The second pass. Returns the width of the cluster that begins at an accepted strip, or 0. */
JF_SHARED uint32_t jf_count_cluster(const jf_strip_scan *scan, uint32_t start, uint32_t *spectrum)
{
    jf_candidate_sums sums;
    if (!jf_begins_candidate(scan, start) || !jf_judge_candidate(scan, start, &sums))
        return 0;
    jf_add_to_spectrum(&scan->event->rule, sums.charge, spectrum);
    return jf_width_with_bad(scan, start, sums.last);
}

/* The third pass, for a cluster's first accepted strip. Writes its amplitudes from `offset` on. */
JF_SHARED jf_strip_cluster jf_make_cluster(const jf_strip_scan *scan, uint32_t start,
                                           uint32_t *amplitudes, uint32_t offset)
{
    const uint32_t first = start - jf_bad_strips_before(scan, start);
    jf_candidate_sums sums = {first, first, false, 0, 0, 0, 0};
    uint32_t width = 0;
    for (uint32_t strip = start; strip != JF_NO_STRIP; strip = jf_next_joined(scan, strip)) {
        while (first + width < strip)
            amplitudes[offset + width++] = 0;
        amplitudes[offset + width++] = jf_candidate_add(scan, &sums, strip);
    }
    for (uint32_t bad = jf_bad_strips_after(scan, sums.last); bad > 0; bad--)
        amplitudes[offset + width++] = 0;
    const float barycentre = (float)first + (float)sums.moment / (float)sums.charge + 0.5F;
    const uint32_t centre = scan->module.first_strip + JF_MIN((uint32_t)barycentre, sums.last);
    const jf_strip_cluster cluster = {scan->module.number, first,      width, centre,
                                      sums.charge,         barycentre, offset};
    return cluster;
}

#endif
