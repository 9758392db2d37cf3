#include "features/runs/rotation/fading.h"

#include <float.h>
#include <string.h>

enum { LEAST_REFLECTIONS = 16 }; /* in a wedge that others are compared with */
enum { MOST_ROUNDS = 8, LINE_ROUNDS = 2 };
static const double sure_sigmas = 2.5, likely_sigmas = 2, face_width = 180.0 / JF_FACES;
/* Of log intensity: a change of a guess that needs no further round, and a steep fall in a slice.
 */
static const double settled = 0.1, slope_sigma = 0.07;

void jf_fading_add(jf_fading *fading, const jf_sighting *sighting)
{
    jf_levels_add(&fading->slices[0].levels, sighting);
    fading->slices[0].inverse_d2 += sighting->inverse_d2;
}

static void join(jf_slice *slice, const jf_slice *more)
{
    jf_levels_join(&slice->levels, &more->levels);
    slice->frames += more->frames;
    slice->inverse_d2 += more->inverse_d2;
}

static jf_exposed_levels exposed(const jf_fading *fading, const jf_slice *slice)
{
    return (jf_exposed_levels){&slice->levels, slice->frames, fading->floor};
}

static jf_level_estimate compare(const jf_fading *fading, const jf_slice *slice, double guess)
{
    return jf_levels_compare((jf_past_levels){&fading->past, fading->past_frames},
                             exposed(fading, slice), guess);
}

static jf_level_estimate log_intensity(const jf_fading *fading, const jf_slice *slice)
{
    jf_level_estimate change = {.value = fading->change};
    double guess = INFINITY;
    if (slice->levels.spots == 0)
        return (jf_level_estimate){.value = -INFINITY};
    for (int round = 0; round < MOST_ROUNDS && fabs(change.value - guess) > settled; round++)
        change = compare(fading, slice, guess = change.value);
    return change;
}

static double log_lost_to(const jf_fading *fading, double b_rise)
{
    return b_rise * fading->inverse_d2 / 2;
}

static double intensity_of(const jf_fading *fading, int slices, double b_rise)
{
    jf_slice latest = {0};
    for (int i = 0; i < slices; i++)
        join(&latest, &fading->slices[i]);
    return exp(log_intensity(fading, &latest).value + log_lost_to(fading, b_rise));
}

double jf_fading_of_wedge(const jf_fading *fading, double b_rise)
{
    return intensity_of(fading, JF_SLICES_A_WEDGE, b_rise);
}

/* Fits a line to the log intensities of the latest slices, and gives its end. Each is measured near
 * a line that ends at `guess`, since a few spots tell only which side of that they are on. */
static jf_level_estimate end_of_line(const jf_fading *fading, int slices, double guess)
{
    jf_level_estimate end = {0};
    double slope = 0;
    for (int round = 0; round < LINE_ROUNDS; round++) {
        double ws = 0, xs = 0, ys = 0, xxs = 1 / jf_square(slope_sigma), xys = 0;
        for (int age = 0; age < slices; age++) {
            const jf_level_estimate own =
                compare(fading, &fading->slices[age], guess + slope * age);
            const double w = 1 / jf_square(own.sigma), y = own.value - guess;
            ws += w, xs += w * age, ys += w * y, xxs += w * age * age, xys += w * age * y;
        }
        const double weight = ws - xs * xs / xxs;
        end = (jf_level_estimate){guess + (ys - xs * xys / xxs) / weight, 1 / sqrt(weight)};
        slope = xys / xxs;
    }
    return end;
}

/* A few slices show a fall soonest, and many most surely. One alone may be dark for a reason that
 * passes, such as a late shutter, so the one before must not be well over. */
