#include "analyser/findings.h"

#include <stdlib.h>

enum { VISITED = 0x80 };

/* What a review holds while it runs. */
typedef struct review {
    jf_backend *backend;
    const jf_view *view;
    jf_tally tally;
    uint32_t *least_lit;
    jf_verdict_rule rule;
    uint8_t *map;
} review;

static uint64_t count_unmasked(const jf_bitmap *mask)
{
    uint64_t count = 0;
    for (size_t i = 0; i < (size_t)mask->pitch * mask->height; i++)
        count += mask->words[i] ? (uint64_t)__builtin_popcount(~mask->words[i]) : 32;
    return count;
}

static bool judge(review *work, const jf_defect_settings *settings, jf_error *error)
{
    const uint32_t rings = work->view->rings->count;
    work->tally.cells = jf_allocate(rings * JF_SECTORS, sizeof *work->tally.cells, error);
    work->tally.rings = jf_allocate(rings, sizeof *work->tally.rings, error);
    work->least_lit = jf_allocate(rings, sizeof *work->least_lit, error);
    if (!work->tally.cells || !work->tally.rings || !work->least_lit ||
        !work->backend->calls->tally(work->backend, &work->tally, error))
        return false;
    const double pixels = fmax((double)count_unmasked(work->view->mask), 1);
    for (uint32_t ring = 0; ring < rings; ring++)
        work->least_lit[ring] = jf_least_lit(work->tally.rings[ring], work->tally.frames,
                                             settings->false_rate / pixels);
    work->rule = (jf_verdict_rule){.frames = work->tally.frames,
                                   .min_frames = settings->min_frames,
                                   .well_spaced = settings->well_spaced,
                                   .dead_bar = log(pixels / settings->false_rate),
                                   .least_lit = work->least_lit};
    work->map = work->backend->calls->judge(work->backend, &work->rule, error);
    return work->map != NULL;
}

static bool list_verdicts(jf_findings *findings, const uint8_t *map, jf_error *error)
{
    enum { STRIDE = 64 };
    static const uint8_t all_sound[STRIDE];
    const uint32_t pixel_count = findings->window.width * findings->window.height;
    jf_buffer list = {0};
    for (uint32_t first = 0; first < pixel_count; first += STRIDE) {
        const uint32_t end = JF_MIN(first + STRIDE, pixel_count);
        if (end == first + STRIDE && memcmp(map + first, all_sound, STRIDE) == 0)
            continue;
        if (!jf_buffer_reserve(&list, (findings->count + STRIDE) * sizeof(jf_finding), error))
            return false;
        findings->all = list.data;
        for (uint32_t index = first; index < end; index++)
            if (map[index] != JF_SOUND)
                findings->all[findings->count++] = (jf_finding){index, map[index]};
    }
    return true;
}

/* Visits the pixels that touch `seed` and share its verdict, and lists them in `members`. */
static size_t flood(uint8_t *map, jf_window window, uint32_t seed, uint32_t *members)
{
    const uint8_t verdict = map[seed];
    size_t count = 0;
    members[count++] = seed;
    map[seed] |= VISITED;
    for (size_t next = 0; next < count; next++) {
        const jf_box box = jf_box_around(window.width, window.height, members[next] % window.width,
                                         members[next] / window.width, 1);
        for (uint32_t y = box.top; y <= box.bottom; y++)
            for (uint32_t index = y * window.width + box.left;
                 index <= y * window.width + box.right; index++)
                if (map[index] == verdict) {
                    map[index] |= VISITED;
                    members[count++] = index;
                }
    }
    return count;
}

static bool find_patches(jf_findings *findings, uint8_t *map, size_t most_pixels, jf_error *error)
{
    uint32_t *members = jf_allocate(findings->count, sizeof *members, error);
    if (!members)
        return false;
    for (jf_finding *finding = findings->all; finding < findings->all + findings->count;
         finding++) {
        const uint8_t verdict = map[finding->index];
        if (verdict == JF_HOT || verdict == JF_DEAD) {
            const size_t count = flood(map, findings->window, finding->index, members);
            for (size_t i = 0; count > most_pixels && i < count; i++)
                map[members[i]] = verdict == JF_HOT ? JF_HOT_PATCH : JF_DEAD_PATCH;
        }
        finding->verdict = (jf_verdict)(map[finding->index] & ~VISITED);
    }
    free(members);
    return true;
}

static void count_verdicts(jf_findings *findings)
{
    int32_t of[JF_VERDICTS] = {0};
    for (size_t i = 0; i < findings->count; i++)
        of[findings->all[i].verdict]++;
    findings->counts = (jf_defect_counts){.hot = of[JF_HOT],
                                          .dead = of[JF_DEAD],
                                          .error = of[JF_ERROR_PIXEL],
                                          .intermittent = of[JF_INTERMITTENT],
                                          .patch = of[JF_HOT_PATCH] + of[JF_DEAD_PATCH]};
}

