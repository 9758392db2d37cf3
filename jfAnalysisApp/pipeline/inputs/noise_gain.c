/* Counting noise has a variance of the gain times the mean. Spots add to it, so the quieter runs of
 * pixels are taken; and unlike noise, they make pixels differ more two steps apart than one. */
#include "pipeline/inputs/noise_gain.h"

#include "base/algebra.h"

enum { RUN = 64, MOST_RUNS = 1024, LEAST_RUNS = 256 };
static const double least_gain = 2, least_photons = 2;
static const double quartile_share = 0.84; /* of the true ratio, for runs of that length */
static const double most_growth = 1.1;
static const double least_evenness = 0.57; /* noise has 2/π, and very sharp spots less */

/* Its variances are from the differences of pixels one and two steps apart. */
typedef struct run {
    double mean, variance, wider_variance;
    double step; /* the mean size of the first */
} run;

/* They lie end to end along the rows, evenly spread. */
static run run_at(const jf_frame *frame, size_t number, size_t runs, int32_t highest)
{
    const size_t in_row = frame->width / RUN, place = number * (in_row * frame->height) / runs;
    const size_t row = place / in_row, first = row * frame->width + (place + row) % in_row * RUN;
    double values[RUN];
    run own = {0};
    for (size_t i = 0; i < RUN; i++) {
        values[i] = jf_pixel_as_real(frame->type, frame->data, first + i);
        if (!(values[i] <= highest))
            return (run){0};
        own.mean += values[i] / RUN;
        own.variance += i < 1 ? 0 : jf_square(values[i] - values[i - 1]) / (2 * (RUN - 1));
        own.step += i < 1 ? 0 : fabs(values[i] - values[i - 1]) / (RUN - 1);
        own.wider_variance += i < 2 ? 0 : jf_square(values[i] - values[i - 2]) / (2 * (RUN - 2));
    }
    return own;
}

/* On fewer photons, read noise may be most of the variance. */
static bool is_lit(run own)
{
    return own.mean > 0 && own.variance > 0 && jf_square(own.mean) >= least_photons * own.variance;
}

double jf_gain_from_noise(const jf_frame *frame, int32_t highest)
{
    const size_t runs = JF_MIN((size_t)(frame->width / RUN) * frame->height, MOST_RUNS);
    double ratios[MOST_RUNS], growth = 0, evenness = 0;
    size_t lit = 0;
    for (size_t number = 0; number < runs; number++) {
        const run own = run_at(frame, number, runs, highest);
        if (!is_lit(own))
            continue;
        ratios[lit++] = own.variance / own.mean;
        growth += fmin(own.wider_variance / own.variance, 2);
        evenness += jf_square(own.step) / (2 * own.variance);
    }
    if (lit < LEAST_RUNS || growth > most_growth * (double)lit ||
        evenness < least_evenness * (double)lit)
        return 0;
    jf_sort_numbers(ratios, lit);
    return ratios[lit / 4] >= least_gain ? ratios[lit / 4] / quartile_share : 0;
}
