#include "support/agreement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/scenes.h"

static bool strong_agrees(const plain_image *image, const bool *strong, const jf_bitmap *found)
{
    if (!found->words)
        return differs("the frame has no strong-pixel map");
    for (uint32_t y = 0; y < image->window.height; y++)
        for (uint32_t x = 0; x < found->pitch * 32; x++) {
            const size_t i = (size_t)y * image->window.width + x;
            const bool inside = x < image->window.width, expected = inside && strong[i];
            if (jf_bit(found->words, found->pitch, x, y) != expected)
                return differs("pixel (%u, %u), of value %d, should %sbe strong", x, y,
                               inside ? image->values[i] : 0, expected ? "" : "not ");
        }
    return true;
}

static jf_error describe_spot(const jf_spot *spot)
{
    jf_error line;
    jf_error_set(&line,
                 "(%.17g, %.17g), %" PRId64 " counts in %u pixels, box %u-%u x %u-%u, "
                 "peak %d at (%u, %u), flags %u",
                 spot->x, spot->y, spot->intensity, spot->pixels, spot->left, spot->right,
                 spot->top, spot->bottom, spot->peak, spot->peak_x, spot->peak_y,
                 spot->flags & ~(uint32_t)JF_SPOT_MATCHED);
    return line;
}

static bool spot_agrees(const jf_spot *found, const jf_spot *expected, const jf_model *model)
{
    const jf_error is = describe_spot(found), should_be = describe_spot(expected);
    if (strcmp(is.text, should_be.text) != 0)
        return differs("a spot is %s, and should be %s", is.text, should_be.text);
    const double d = model->has_geometry ? plain_d(&model->geometry, found->x, found->y) : 0;
    return d > 1e6 || fabs(found->d - d) <= 1e-6 * d ||
           differs("a spot's d is %.8g, not %.8g", found->d, d);
}

static bool counts_agree(const jf_scalars *found, const plain_spots *expected,
                         const plain_image *image)
{
    int32_t saturated = 0;
    for (size_t i = 0; i < image->count; i++)
        saturated += image->values[i] == PLAIN_SATURATED;
    const struct {
        const char *name;
        int32_t is, should_be;
    } counts[] = {{"status", found->status, expected->crowded ? JF_FRAME_CROWDED : JF_FRAME_OK},
                  {"strong pixels", found->strong, (int32_t)expected->strong},
                  {"saturated pixels", found->saturated, saturated},
                  {"spots found", found->spots_found, (int32_t)expected->found},
                  {"spots kept", found->spots, (int32_t)expected->count},
                  {"the flag for a cut", found->spots_cut, expected->found > expected->count}};
    for (size_t i = 0; i < JF_COUNT(counts); i++)
        if (counts[i].is != counts[i].should_be)
            return differs("%s: %d, not %d", counts[i].name, counts[i].is, counts[i].should_be);
    return true;
}

bool spots_agree(const pipeline_fixture *bench, jf_frame frame, const outcome *found)
{
    /* A gain of 1 lets Adaptive take one from the frames. */
    jf_config used = bench->config;
    if (used.spots.algorithm == JF_ADAPTIVE && used.spots.gain == 1)
        used.spots.gain = found->gain;
    const jf_config *config = &used;
    plain_image image = plain_classify(&frame, config);
    jf_rings *rings =
        config->spots.algorithm == JF_ADAPTIVE ? pipeline_rings(bench, image.window) : NULL;
    bool *strong = plain_threshold(&image, config, rings);
    plain_find_overflows(&image, strong, config);
    const plain_spots expected = plain_find_spots(&image, strong, config);
    bool same = strong_agrees(&image, strong, &found->strong) &&
                counts_agree(&found->scalars, &expected, &image);
    for (size_t i = 0; same && i < expected.count; i++)
        same = spot_agrees(&found->spots[i], &expected.list[i], &config->model);
    if (!same)
        testDiag("on %u x %u %s pixels at (%u, %u), trusted from %d to %d, markers %d. %s",
                 frame.width, frame.height, jf_pixel_type_name(frame.type), frame.offset_x,
                 frame.offset_y, config->input.trusted_min, config->input.trusted_max,
                 config->input.markers, found->message.text);
    free(expected.list);
    free(strong);
    jf_rings_destroy(rings);
    plain_image_free(&image);
    return same;
}

void learner_add_earlier(plain_learner *learner, const pipeline_fixture *bench, jf_frame frame,
                         const outcome *found)
{
    jf_error error;
    const plain_image image = plain_classify(&frame, &bench->config);
    if (!learner->rings) {
        learner->rings = pipeline_rings(bench, image.window);
        require(jf_defect_sums_create(&learner->sums, learner->rings->count * JF_SECTORS,
                                      image.count, &error),
                &error);
    }
    plain_learn(&learner->sums, &image, learner->rings, &bench->config.defects);
    free(learner->masked);
    learner->masked = image.masked;
    learner->history.trusted_max = image.trusted_max;
    learner->history.may_overflow = image.may_overflow;
    jf_scenes_add(&learner->scenes, found->spots, found->scalars.spots);
    learner->history.has_other_scenes = jf_scenes_have_changed(&learner->scenes);
    free(image.values);
    free(image.all_ones);
}

void learner_add(plain_learner *learner, const pipeline_fixture *bench, jf_frame frame)
{
    learner_add_earlier(learner, bench, frame, &bench->last);
}

