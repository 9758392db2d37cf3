#include "features/runs/rotation/rim_shadows.h"

/* Each side of the frame is taken in a few stretches, one area deep. */
enum { LAST = JF_AREAS_A_SIDE - 1, STRETCH = 4 };
static const double least_change = 0.15, sure_sigmas = 4; /* of a logarithm */

typedef struct stretch {
    bool is_in_row;
    int line, start; /* its row or column, and its first area along that */
} stretch;

typedef struct change {
    double value, variance; /* of a logarithm */
} change;

void jf_rim_shadows_add(jf_rim_shadows *own, const jf_moments areas[JF_AREAS])
{
    for (int area = 0; area < JF_AREAS; area++) {
        own->open.counts[area] += areas[area].sum;
        own->open.pixels[area] += areas[area].count;
    }
}

/* NaN if it has no pixels. */
static change light_of(const jf_area_light *light, stretch at)
{
    double counts = 0, pixels = 0;
    for (int i = at.start; i < at.start + STRETCH; i++) {
        const int area =
            at.is_in_row ? at.line * JF_AREAS_A_SIDE + i : i * JF_AREAS_A_SIDE + at.line;
        counts += (double)light->counts[area], pixels += (double)light->pixels[area];
    }
    counts = fmax(counts, 1);
    return (change){pixels > 0 ? log(counts / pixels) : NAN, 1 / counts};
}

static change difference(change one, change other)
{
    return (change){one.value - other.value, one.variance + other.variance};
}

/* It is held against the stretch two further in, since the whole background may have changed. */
static bool has_darkened(const jf_rim_shadows *own, stretch rim)
{
    const stretch inner = {rim.is_in_row, rim.line == 0 ? 2 : LAST - 2, rim.start};
    const change step =
        difference(difference(light_of(&own->open, rim), light_of(&own->open, inner)),
                   difference(light_of(&own->first, rim), light_of(&own->first, inner)));
    return -step.value > fmax(least_change, sure_sigmas * sqrt(step.variance));
}

static bool has_darkened_on_both_sides(const jf_rim_shadows *own)
{
    for (int is_in_row = 0; is_in_row < 2; is_in_row++)
        for (int start = 0; start + STRETCH <= JF_AREAS_A_SIDE; start += STRETCH / 2)
            if (has_darkened(own, (stretch){is_in_row, 0, start}) &&
                has_darkened(own, (stretch){is_in_row, LAST, JF_AREAS_A_SIDE - STRETCH - start}))
                return true;
    return false;
}

bool jf_rim_shadows_end_wedge(jf_rim_shadows *own)
{
    const bool have_come = own->has_first && has_darkened_on_both_sides(own);
    if (!own->has_first)
        own->first = own->open, own->has_first = true;
    own->open = (jf_area_light){0};
    return have_come;
}