/* The share of pixels in cells where even a pixel that never counts could not be called dead. */
static double share_too_dark(const review *work)
{
    const jf_rings *rings = work->view->rings;
    double dark = 0, seen = 0;
    for (uint32_t cell = 0; cell < rings->count * JF_SECTORS; cell++) {
        const jf_cell_sums *sums = &work->tally.cells[cell];
        const double pixels =
            sums->frames ? rings->cell_start[cell + 1] - rings->cell_start[cell] : 0;
        seen += pixels;
        dark += jf_expected_counts(sums) < work->rule.dead_bar ? pixels : 0;
    }
    return seen > 0 ? dark / seen : 1;
}

static uint32_t index_of(jf_window window, const jf_defect *defect)
{
    return (defect->y - window.y) * window.width + defect->x - window.x;
}

static void attach_evidence(jf_defect *defect, const jf_cell_sums *cell, const jf_pixel_sums *pixel)
{
    const int64_t seen = jf_seen(cell, pixel);
    defect->has_evidence = true;
    defect->seen = (uint32_t)seen;
    defect->lit = pixel->lit;
    defect->errors = pixel->errors;
    defect->mean = (double)pixel->value / (double)JF_MAX(seen, 1);
    defect->expected = (double)cell->local_level / (double)JF_MAX(cell->frames, 1);
}

static bool gather_evidence(jf_findings *findings, const review *work, jf_error *error)
{
    size_t count = 0;
    findings->detailed = jf_findings_list(findings, JF_MAX_EVIDENCE, &count, error);
    uint32_t *indices = jf_allocate(count, sizeof *indices, error);
    jf_pixel_sums *sums = jf_allocate(count, sizeof *sums, error);
    bool ok = findings->detailed && indices && sums;
    for (size_t i = 0; ok && i < count; i++)
        indices[i] = index_of(findings->window, &findings->detailed[i]);
    ok = ok && work->backend->calls->read_pixels(work->backend, indices, count, sums, error);
    for (size_t i = 0; ok && i < count; i++)
        attach_evidence(&findings->detailed[i],
                        &work->tally.cells[work->view->rings->cell_of[indices[i]]], &sums[i]);
    findings->detailed_count = count;
    free(indices);
    free(sums);
    return ok;
}

bool jf_findings_make(jf_findings *findings, jf_backend *backend, const jf_view *view,
                      const jf_defect_settings *settings, jf_error *error)
{
    review work = {.backend = backend, .view = view};
    *findings = (jf_findings){.window = view->window};
    bool ok = judge(&work, settings, error) && list_verdicts(findings, work.map, error) &&
              find_patches(findings, work.map, (size_t)settings->patch_pixels, error);
    if (ok) {
        count_verdicts(findings);
        findings->frames = work.tally.frames;
        findings->too_dark_for_dead = share_too_dark(&work);
        ok = gather_evidence(findings, &work, error);
    }
    free(work.tally.cells);
    free(work.tally.rings);
    free(work.least_lit);
    if (!ok)
        jf_findings_free(findings);
    return ok;
}

void jf_findings_free(jf_findings *findings)
{
    free(findings->all);
    free(findings->detailed);
    *findings = (jf_findings){0};
}

jf_defect *jf_findings_list(const jf_findings *findings, size_t limit, size_t *count,
                            jf_error *error)
{
    const jf_window window = findings->window;
    const size_t others = findings->count - (size_t)findings->counts.error;
    size_t errors_left = limit > others ? limit - others : 0, detail = 0;
    jf_defect *list = jf_allocate(JF_MIN(limit, findings->count), sizeof *list, error);
    *count = 0;
    for (size_t i = 0; list && i < findings->count && *count < limit; i++) {
        const jf_finding finding = findings->all[i];
        if (finding.verdict == JF_ERROR_PIXEL && errors_left == 0)
            continue;
        errors_left -= finding.verdict == JF_ERROR_PIXEL;
        while (detail < findings->detailed_count &&
               index_of(window, &findings->detailed[detail]) < finding.index)
            detail++;
        const bool detailed = detail < findings->detailed_count &&
                              index_of(window, &findings->detailed[detail]) == finding.index;
        list[(*count)++] = detailed ? findings->detailed[detail]
                                    : (jf_defect){.x = window.x + finding.index % window.width,
                                                  .y = window.y + finding.index / window.width,
                                                  .verdict = finding.verdict};
    }
    return list;
}

uint32_t jf_mask_word_of(jf_verdict verdict, const jf_defect_settings *settings)
{
    switch (verdict) {
    case JF_ERROR_PIXEL:
        return JF_MASK_DEAD;
    case JF_HOT:
        return JF_MASK_OVER_RESPONDING;
    case JF_DEAD:
        return JF_MASK_UNDER_RESPONDING;
    case JF_INTERMITTENT:
        return settings->mask_intermittent ? JF_MASK_NOISY : 0;
    case JF_HOT_PATCH:
        return settings->mask_patches ? JF_MASK_OVER_RESPONDING : 0;
    case JF_DEAD_PATCH:
        return settings->mask_patches ? JF_MASK_UNDER_RESPONDING : 0;
    default:
        return 0;
    }
}
