#include "refine/sample.h"

enum { LEAST_SPAN = 3, MOST_SPAN = 1 << 30, SPOTS_IN_WINDOW = 150, CHORD_BINS = 1024 };
static const double window_degrees = 5, thinning = 0.8;

static void clear(jf_sample *sample, int64_t number)
{
    jf_interval *interval = &sample->intervals[number % JF_INTERVALS];
    interval->number = number, interval->frames = 0, interval->share = 1, interval->count = 0;
}

void jf_sample_begin(jf_sample *sample, const jf_model *given, int64_t first)
{
    const double span = round(JF_INTERVAL_DEGREES / fabs(given->scan.step));
    sample->given = *given;
    sample->layout = jf_module_layout_of(&given->geometry);
    sample->frames = (jf_range){first, first};
    sample->span = (int64_t)fmin(fmax(span, LEAST_SPAN), MOST_SPAN);
    clear(sample, 0);
}

void jf_sample_add_frame(jf_sample *sample, int64_t number)
{
    const int64_t last = jf_interval_of(sample, number);
    for (int64_t i = jf_interval_of(sample, sample->frames.end - 1) + 1; i <= last; i++)
        clear(sample, i);
    sample->intervals[last % JF_INTERVALS].frames++;
    sample->frames.end = number + 1;
}

static void thin_out(jf_interval *interval)
{
    const size_t count = interval->count;
    interval->share *= thinning;
    interval->count = 0;
    for (size_t i = 0; i < count; i++)
        if (interval->spots[i].key < interval->share)
            interval->spots[interval->count++] = interval->spots[i];
}

static jf_observed observe(const jf_sample *sample, const jf_joined *spot, double z, float key)
{
    const jf_peak *peak = &spot->peak;
    const jf_geometry *geometry = &sample->given.geometry;
    const jf_ray ray = jf_pixel_to_ray(geometry, peak->x, peak->y, JF_AT_DEPTH);
    const double angle = jf_sample_angle(sample, z) * JF_DEGREE;
    return (jf_observed){.z = z,
                         .x = (float)(ray.x / geometry->pixel_x),
                         .y = (float)(ray.y / geometry->pixel_y),
                         .cosine = (float)cos(angle),
                         .sine = (float)sin(angle),
                         .wavelength = (float)peak->wavelength,
                         .intensity = (float)JF_MAX(peak->intensity, 1),
                         .centroid = (float)(peak->angle - z),
                         .spread = (float)peak->spread,
                         .chord = (float)jf_length(jf_subtract(ray.direction, geometry->beam)),
                         .key = key,
                         .frames = (uint16_t)JF_MIN(spot->frames, UINT16_MAX),
                         .module = (uint8_t)jf_module_at(&sample->layout, peak->x, peak->y),
                         .is_cut = spot->cuts > 0};
}

/* A cut spot's centroid is biased. But the reflections that reach a frame are centred as often
 * before it as after it, so that frame's place is not. */
void jf_sample_offer(jf_sample *sample, const jf_joined *spot)
{
    const double z = spot->cuts > 0 ? spot->edges / spot->cuts : spot->peak.angle;
    const float key = (float)(sample->offered++ * 2654435769U) * 0x1p-32F;
    if (!jf_range_holds(sample->frames, z) || !isfinite(spot->peak.x + spot->peak.y))
        return;
    const int64_t number = jf_interval_of(sample, (int64_t)floor(z));
    jf_interval *interval = &sample->intervals[number % JF_INTERVALS];
    if (interval->number != number || key >= interval->share)
        return;
    interval->spots[interval->count++] = observe(sample, spot, z, key);
    while (interval->count == JF_MOST_IN_INTERVAL)
        thin_out(interval);
}

/* Counts spots by their chords, which are up to 2. Returns the number of all. */
static size_t count_by_chord(const jf_sample *sample, jf_range range, uint32_t *counts, int bins)
{
    size_t count = 0;
    for (int64_t number = jf_interval_of(sample, range.first);
         jf_interval_start(sample, number) < range.end; number++) {
        const jf_interval *interval = jf_interval_at(sample, number);
        for (const jf_observed *spot = interval->spots; spot < interval->spots + interval->count;
             spot++)
            if (jf_range_holds(range, spot->z))
                count++, counts[(int)(spot->chord / 2.001 * bins)]++;
    }
    return count;
}

size_t jf_sample_count(const jf_sample *sample, jf_range range)
{
    return count_by_chord(sample, range, (uint32_t[1]){0}, 1);
}

double jf_sample_reach(const jf_sample *sample, jf_range range, double spots)
{
    uint32_t counts[CHORD_BINS] = {0};
    int bin = 0;
    count_by_chord(sample, range, counts, CHORD_BINS);
    while (bin < CHORD_BINS && spots > 0)
        spots -= counts[bin++];
    return 2.001 * bin / CHORD_BINS;
}

jf_range jf_sample_window(const jf_sample *sample, int64_t first)
{
    jf_range window = {first, first};
    for (size_t spots = 0; spots < SPOTS_IN_WINDOW && window.end < sample->frames.end;) {
        const jf_range next = {window.end, JF_MIN(window.end + jf_frames_in(sample, window_degrees),
                                                  sample->frames.end)};
        spots += jf_sample_count(sample, next);
        window.end = next.end;
    }
    return window;
}

double jf_sample_coverage(const jf_sample *sample, int64_t number)
{
    const int64_t length = sample->frames.end - jf_interval_start(sample, number);
    return jf_interval_at(sample, number)->frames / (double)JF_MIN(length, sample->span);
}