void learner_free(plain_learner *learner)
{
    jf_rings_destroy(learner->rings);
    jf_defect_sums_free(&learner->sums);
    free(learner->masked);
    *learner = (plain_learner){0};
}

static jf_error describe_pixel(const jf_pixel_sums *sums)
{
    jf_error line;
    jf_error_set(&line, "V %" PRId64 ", Le %" PRId64 ", H %u, E %u, Eu %u", sums->value,
                 sums->error_level, sums->lit, sums->errors, sums->usable_errors);
    return line;
}

bool sums_are_equal(const jf_defect_sums *found, const jf_defect_sums *expected)
{
    if (found->frames != expected->frames || found->cell_count != expected->cell_count ||
        found->pixel_count != expected->pixel_count)
        return differs("the sums hold %" PRIu64 " frames of %zu cells, not %" PRIu64 " of %zu",
                       found->frames, found->cell_count, expected->frames, expected->cell_count);
    for (size_t i = 0; i < found->cell_count; i++) {
        const jf_cell_sums *is = &found->cells[i], *should_be = &expected->cells[i];
        if (memcmp(is, should_be, sizeof *is) != 0)
            return differs("cell %zu is off by Fc %" PRId64 ", L %" PRId64 ", Lambda %" PRId64, i,
                           is->frames - should_be->frames, is->level - should_be->level,
                           is->local_level - should_be->local_level);
    }
    for (size_t i = 0; i < found->pixel_count; i++)
        if (memcmp(&found->pixels[i], &expected->pixels[i], sizeof(jf_pixel_sums)) != 0)
            return differs("pixel %zu has %s, and should have %s", i,
                           describe_pixel(&found->pixels[i]).text,
                           describe_pixel(&expected->pixels[i]).text);
    return true;
}

bool sums_agree(pipeline_fixture *bench, const plain_learner *learner)
{
    jf_defect_sums sums = pipeline_sums(bench);
    const bool same = sums_are_equal(&sums, &learner->sums);
    jf_defect_sums_free(&sums);
    return same;
}

static bool verdict_agrees(const jf_defect *found, const plain_learner *learner, uint32_t pixel,
                           jf_verdict verdict)
{
    const jf_window window = learner->rings->layout.window;
    const uint32_t x = window.x + pixel % window.width, y = window.y + pixel / window.width;
    const jf_pixel_sums *own = &learner->sums.pixels[pixel];
    const int64_t frames = learner->sums.cells[learner->rings->cell_of[pixel]].frames;
    if (found->x != x || found->y != y || found->verdict != verdict)
        return differs("verdict %d on (%u, %u) should be %d on (%u, %u), which has %s",
                       found->verdict, found->x, found->y, verdict, x, y, describe_pixel(own).text);
    return !found->has_evidence ||
           (found->lit == own->lit && found->errors == own->errors &&
            found->seen == frames - own->usable_errors) ||
           differs("the evidence on (%u, %u) is not that of its sums", x, y);
}

bool verdicts_agree(pipeline_fixture *bench, const plain_learner *learner,
                    size_t tally[JF_VERDICTS])
{
    size_t count, next = 0;
    jf_defect *found = pipeline_verdicts(bench, false, &count);
    jf_verdict *expected = plain_judge(&learner->sums, learner->masked, learner->rings,
                                       &bench->config.defects, learner->history);
    bool same = true;
    for (uint32_t i = 0; same && i < learner->sums.pixel_count; i++) {
        if (expected[i] == JF_SOUND)
            continue;
        same =
            verdict_agrees(next < count ? &found[next] : &(jf_defect){0}, learner, i, expected[i]);
        next++;
        if (tally)
            tally[expected[i]]++;
    }
    free(expected);
    free(found);
    return same && (next == count || differs("there are %zu verdicts, not %zu", count, next));
}

static const jf_reflection *find_row(const jf_reflection *all, size_t count,
                                     const jf_reflection *row)
{
    for (const jf_reflection *own = all; own < all + count; own++)
        if (own->x == row->x && own->y == row->y && own->h == row->h && own->k == row->k &&
            own->l == row->l)
            return own;
    return NULL;
}

static bool same_intensity(const jf_intensity *found, const jf_intensity *plain)
{
    return fabs(found->intensity - plain->intensity) < 1e-4 &&
           fabs(found->sigma / plain->sigma - 1) < 1e-9 &&
           fabsf(found->background - plain->background) <= 1e-6F * fabsf(plain->background);
}

bool intensities_agree(const pipeline_fixture *bench, jf_frame frame, const outcome *found,
                       const jf_reflection *all, size_t count)
{
    plain_image image = plain_classify(&frame, &bench->config);
    const jf_intensity *next = found->intensities, *end = next + found->scalars.integrated;
    bool same = true;
    for (uint32_t i = 0; same && i < (uint32_t)found->scalars.predicted; i++) {
        const jf_reflection *own = find_row(all, count, &found->reflections[i]);
        const bool listed = next < end && next->reflection == i;
        jf_intensity plain = {0};
        if (!own || listed != plain_integrate(&image, &bench->config, all, count, own, &plain))
            same = differs("reflection %u should %sbe integrated", i, listed ? "not " : "");
        else if (listed && !same_intensity(next, &plain))
            same = differs("reflection %u has %g +- %g, not %g +- %g", i, next->intensity,
                           next->sigma, plain.intensity, plain.sigma);
        next += listed;
    }
    plain_image_free(&image);
    return same && (next == end || differs("there are intensities of no reflection"));
}
