#include "merge/stills/wilson_curve.h"

#include "base/algebra.h"

/* Bins are joined until their mean is of this many, and is this many times its error. */
static const double least_count = 40, least_signal = 5;
static const double least_mean = 1e-5; /* keeps squares of squares within a float */

typedef struct knot {
    double place, logarithm; /* the first is q² */
} knot;

void jf_wilson_add(jf_wilson_sums *sums, double q, double intensity, double weight)
{
    jf_wilson_bin *bin = &sums->bins[(int)JF_MIN(q * JF_WILSON_STEPS, JF_WILSON_POINTS - 1)];
    bin->count++, bin->weight += weight, bin->place += weight * q * q;
    bin->values += weight * intensity, bin->squares += jf_square(weight * intensity);
}

static void join_bins(jf_wilson_bin *own, const jf_wilson_bin *more)
{
    own->count += more->count, own->weight += more->weight, own->place += more->place;
    own->values += more->values, own->squares += more->squares;
}

static knot knot_of(const jf_wilson_bin *bin)
{
    const double mean = fmax(bin->values, sqrt(bin->squares)) / bin->weight;
    return (knot){bin->place / bin->weight, log(fmax(mean, least_mean))};
}

static int list_knots(const jf_wilson_sums *sums, knot *knots)
{
    int count = 0;
    jf_wilson_bin open = {0};
    for (int i = 0; i < JF_WILSON_POINTS; i++) {
        join_bins(&open, &sums->bins[i]);
        if (open.count >= least_count && open.values > least_signal * sqrt(open.squares))
            knots[count++] = knot_of(&open), open = (jf_wilson_bin){0};
    }
    if (open.weight > 0 && (count == 0 || open.count >= least_count))
        knots[count++] = knot_of(&open);
    return count;
}

static double slope_between(const knot *from, const knot *to)
{
    return (to->logarithm - from->logarithm) / fmax(to->place - from->place, 1e-6);
}

void jf_wilson_fit(const jf_wilson_sums *sums, jf_wilson_curve *curve)
{
    knot knots[JF_WILSON_POINTS + 1];
    const int count = list_knots(sums, knots);
    for (int i = 0, before = 0; count > 0 && i <= JF_WILSON_POINTS; i++) {
        const double place = jf_square((double)i / JF_WILSON_STEPS);
        while (before + 1 < count && knots[before + 1].place <= place)
            before++;
        const knot *from = &knots[before];
        const double slope = before + 1 < count ? slope_between(from, from + 1)
                                                : fmin(slope_between(&knots[before / 2], from), 0);
        const double mean = exp(from->logarithm + slope * fmax(place - from->place, 0));
        curve->at[i] = (float)fmax(mean, least_mean);
    }
}
