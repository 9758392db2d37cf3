#include "pipeline/lattices/wedge.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_PEAKS = 300, MOST_PEAKS = 20000, MOST_A_FRAME = 4000 };

/* However few they are, older peaks are dropped, since the crystal may have slipped. */
static const double oldest_degrees = 100;

static void drop_first(jf_wedge *wedge, size_t count)
{
    jf_peak *peaks = wedge->peaks.data;
    if (count > 0)
        memmove(peaks, peaks + count, (wedge->count -= count) * sizeof *peaks);
}

static void keep_ended(jf_wedge *wedge)
{
    const jf_joined *ended = wedge->joiner.ended.data;
    jf_peak *peaks = wedge->peaks.data;
    for (size_t i = 0; i < wedge->joiner.ended_count; i++)
        if (ended[i].cuts == 0)
            peaks[wedge->count++] = ended[i].peak;
    wedge->joiner.ended_count = 0;
}

bool jf_wedge_add(jf_wedge *wedge, const jf_spot *spots, size_t count, double angle, double step,
                  jf_error *error)
{
    if (wedge->count > MOST_PEAKS)
        drop_first(wedge, wedge->count - MOST_PEAKS / 2);
    if (!jf_buffer_reserve(&wedge->peaks, (MOST_PEAKS + MOST_A_FRAME) * sizeof(jf_peak), error) ||
        !jf_buffer_reserve(&wedge->parts, MOST_A_FRAME * sizeof(jf_part), error))
        return false;
    jf_part *all = wedge->parts.data;
    jf_parts parts = {all, .angle = angle};
    for (size_t i = 0; i < count; i += count / MOST_A_FRAME + 1)
        all[parts.count++] = jf_part_of_spot(&spots[i]);
    if (!(fabs(angle - wedge->joiner.angle - step) < fabs(step) / 2))
        jf_joiner_end(&wedge->joiner);
    const bool is_added = jf_joiner_add(&wedge->joiner, &parts, error);
    keep_ended(wedge);
    return is_added;
}

void jf_wedge_set_wavelength(jf_wedge *wedge, double wavelength)
{
    jf_joined *open = wedge->joiner.open.data;
    for (size_t i = wedge->joiner.open_count; i > 0 && open[i - 1].peak.wavelength == 0; i--)
        open[i - 1].peak.wavelength = wavelength;
}

bool jf_wedge_list(const jf_wedge *wedge, jf_buffer *peaks, size_t *count, jf_error *error)
{
    const jf_joined *open = wedge->joiner.open.data;
    const jf_peak *ended = wedge->peaks.data;
    *count = wedge->count + wedge->joiner.open_count;
    if (!jf_buffer_reserve(peaks, (*count + 1) * sizeof(jf_peak), error))
        return false;
    for (size_t i = 0; i < *count; i++)
        ((jf_peak *)peaks->data)[i] = i < wedge->count ? ended[i] : open[i - wedge->count].peak;
    return true;
}

/* A reflection that ended late may be far older than those around it. */
void jf_wedge_trim(jf_wedge *wedge, double degrees)
{
    jf_peak *peaks = wedge->peaks.data;
    const size_t count = wedge->count, all = count + wedge->joiner.open_count;
    wedge->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!(fabs(peaks[i].angle - wedge->joiner.angle) >
              (all - i > LEAST_PEAKS ? degrees : JF_MAX(degrees, oldest_degrees))))
            peaks[wedge->count++] = peaks[i];
}

void jf_wedge_cut_open(jf_wedge *wedge)
{
    jf_joiner_cut(&wedge->joiner);
}

size_t jf_wedge_count_ended(const jf_wedge *wedge)
{
    return wedge->count;
}

size_t jf_wedge_take_ended(jf_wedge *wedge, jf_peak *chosen, size_t most)
{
    const jf_peak *peaks = wedge->peaks.data;
    const size_t count = JF_MIN(wedge->count, most);
    for (size_t i = 0; i < count; i++)
        chosen[i] = peaks[i * wedge->count / count];
    wedge->count = 0;
    return count;
}

void jf_wedge_clear(jf_wedge *wedge)
{
    jf_joiner_end(&wedge->joiner);
    wedge->count = wedge->joiner.ended_count = 0;
}

void jf_wedge_free(jf_wedge *wedge)
{
    jf_joiner_free(&wedge->joiner);
    free(wedge->peaks.data), free(wedge->parts.data);
}
