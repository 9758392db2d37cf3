#include "merge/symmetry/agreement.h"

enum { LANES = 8 };
#define OUTLIERS 0.04F
#define MOST_INTENSITY 15 /* times the mean */
#define LEVEL_UNIT 0.004
#define LEVEL_RATIO 1.55

/* (1 - ρ)/2√ρ, for a correlation ρ of the intensities. */
static double excess_at(double level)
{
    return LEVEL_UNIT * (pow(LEVEL_RATIO, level) - 1);
}

int jf_sum_of_levels(int one, int other)
{
    const double steps = (excess_at(one) + excess_at(other)) / LEVEL_UNIT + 1;
    return (int)fmin(round(log(steps) / log(LEVEL_RATIO)), JF_UNRELATED);
}

/* The true mean of two normalised intensities, which is never negative. */
static float likely_mean(float mean, float variance)
{
    const float drawn = (mean + variance) / (1 + variance);
    return (drawn + sqrtf(drawn * drawn + 2 * variance / (1 + variance))) / 2;
}

void jf_add_pair(jf_pairs *pairs, const jf_normalised *one, const jf_normalised *other)
{
    if (pairs->last_family == one->family || pairs->good == JF_MOST_PAIRS)
        return;
    const float usual = (one->unit * one->parity + other->unit * other->parity) / 2;
    const float first = one->unit / usual, second = other->unit / usual;
    const float a = one->value * first, b = other->value * second;
    const float noise = (float)(jf_square(one->sigma * first) + jf_square(other->sigma * second));
    const bool is_good = noise < 0.05F * (1 + fabsf(a + b));
    if (!(fmaxf(fabsf(a), fabsf(b)) < MOST_INTENSITY && noise < 4) ||
        (!is_good && pairs->good + pairs->noisy == JF_MOST_PAIRS))
        return;
    const int place = is_good ? pairs->good++ : JF_MOST_PAIRS - ++pairs->noisy;
    pairs->noisy = JF_MIN(pairs->noisy, JF_MOST_PAIRS - pairs->good);
    pairs->squares[place] = (a - b) * (a - b), pairs->noises[place] = noise + 1e-5F;
    pairs->means[place] = likely_mean((a + b) / 2, noise / 4);
    pairs->last_family = one->family;
}

/* The pairs together, in whole lanes. Those that fill the last say nothing. */
typedef struct packed {
    float squares[JF_MOST_PAIRS], noises[JF_MOST_PAIRS], means[JF_MOST_PAIRS];
    float unrelated[JF_MOST_PAIRS]; /* the inverse of the density that it then has */
    int count;
} packed;

/* Student's, with five degrees of freedom, and fitted to a normal distribution of this variance. */
static inline float density(float square, float variance)
{
    const float inverse = 1 / variance, tail = 1 + square * inverse * (1 / 3.75F);
    return sqrtf(inverse) / (tail * tail * tail);
}

/* Of the difference of two acentric intensities with this mean. */
static inline float structural_variance(float mean, float closeness)
{
    return 4 * mean * mean / (3 + closeness * mean);
}

static void pack(const jf_pairs *pairs, float inflation, packed *into)
{
    const int count = pairs->good + pairs->noisy;
    for (int i = 0; i < count; i++) {
        const int from = i < pairs->good ? i : i + JF_MOST_PAIRS - count;
        const float noise = pairs->noises[from], mean = pairs->means[from];
        into->squares[i] = pairs->squares[from], into->means[i] = mean;
        into->noises[i] = noise * inflation;
        /* This has no inflation, so that the likelihoods of several can be compared. */
        into->unrelated[i] =
            1 / fmaxf(density(into->squares[i], noise + structural_variance(mean, 0)), 1e-6F);
    }
    into->count = (count + LANES - 1) / LANES * LANES;
    for (int i = count; i < into->count; i++)
        into->squares[i] = into->means[i] = 0, into->noises[i] = into->unrelated[i] = 1;
}

