#include "merge/falloff.h"

#include "base/algebra.h"

static const double limiting_cc_half = 0.3;
/* In 1/d². At lower resolution a protein's atoms are not at random. */
static const double wilson_start = 1 / 16.0, least_wilson_range = 0.03;
enum { LEAST_IN_A_BIN = 40, BINS = 40 };

typedef struct point {
    double inverse_d_squared, cc_half, weight;
} point;

static size_t list_correlations(const jf_shell_sums *thin, point *points)
{
    jf_shell_sums all = {0}, bin = {0};
    size_t count = 0;
    for (int i = 0; i < JF_THIN_SHELLS; i++)
        jf_shell_sums_join(&all, &thin[i]);
    /* Until enough has been seen twice, the sigmas must do. */
    const bool has_halves = all.halved.count >= fmax(5 * LEAST_IN_A_BIN, all.uniques / 20);
    const double each = fmax((has_halves ? all.halved : all.counted).count / BINS, LEAST_IN_A_BIN);
    for (int i = 0; i < JF_THIN_SHELLS; i++) {
        jf_shell_sums_join(&bin, &thin[i]);
        const jf_spread *spread = has_halves ? &bin.halved : &bin.counted;
        const double cc_half = jf_half_set_correlation(spread);
        if (spread->count < (i + 1 < JF_THIN_SHELLS ? each : LEAST_IN_A_BIN) || isnan(cc_half))
            continue;
        points[count++] = (point){bin.inverse_d_squared / bin.uniques, cc_half, spread->count};
        bin = (jf_shell_sums){0};
    }
    return count;
}

/* Pools neighbours until the rest only fall, so that an ice ring's dip is not the limit. Each keeps
 * its place, or a plateau would end in its middle. */
static void make_falling(point *points, size_t count)
{
    for (size_t last = 1; last < count; last++) {
        double weight = points[last].weight, mean = points[last].cc_half;
        size_t first = last;
        for (; first > 0 && points[first - 1].cc_half < mean; first--) {
            const point *before = &points[first - 1];
            weight += before->weight, mean += (before->cc_half - mean) * before->weight / weight;
        }
        for (; first <= last; first++)
            points[first].cc_half = mean;
    }
}

double jf_cc_half_limit(const jf_shell_sums thin[JF_THIN_SHELLS])
{
    point points[JF_THIN_SHELLS];
    const size_t count = list_correlations(thin, points);
    make_falling(points, count);
    if (count == 0 || points[0].cc_half < limiting_cc_half)
        return NAN;
    for (const point *low = points, *high = low + 1; high < points + count; low++, high++)
        if (high->cc_half < limiting_cc_half)
            return low->inverse_d_squared + (high->inverse_d_squared - low->inverse_d_squared) *
                                                (low->cc_half - limiting_cc_half) /
                                                (low->cc_half - high->cc_half);
    return INFINITY;
}

/* Σf² for C₅N₁.₃₅O₁.₅, from International Tables C, table 6.1.1.4. */
static double scattering_power(double inverse_d_squared)
{
    static const struct {
        double atoms, a[4], b[4], c;
    } elements[] = {
        {5, {2.31, 1.02, 1.5886, 0.865}, {20.8439, 10.2075, 0.5687, 51.6512}, 0.2156},
        {1.35, {12.2126, 3.1322, 2.0125, 1.1663}, {0.0057, 9.8933, 28.9975, 0.5826}, -11.529},
        {1.5, {3.0485, 2.2868, 1.5463, 0.867}, {13.2771, 5.7011, 0.3239, 32.9089}, 0.2508}};
    double sum = 0;
    for (size_t i = 0; i < JF_COUNT(elements); i++) {
        double factor = elements[i].c;
        for (int term = 0; term < 4; term++)
            factor += elements[i].a[term] * exp(-elements[i].b[term] * inverse_d_squared / 4);
        sum += elements[i].atoms * factor * factor;
    }
    return sum;
}

/* The slope is the median over pairs of bins that lie well apart, which ice rings do not move. */
double jf_wilson_b(const jf_shell_sums thin[JF_THIN_SHELLS])
{
    double x[JF_THIN_SHELLS], y[JF_THIN_SHELLS], slopes[JF_THIN_SHELLS];
    jf_shell_sums bin = {0};
    size_t count = 0;
    for (int i = 0; i < JF_THIN_SHELLS; i++) {
        if (thin[i].inverse_d_squared > wilson_start * thin[i].uniques)
            jf_shell_sums_join(&bin, &thin[i]);
        if (bin.uniques < LEAST_IN_A_BIN || bin.counted.values < 10 * sqrt(bin.counted.noise))
            continue;
        x[count] = bin.inverse_d_squared / bin.uniques;
        y[count] = log(bin.counted.values / bin.uniques / scattering_power(x[count]));
        bin = (jf_shell_sums){0}, count++;
    }
    if (count < 2 || x[count - 1] - x[0] < least_wilson_range)
        return NAN;
    const size_t apart = count / 2, pairs = count - apart;
    for (size_t i = 0; i < pairs; i++)
        slopes[i] = (y[i + apart] - y[i]) / (x[i + apart] - x[i]);
    jf_sort_numbers(slopes, pairs);
    return -2 * slopes[pairs / 2];
}
