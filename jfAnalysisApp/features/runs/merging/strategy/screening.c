#include "features/runs/merging/strategy/screening.h"

#include <string.h>

#include "model/like_axes.h"

/* After so many, further frames are only checked to be of the same crystal. */
enum { ENOUGH_SPOTS = 5000 };
static const double bin_width = 0.0025;  /* 1/Å */
static const double same_lattice = 0.05; /* of an axis: 3°, for a goniometer that is a little off */
static const double same_angle = 0.01;   /* degrees */

/* A still's lattice is found as it was exposed. */
static jf_model model_of(const jf_result *result)
{
    jf_model model = result->found;
    jf_basis axes = jf_axes_of_lattice(&model.lattice);
    for (int i = 0; i < 3 && model.scan.step == 0; i++)
        axes.v[i] = jf_rotate(axes.v[i], model.axis, -result->place.angle * JF_DEGREE);
    model.lattice = jf_lattice_of_axes(axes, model.lattice.centring);
    return model;
}

static bool is_same_crystal(const jf_model *one, const jf_model *other)
{
    const jf_basis these = jf_reduced_axes(&one->lattice), those = jf_reduced_axes(&other->lattice);
    return jf_same_lattice(&these, &those, same_lattice);
}

static void add_spots(jf_screening *own, const jf_result *result)
{
    for (int32_t i = 0; i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        if (result->millers[i].lattice != 0 || (spot->flags & JF_SPOT_ON_ICE) || !(spot->d > 0))
            continue;
        own->reach[(size_t)fmin(1 / (spot->d * bin_width), JF_REACH_BINS - 1)]++;
        own->spots++;
    }
}

/* Within a collection, a frame that contradicts the one before needs the next to bear it out. */
static jf_screening_news take_lattice(jf_screening *own, const jf_result *result)
{
    const jf_model model = model_of(result);
    const bool is_same = own->model.has_lattice && is_same_crystal(&own->model, &model);
    const bool goes_on = is_same && !jf_screening_lack(own);
    if (goes_on && own->spots >= ENOUGH_SPOTS)
        return JF_NO_NEWS;
    if (!is_same) {
        memset(own->reach, 0, sizeof own->reach);
        own->spots = 0;
    }
    own->doubt = own->is_seen && !is_same
                     ? "the last two indexed frames are not of one crystal, or their angles or the "
                       "rotation axis are wrong"
                     : NULL;
    if (!own->is_seen || !is_same)
        own->angle = result->scalars.angle;
    own->model = model, own->is_seen = true;
    add_spots(own, result);
    return goes_on ? JF_KNOWN_BETTER : JF_KNOWN_AFRESH;
}

/* A crystal may be missed at another angle, but not at one where it was seen. */
static jf_screening_news judge(jf_screening *own, const jf_result *result)
{
    if (result->scalars.index.indexed && isfinite(result->place.angle))
        return take_lattice(own, result);
    if (result->scalars.index.indexed)
        own->doubt = "the frame's angle is unknown";
    else if (own->is_seen && fabs(result->scalars.angle - own->angle) < same_angle)
        own->doubt = "the latest frame has no lattice";
    else
        return JF_NO_NEWS;
    return JF_KNOWN_AFRESH;
}

jf_screening_news jf_screen(jf_screening *screening, const jf_result *result)
{
    const bool is_new = result->place.collection != screening->collection;
    if (is_new) {
        screening->collection = result->place.collection;
        screening->is_seen = false, screening->doubt = NULL;
    }
    const jf_screening_news news = judge(screening, result);
    return is_new ? JF_KNOWN_AFRESH : news;
}

const char *jf_screening_lack(const jf_screening *screening)
{
    if (screening->doubt)
        return screening->doubt;
    return screening->is_seen ? NULL : "no frame of this collection has been indexed";
}

/* The outermost hundredth, and two at least, may be strays that lie on the lattice by chance. */
double jf_spot_limit(const jf_screening *screening)
{
    uint32_t beyond = 0;
    for (int bin = JF_REACH_BINS - 1; bin >= 0; bin--)
        if ((beyond += screening->reach[bin]) > JF_MAX(screening->spots / 100, 2))
            return 1 / ((bin + 1) * bin_width);
    return 0;
}
