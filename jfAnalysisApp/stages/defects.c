#include "stages/defects.h"

#include <stdio.h>
#include <stdlib.h>

#include "stages/verdicts.h"

bool jf_defect_sums_create(jf_defect_sums *sums, size_t cell_count, size_t pixel_count,
                           jf_error *error)
{
    *sums = (jf_defect_sums){.cell_count = cell_count,
                             .pixel_count = pixel_count,
                             .cells = jf_allocate(cell_count, sizeof *sums->cells, error),
                             .pixels = jf_allocate(pixel_count, sizeof *sums->pixels, error)};
    if (sums->cells && sums->pixels)
        return true;
    jf_defect_sums_free(sums);
    return false;
}

void jf_defect_sums_free(jf_defect_sums *sums)
{
    free(sums->cells);
    free(sums->pixels);
    *sums = (jf_defect_sums){0};
}

bool jf_defect_sums_agree(const jf_defect_sums *total, const jf_defect_sums *part, jf_error *error)
{
    if (total->fingerprint != part->fingerprint || total->cell_count != part->cell_count ||
        total->pixel_count != part->pixel_count)
        return jf_fail(error, "the defect sums were made with another mask, geometry or settings");
    if (total->frames + part->frames > JF_MAX_LEARNT_FRAMES)
        return jf_fail(error, "the defect sums would cover more than %d frames",
                       JF_MAX_LEARNT_FRAMES);
    return true;
}

bool jf_defect_sums_fold(jf_defect_sums *total, const jf_defect_sums *part, jf_error *error)
{
    if (!jf_defect_sums_agree(total, part, error))
        return false;
    total->frames += part->frames;
    for (size_t i = 0; i < part->cell_count; i++)
        jf_cell_sums_add(&total->cells[i], part->cells[i].frames, part->cells[i].level,
                         part->cells[i].local_level);
    for (size_t i = 0; i < part->pixel_count; i++)
        jf_pixel_sums_add(&total->pixels[i], &part->pixels[i]);
    return true;
}

static double log_factorial(double n)
{
    int sign;
    return lgamma_r(n + 1, &sign);
}

/* Climbs from the mean until the terms are negligible, then adds them up on the way back, so that
 * the tail is summed from its small end. */
uint32_t jf_least_lit(jf_chance chance, uint64_t frames, double bound)
{
    const double rate = ((double)chance.lit + 1) / ((double)chance.seen + 2);
    const double n = (double)frames, odds = rate / (1 - rate);
    double k = floor(n * rate);
    double term = exp(log_factorial(n) - log_factorial(k) - log_factorial(n - k) + k * log(rate) +
                      (n - k) * log1p(-rate));
    while (k < n && term > bound * 1e-17) {
        term *= (n - k) / (k + 1) * odds;
        k++;
    }
    double tail = term;
    while (k >= 0 && tail <= bound) {
        term *= k / (n - k + 1) / odds;
        tail += term;
        k--;
    }
    return (uint32_t)(k + 1);
}

const char *jf_verdict_name(jf_verdict verdict)
{
    static const char *const names[JF_VERDICTS] = {"sound",        "error", "hot",  "dead",
                                                   "intermittent", "patch", "patch"};
    return names[verdict];
}

void jf_defect_reason(const jf_defect *defect, char text[JF_TEXT_SIZE])
{
    static const char *const causes[JF_VERDICTS] = {"no fault found",
                                                    "unreadable on most frames",
                                                    "lit on most frames",
                                                    "far darker than its surroundings",
                                                    "lit more often than chance allows",
                                                    "one of many hot pixels that touch",
                                                    "one of many dark pixels that touch"};
    const char *cause = causes[defect->verdict];
    if (!defect->has_evidence)
        snprintf(text, JF_TEXT_SIZE, "%s", cause);
    else if (defect->verdict == JF_ERROR_PIXEL)
        snprintf(text, JF_TEXT_SIZE, "%s: %u errors", cause, defect->errors);
    else
        snprintf(text, JF_TEXT_SIZE, "%s: lit on %u of %u frames; %.4g counts a frame against %.4g",
                 cause, defect->lit, defect->seen, defect->mean, defect->expected);
}