/* Against that of unrelated intensities. */
JF_VECTORISED static double log_likelihood(const packed *pairs, float closeness, float proportional)
{
    float ratios[JF_MOST_PAIRS] = {0};
    for (int i = 0; i < pairs->count; i++) {
        const float mean = pairs->means[i];
        const float variance =
            pairs->noises[i] + proportional * mean * mean + structural_variance(mean, closeness);
        ratios[i] =
            OUTLIERS + (1 - OUTLIERS) * density(pairs->squares[i], variance) * pairs->unrelated[i];
    }
    double products[LANES] = {1, 1, 1, 1, 1, 1, 1, 1}, sum = 0;
    for (int i = 0; i < pairs->count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            products[lane] *= ratios[i + lane];
    for (int lane = 0; lane < LANES; lane++)
        sum += log(products[lane]);
    return sum;
}

/* The error of scale is not known. What a twin law relates differs in just that way, so that once
 * the data are scaled a large one counts as a level. */
static const struct {
    float size, chance;
    int level;
} scale_errors[] = {
    {0.025F, 0.2F, 0}, {0.055F, 0.3F, 0}, {0.11F, 0.3F, 2}, {0.19F, 0.15F, 4}, {0.32F, 0.05F, 6}};

/* Returns the logarithm of the factor that it leaves out. */
static double assess(const packed *all, bool is_strict, jf_agreement *agreement)
{
    double logs[JF_LEVELS][JF_COUNT(scale_errors)] = {{0}}, most = all->count ? -INFINITY : 0;
    for (int level = 0; level < JF_LEVELS && all->count; level++) {
        const float closeness = level == JF_UNRELATED ? 0 : (float)(1 / (excess_at(level) + 1e-4));
        for (size_t i = 0; i < JF_COUNT(scale_errors); i++) {
            logs[level][i] =
                log_likelihood(all, closeness, 2 * scale_errors[i].size * scale_errors[i].size);
            most = fmax(most, logs[level][i]);
        }
    }
    double chances[JF_LEVELS] = {0}, sum = 0;
    *agreement = (jf_agreement){{0}};
    for (int level = 0; level < JF_LEVELS; level++)
        for (size_t i = 0; i < JF_COUNT(scale_errors); i++) {
            const int counted = is_strict ? jf_sum_of_levels(level, scale_errors[i].level) : level;
            agreement->of[counted] += scale_errors[i].chance * exp(logs[level][i] - most);
            chances[counted] += scale_errors[i].chance;
        }
    for (int level = 0; level < JF_LEVELS; level++)
        sum += agreement->of[level] /= chances[level];
    for (int level = 0; level < JF_LEVELS; level++)
        agreement->of[level] /= sum;
    return most + log(sum);
}

static double assess_all(const jf_sample *sample, const jf_pairs *lists, size_t count,
                         double factor, jf_agreement *agreements)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        jf_agreement unwanted;
        packed all = {.count = 0};
        pack(&lists[i], (float)(factor * factor), &all);
        sum += assess(&all, sample->is_scaled && !sample->is_rough,
                      agreements ? &agreements[i] : &unwanted);
    }
    return sum;
}

double jf_assess_pairs(const jf_sample *sample, const jf_pairs *lists, size_t count,
                       jf_agreement *agreements)
{
    const double step = sqrt(2), cost = 3; /* of a step, as a logarithm */
    double factor = 1, best = assess_all(sample, lists, count, factor, agreements);
    for (int steps = 0; steps < 6; steps++) {
        const double next = assess_all(sample, lists, count, factor * step, NULL);
        if (next < best + cost)
            break;
        factor *= step, best = next;
    }
    if (factor > 1)
        assess_all(sample, lists, count, factor, agreements);
    return factor;
}

double jf_worth_of_pairs(const jf_pairs *pairs)
{
    double worth = pairs->good;
    for (int i = JF_MOST_PAIRS - pairs->noisy; i < JF_MOST_PAIRS; i++)
        worth += 1 / jf_square(1 + 3 * pairs->noises[i]);
    return worth;
}

double jf_spread_of_pairs(const jf_pairs *lists, size_t count)
{
    double sum = 0, strong = 0;
    for (const jf_pairs *pairs = lists; pairs < lists + count; pairs++)
        for (int i = 0; i < pairs->good; i++)
            if (pairs->means[i] > 1)
                sum += fminf(sqrtf(pairs->squares[i]) / pairs->means[i], 0.5F), strong++;
    return strong > 0 ? sum / strong : 0;
}

jf_agreement jf_blurred(const jf_agreement *sharp)
{
    static const double by_distance[JF_LEVELS] = {1,    0.3,  0.03, 5e-3, 1e-3, 3e-4, 1e-4,
                                                  5e-5, 2e-5, 1e-5, 1e-5, 1e-5, 1e-5};
    jf_agreement blurred;
    for (int i = 0; i < JF_LEVELS; i++) {
        double sum = 0, weight = 0;
        for (int j = 0; j < JF_LEVELS; j++) {
            const double share = by_distance[i > j ? i - j : j - i];
            sum += share * sharp->of[j], weight += share;
        }
        blurred.of[i] = sum / weight;
    }
    return blurred;
}

double jf_mean_level(const jf_agreement *agreement)
{
    double sum = 0, weight = 0;
    for (int level = 0; level < JF_LEVELS; level++)
        sum += level * agreement->of[level], weight += agreement->of[level];
    return sum / weight;
}

double jf_chance_of_baseline(int level, bool is_rough)
{
    static const double chances[2][JF_LEVELS] = {
        {0.58, 0.2, 0.1, 0.06, 0.03, 0.015, 0.008, 0.004, 0.002, 5e-4, 1e-4, 1e-5, 1e-5},
        {0.25, 0.13, 0.12, 0.12, 0.12, 0.1, 0.08, 0.05, 0.02, 0.007, 0.002, 1e-4, 1e-5}};
    return chances[is_rough][level];
}

double jf_chance_of_pseudo(int level, int baseline)
{
    const int above = level - baseline;
    return above < 2 || level > JF_UNRELATED - 2 ? 0 : above == 2 ? 0.03 : 0.12;
}

double jf_likelihood_of_unrelated(const jf_agreement *agreement)
{
    const double *last = &agreement->of[JF_UNRELATED];
    return 0.8 * last[0] + 0.12 * last[-1] + 0.05 * last[-2] + 0.02 * last[-3] + 0.01 * last[-4];
}
