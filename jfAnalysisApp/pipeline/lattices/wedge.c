#include "pipeline/lattices/wedge.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_PEAKS = 300, MOST_PEAKS = 20000, MOST_A_FRAME = 4000, ROWS_APART = 8 };

/* Parts of one reflection lie within this many pixels. */
static const double same_place = 2.5;
/* However few they are, older peaks are dropped, since the crystal may have slipped. */
static const double oldest_degrees = 100;

typedef struct trail {
    float x, y;
    int32_t top;
    int32_t peak; /* negative once that has been dropped */
} trail;

/* Spots come by their top rows, so `*from` only moves on. */
static const trail *find_trail(const trail **from, const trail *end, const jf_spot *spot)
{
    while (*from < end && (*from)->top < spot->top - ROWS_APART)
        ++*from;
    for (const trail *own = *from; own < end && own->top <= spot->top + ROWS_APART; own++)
        if (own->peak >= 0 &&
            jf_square(own->x - spot->x) + jf_square(own->y - spot->y) < same_place * same_place)
            return own;
    return NULL;
}

static void join(jf_peak *peak, const jf_spot *spot, double angle)
{
    peak->intensity += (double)spot->intensity;
    const double share = (double)spot->intensity / peak->intensity, turn = angle - peak->angle;
    peak->x += share * (spot->x - peak->x);
    peak->y += share * (spot->y - peak->y);
    peak->angle += share * turn;
    peak->spread = (1 - share) * (peak->spread + share * turn * turn);
}

static void drop_first(jf_wedge *wedge, size_t count)
{
    jf_peak *peaks = wedge->peaks.data;
    trail *trails = wedge->trails[0].data;
    if (count == 0)
        return;
    wedge->spent -= JF_MIN(wedge->spent, count);
    memmove(peaks, peaks + count, (wedge->count -= count) * sizeof *peaks);
    for (size_t i = 0; i < wedge->trail_count; i++)
        trails[i].peak -= (int32_t)count;
}

bool jf_wedge_add(jf_wedge *wedge, const jf_spot *spots, size_t count, double angle, double step,
                  jf_error *error)
{
    if (wedge->count > MOST_PEAKS)
        drop_first(wedge, wedge->count - MOST_PEAKS / 2);
    if (!jf_buffer_reserve(&wedge->peaks, (MOST_PEAKS + MOST_A_FRAME) * sizeof(jf_peak), error) ||
        !jf_buffer_reserve(&wedge->trails[0], MOST_A_FRAME * sizeof(trail), error) ||
        !jf_buffer_reserve(&wedge->trails[1], MOST_A_FRAME * sizeof(trail), error))
        return false;
    const bool follows = fabs(angle - wedge->last_angle - step) < fabs(step) / 2;
    const jf_buffer earlier = wedge->trails[0];
    const trail *from = earlier.data, *end = from + (follows ? wedge->trail_count : 0);
    jf_peak *peaks = wedge->peaks.data;
    trail *made = wedge->trails[1].data;
    wedge->trail_count = 0;
    for (size_t i = 0; i < count; i += count / MOST_A_FRAME + 1) {
        const trail *before = find_trail(&from, end, &spots[i]);
        const int32_t place = before ? before->peak : (int32_t)wedge->count++;
        if (!before)
            peaks[place] = (jf_peak){0};
        join(&peaks[place], &spots[i], angle);
        made[wedge->trail_count++] =
            (trail){(float)spots[i].x, (float)spots[i].y, spots[i].top, place};
    }
    wedge->trails[0] = wedge->trails[1];
    wedge->trails[1] = earlier;
    wedge->last_angle = angle;
    return true;
}

void jf_wedge_set_wavelength(jf_wedge *wedge, double wavelength)
{
    jf_peak *peaks = wedge->peaks.data;
    for (size_t i = wedge->count; i > 0 && peaks[i - 1].wavelength == 0; i--)
        peaks[i - 1].wavelength = wavelength;
}

void jf_wedge_trim(jf_wedge *wedge, double degrees)
{
    const jf_peak *peaks = wedge->peaks.data;
    size_t old = 0;
    for (size_t i = 0; i < wedge->count; i++) {
        const double age = fabs(peaks[i].angle - wedge->last_angle);
        if (age > (wedge->count - i > LEAST_PEAKS ? degrees : fmax(degrees, oldest_degrees)))
            old = i + 1;
    }
    drop_first(wedge, old);
}

void jf_wedge_cut_open(jf_wedge *wedge)
{
    jf_peak *peaks = wedge->peaks.data;
    const trail *trails = wedge->trails[0].data;
    for (size_t i = 0; i < wedge->trail_count; i++)
        if (trails[i].peak >= 0 && isfinite(peaks[trails[i].peak].spread))
            peaks[trails[i].peak].spread = INFINITY, wedge->spent++;
}

size_t jf_wedge_count_ended(const jf_wedge *wedge)
{
    return wedge->count - JF_MIN(wedge->spent + wedge->trail_count, wedge->count);
}

static void negate_open_peaks(jf_wedge *wedge)
{
    jf_peak *peaks = wedge->peaks.data;
    const trail *trails = wedge->trails[0].data;
    for (const trail *own = trails; own < trails + wedge->trail_count; own++)
        if (own->peak >= 0)
            peaks[own->peak].intensity = -fabs(peaks[own->peak].intensity);
}

/* A peak that is taken is left with no intensity, until all before it can be dropped too. */
size_t jf_wedge_take_ended(jf_wedge *wedge, jf_peak *chosen, size_t most)
{
    jf_peak *peaks = wedge->peaks.data;
    const size_t ended = JF_MAX(jf_wedge_count_ended(wedge), most);
    size_t count = 0, passed = 0, first_open = wedge->count;
    wedge->spent = 0;
    negate_open_peaks(wedge);
    for (size_t i = 0; i < wedge->count; i++) {
        const bool is_whole = isfinite(peaks[i].spread), is_open = peaks[i].intensity < 0;
        first_open = is_open ? JF_MIN(first_open, i) : first_open;
        wedge->spent += !(is_open && is_whole);
        if (peaks[i].intensity > 0 && is_whole && count * ended <= passed++ * most && count < most)
            chosen[count++] = peaks[i];
        peaks[i].intensity = is_open ? -peaks[i].intensity : 0;
    }
    drop_first(wedge, first_open);
    return count;
}

void jf_wedge_clear(jf_wedge *wedge)
{
    wedge->count = wedge->trail_count = wedge->spent = 0;
}

void jf_wedge_free(jf_wedge *wedge)
{
    free(wedge->peaks.data);
    free(wedge->trails[0].data);
    free(wedge->trails[1].data);
}
