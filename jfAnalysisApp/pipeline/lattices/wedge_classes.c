#include "pipeline/lattices/wedge_classes.h"

#include "model/like_axes.h"

enum { FRAMES_READ = 8, INNER_SPOTS = 40, MOST_SORTED = 256 };
/* Between the frames that are read, so that they have other reflections. */
static const double least_degrees = 0.24;
static const double same_lattice = 2; /* per cent */

static bool divides(const jf_wedge_classes *classes, const jf_fit *fit)
{
    return classes->fit.volume > 0 &&
           jf_is_multiple(&classes->fit.basis, &fit->basis, same_lattice);
}

/* Of a class of the fit's halves, on the axes that were read; 0 if it is none of theirs. The fit
 * may have other axes, or some of the weak classes too. */
static int code_as_read(const jf_wedge_classes *classes, const jf_fit *fit, int code)
{
    const int row[3] = {code & 1, code >> 1 & 1, code >> 2};
    const jf_change change = jf_change_between(&classes->fit.basis, &fit->basis);
    const jf_basis read = jf_changed_back(&fit->basis, &change);
    const jf_vec3 indices = jf_project(&read, jf_combine(&fit->reciprocal, jf_row(row)));
    const jf_vec3 whole = jf_nearest_whole(indices);
    return jf_largest_part(jf_subtract(indices, whole)) < 0.1 ? jf_class_of(whole, 2) : 0;
}

/* The thirds are only controls: over several frames, the tails of the lattice's own points show
 * there. */
static jf_class_odds recall(jf_class_reader *reader, const jf_fit *fit, double reach,
                            bool is_likely)
{
    jf_wedge_reader *own = (jf_wedge_reader *)reader;
    jf_class_odds odds = {0};
    (void)reach;
    if (own->asked.volume == 0)
        own->asked = *fit;
    if (!divides(&own->known, fit))
        return odds;
    const jf_class_odds read = jf_compare_classes(&own->known.sums, is_likely);
    for (int code = 1; code < 8; code++)
        odds.of[0][code] = read.of[0][code_as_read(&own->known, fit, code)];
    return odds;
}

jf_wedge_reader jf_wedge_reader_of(const jf_wedge_classes *classes)
{
    return (jf_wedge_reader){{recall}, .known = *classes};
}

/* The fit goes on with the crystal, on the axes that the sums have. */
void jf_heed_wedge_reader(jf_wedge_classes *classes, const jf_wedge_reader *reader)
{
    jf_fit fit = reader->asked;
    if (fit.volume > 0 && divides(classes, &fit)) {
        const jf_change change = jf_change_between(&classes->fit.basis, &fit.basis);
        const jf_basis axes = jf_changed_back(&fit.basis, &change);
        jf_fit_rebase(&fit, &axes);
        classes->fit = fit;
    } else if (fit.volume > 0) {
        *classes = (jf_wedge_classes){.fit = fit};
    }
    classes->is_wanted = fit.volume > 0;
}

/* As a still's: a little past its inner spots. 0 if it has none. */
static double reach_on(const jf_result *frame)
{
    double lengths[MOST_SORTED];
    const size_t spots = (size_t)frame->scalars.spots, stride = spots / MOST_SORTED + 1;
    size_t count = 0;
    for (size_t i = 0; i < spots; i += stride)
        if (frame->spots[i].d > 0)
            lengths[count++] = 1 / frame->spots[i].d;
    jf_sort_numbers(lengths, count);
    return count > 0 ? JF_BEYOND_INNER * lengths[JF_MIN(3 * count / 4, INNER_SPOTS / stride)] : 0;
}

bool jf_read_wedge_classes(jf_wedge_classes *classes, jf_class_gauge *gauge)
{
    const double angle = gauge->frame->scalars.angle;
    if (!classes->is_wanted || classes->frames == FRAMES_READ ||
        (classes->frames > 0 && fabs(angle - classes->angle) < least_degrees))
        return true;
    const double reach = reach_on(gauge->frame);
    classes->frames += reach > 0, classes->angle = angle;
    return reach == 0 || jf_read_classes(gauge, &classes->fit, reach, &classes->sums);
}