double jf_fading_under(const jf_fading *fading, double limit, double bound, double b_rise)
{
    if (limit == 0)
        return INFINITY;
    const double guess = log(bound) - log_lost_to(fading, b_rise);
    const jf_level_estimate before = compare(fading, &fading->slices[1], guess);
    if (before.value - guess > likely_sigmas * before.sigma)
        return INFINITY;
    for (int slices = 2; slices <= JF_KEPT_SLICES; slices *= 2) {
        const jf_level_estimate now = end_of_line(fading, slices, guess);
        const double intensity = bound * exp(now.value - guess);
        if (now.value > guess)
            break;
        if (intensity < limit && now.value + sure_sigmas * now.sigma < guess)
            return fmin(intensity, intensity_of(fading, slices, b_rise));
    }
    return INFINITY;
}

static int face_at(double angle)
{
    return (int)(fmod(angle, 180) / face_width) % JF_FACES;
}

/* Wedges do not divide half a turn exactly, so the middling one of three faces stands for it, or
 * the poorer of two. */
static double opposite_intensity(const jf_fading *fading, double angle)
{
    double least = INFINITY, next = INFINITY;
    int seen = 0;
    for (int side = -1; side <= 1 && angle - fading->first_angle >= 180; side++) {
        const double face = fading->faces[(face_at(angle) + JF_FACES + side) % JF_FACES];
        if (face > 0)
            next = fmin(next, fmax(least, face)), least = fmin(least, face), seen++;
    }
    return seen == 3 ? next : seen > 0 ? least : 0;
}

/* The beam's path through a plate is at most its thickness over this. */
static double sine_from_edge(double angle, int edge)
{
    return fabs(sin((angle - 180.0 * edge / JF_EDGES) * JF_DEGREE));
}

static double least_of_plate(const jf_fading *fading, double angle)
{
    double least = fading->best;
    for (int i = 0; i < JF_EDGES; i++)
        least = fmin(least, fading->thicknesses[i] / sine_from_edge(angle, i));
    return least;
}

jf_usual jf_fading_usual(const jf_fading *fading, double angle)
{
    return (jf_usual){fading->best, fading->latest[1], opposite_intensity(fading, angle),
                      least_of_plate(fading, angle)};
}

void jf_fading_end_slice(jf_fading *fading)
{
    join(&fading->wedge, &fading->slices[0]);
    memmove(&fading->slices[1], fading->slices, sizeof fading->slices - sizeof(jf_slice));
    fading->slices[0] = (jf_slice){0};
}

static void record(jf_fading *fading, double angle, jf_level_estimate change)
{
    const double intensity = exp(change.value - change.sigma);
    double *face = &fading->faces[face_at(angle)];
    *face = fmax(*face, fmax(exp(change.value), DBL_MIN));
    fading->best = fmax(fading->best, intensity);
    fading->latest[1] = fading->latest[0];
    fading->latest[0] = intensity;
    for (int i = 0; i < JF_EDGES; i++)
        fading->thicknesses[i] = fmax(fading->thicknesses[i], intensity * sine_from_edge(angle, i));
}

static void keep(jf_fading *fading, const jf_slice *wedge, double change)
{
    fading->change = change;
    jf_levels_keep(&fading->past, exposed(fading, wedge), change);
    jf_levels_keep_frames(fading->past_frames, exposed(fading, wedge), change);
}

void jf_fading_end_wedge(jf_fading *fading, double angle)
{
    const jf_slice wedge = fading->wedge;
    const bool is_rich = wedge.levels.reflections >= LEAST_REFLECTIONS;
    const bool is_first = fading->past.spots == 0;
    fading->wedge = (jf_slice){0};
    if (wedge.frames == 0 || (is_first && !is_rich))
        return;
    if (is_rich) {
        fading->floor = jf_levels_floor(&wedge.levels);
        fading->inverse_d2 = wedge.inverse_d2 / wedge.levels.spots;
    }
    if (is_first) {
        fading->first_angle = angle;
        keep(fading, &wedge, 0);
    }
    const jf_level_estimate change = log_intensity(fading, &wedge);
    record(fading, angle, change);
    if (is_rich && !is_first && isfinite(change.sigma))
        keep(fading, &wedge, change.value);
}
