#include "index/absences.h"

#include "index/lattice_score.h"

enum {
    LEAST_FOR_ABSENCES = 10,
    MANY_MEMBERS = 60,
    MOST_TALLIED = 3000,
    LEAST_IN_CLASS = 2,
    LEAST_BRIGHT = 6,
    LEAST_FAINT = 25,
    AMPLE_BRIGHT = 20,
    AMPLE_FAINT = 200,
    RECENT_MEMBERS = 16,
    INNER = 40 /* members, among which a weak class is read */
};

/* Pixels that a weak spot's centroid adds to the scatter of the strong ones. */
static const double weak_scatter = 0.2;
/* Pixels from a prediction: within which no other spot is told apart, and past which none is a
 * piece of that reflection or its blend with a neighbour. Scatter adds to the second. */
static const double resolved = 3, well_apart = 6;
/* Squared misses: up to which a spot is at a point, and from which it is clear of one. */
static const double at_point = 6, clear_of_point = 16;
/* Log odds against chance: that a class needs, and from which it cannot be dismissed. */
static const double unexpected_odds = 10, expected_odds = 3, hinting_odds = 7,
                    hinting_half_odds = 4;
/* A class of a twentieth of the intensity shows beside spots this many times the faintest. */
static const double bright_ratio = 40;
/* The faintest of a wedge is a mere piece of a reflection. */
static const double bright_ratio_of_wedge = 200;

/* The indices of the spots that belong to the lattice. */
typedef struct members {
    jf_vec3 indices[JF_MOST_FITTED];
    int count;
} members;

static void list_members(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen,
                         members *list)
{
    list->count = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        const jf_residual residual = jf_residual_of(fit, model, chosen->spots[i]);
        if (jf_membership(fit, &residual) > 0.8)
            list->indices[list->count++] = residual.indices;
    }
}

/* Whether row/divisor is a lattice vector. Spots that all lie in its zero plane prove nothing. */
static bool is_divisible(const members *list, const int row[3], int divisor)
{
    const int allowed = list->count / (list->count < MANY_MEMBERS ? 12 : 6);
    int others = 0, zeros = 0;
    for (int i = 0; i < list->count && others <= allowed; i++) {
        const int plane = (int)jf_dot(list->indices[i], jf_row(row));
        others += plane % divisor != 0;
        zeros += plane == 0;
    }
    return others <= allowed && list->count - zeros >= LEAST_FOR_ABSENCES / 2 + 4 * others;
}

/* The rows of whole numbers below a prime. Returns the place of the first that is not 0. */
static int decode(int code, int prime, int row[3])
{
    row[0] = code % prime, row[1] = code / prime % prime, row[2] = code / prime / prime;
    return row[0] ? 0 : row[1] ? 1 : 2;
}

bool jf_find_smaller_cell(const jf_fit *fit, const jf_model *model, const jf_chosen *chosen,
                          jf_basis *smaller)
{
    static const int primes[] = {2, 3, 5};
    members list;
    list_members(fit, model, chosen, &list);
    for (size_t i = 0; i < JF_COUNT(primes) && list.count >= LEAST_FOR_ABSENCES; i++)
        for (int prime = primes[i], code = 1; code < prime * prime * prime; code++) {
            int row[3];
            const int axis = decode(code, prime, row);
            if (row[axis] != 1 || !is_divisible(&list, row, prime))
                continue;
            *smaller = fit->basis;
            smaller->v[axis] = jf_scale(jf_combine(&fit->basis, jf_row(row)), 1.0 / prime);
            return true;
        }
    return false;
}

/* The spots at the halves, or at the thirds, between a lattice's points, by class. */
typedef struct division {
    int prime;
    jf_fit fine;
    int spots[JF_CLASS_CODES], apart[JF_CLASS_CODES];
} division;

typedef struct tally {
    division divisions[JF_DIVISIONS];
    int members;
    float intensities[MOST_TALLIED]; /* theirs */
    double lengths[INNER];
    double typical; /* the logarithm of the members' intensity, at the resolution reached */
    int runner_up;  /* the spots in the second fullest class of thirds */
    double chance;  /* the strays expected at one set of points as dense as the lattice's */
} tally;

static division divide(const jf_fit *fit, int prime)
{
    division made = {.prime = prime, .fine = *fit};
    jf_basis axes = fit->basis;
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_scale(axes.v[i], prime);
    jf_fit_rebase(&made.fine, &axes);
    return made;
}

int jf_class_of(jf_vec3 indices, int prime)
{
    const int whole[] = {(int)indices.x % prime + prime, (int)indices.y % prime + prime,
                         (int)indices.z % prime + prime};
    const int first = whole[whole[0] % prime ? 0 : whole[1] % prime ? 1 : 2];
    int code = 0;
    for (int i = 2; i >= 0; i--)
        code = code * prime + whole[i] * first % prime;
    return code;
}

static void place_between(division *own, const jf_model *model, const jf_reciprocal_spot *spot,
                          bool is_apart)
{
    const jf_residual residual = jf_residual_of(&own->fine, model, spot);
    if (residual.chi_along > at_point || residual.chi_across > at_point)
        return;
    const int code = jf_class_of(residual.indices, own->prime);
    own->spots[code]++;
    own->apart[code] += is_apart;
}

static void add_member(tally *sums, const jf_reciprocal_spot *spot)
{
    if (sums->members < MOST_TALLIED)
        sums->intensities[sums->members] = (float)spot->peak->intensity;
    if (sums->members < INNER)
        sums->lengths[sums->members] = spot->length;
    sums->members++;
    sums->typical += (log(fmax(spot->peak->intensity, 1e-3)) - sums->typical) /
                     JF_MIN(sums->members, RECENT_MEMBERS);
}

/* Two neighbours that have run together also make a spot between points, but a bright one. */
static void add_other(tally *sums, const jf_fit *fit, const jf_model *model,
                      const jf_reciprocal_spot *spot, const jf_residual *residual)
{
    const double miss = hypot(residual->along[0], residual->along[1]) / residual->per_pixel;
    const bool is_apart = miss > well_apart + 4 * fit->scatter;
    if ((miss < resolved && residual->chi_across < clear_of_point) ||
        spot->peak->intensity > 1.001 * exp(sums->typical))
        return;
    sums->chance += fit->volume * JF_PI * at_point * residual->along_variance * 2 *
                    sqrt(at_point * residual->across_variance);
    place_between(&sums->divisions[0], model, spot, is_apart);
    place_between(&sums->divisions[1], model, spot, is_apart);
}

static int second_fullest(const division *own)
{
    int most = 0, second = 0;
    for (int code = 1; code < JF_CLASS_CODES; code++) {
        second = JF_MAX(second, JF_MIN(most, own->spots[code]));
        most = JF_MAX(most, own->spots[code]);
    }
    return second;
}

static void count_classes(const jf_fit *fit, const jf_model *model,
                          const jf_reciprocal_spots *spots, tally *sums)
{
    jf_fit wide = *fit;
    wide.scatter = hypot(fit->scatter, weak_scatter);
    sums->divisions[0] = divide(&wide, 2), sums->divisions[1] = divide(&wide, 3);
    for (size_t i = 0; i < spots->count; i += 1 + spots->open / MOST_TALLIED) {
        const jf_reciprocal_spot *spot = &spots->all[i];
        if (!jf_is_open_spot(spot))
            continue;
        const jf_residual residual = jf_residual_of(&wide, model, spot);
        if (residual.chi_along < clear_of_point && residual.chi_across < 4 * clear_of_point)
            add_member(sums, spot);
        else
            add_other(sums, fit, model, spot, &residual);
    }
    sums->runner_up = second_fullest(&sums->divisions[1]);
}

static bool holds_point(const jf_basis *axes, jf_vec3 point)
{
    const jf_vec3 indices = jf_project(axes, point);
    return jf_largest_part(jf_subtract(indices, jf_nearest_whole(indices))) < 0.1;
}

/* The Ewald sphere meets some classes more often than others, so chance is doubled. The spots of a
 * crystal that has split or slipped are no strays, but fill several classes. */
static double odds_of(const tally *sums, int prime, int spots)
{
    const double chance = (prime - 1) * fmax(2 * sums->chance, 0.5 * (sums->runner_up - 1));
    return jf_odds_of_count(spots, chance);
}

/* Spots beside predictions count only if they are many, or the class is expected. */
static int credible_spots(const tally *sums, const division *own, int code, bool is_expected)
{
    const int all = own->spots[code];
    const bool is_many = is_expected ? all > sums->members / 100 : all > 3 + sums->members / 25;
    const int spots = is_many ? all : own->apart[code];
    return 200 * spots >= sums->members ? spots : 0;
}

/* One spot in a few dozen is enough to doubt a cell, wherever it lies. Halves are far commoner than
 * thirds, and have fewer classes for chance to fill. */
static bool is_hint(const tally *sums, const division *own, int code)
{
    const int spots = own->spots[code];
    return 50 * spots > sums->members &&
           odds_of(sums, own->prime, spots) > (own->prime == 2 ? hinting_half_odds : hinting_odds);
}

/* The places that are read have no spots, so the two kinds of evidence add up. The pixels count
 * only where they would raise a doubt alone. */
static jf_weak_class choose_class(const jf_fit *fit, const tally *sums, const jf_class_odds *read,
                                  const jf_basis *expected, jf_basis *larger)
{
    double best = 0;
    bool hints = read->is_doubted;
    for (const division *own = sums->divisions; own < sums->divisions + JF_DIVISIONS; own++)
        for (int prime = own->prime, code = 1; code < prime * prime * prime; code++) {
            int row[3];
            const int axis = decode(code, prime, row);
            jf_basis reciprocal = fit->reciprocal;
            reciprocal.v[axis] = jf_combine(&own->fine.reciprocal, jf_row(row));
            const bool is_expected = expected && holds_point(expected, reciprocal.v[axis]);
            const int count = credible_spots(sums, own, code, is_expected);
            const double of_pixels = read->of[own - sums->divisions][code];
            const bool is_in_pixels = of_pixels > hinting_odds;
            const double odds = odds_of(sums, prime, count) + (is_in_pixels ? of_pixels : 0);
            const double excess = odds - (is_expected ? expected_odds : unexpected_odds);
            hints |= odds > hinting_odds || is_hint(sums, own, code);
            if (excess > best && (is_expected || count >= LEAST_IN_CLASS || is_in_pixels))
                best = excess, *larger = jf_reciprocal(&reciprocal);
        }
    return best > 0 ? JF_CLASS_SHOWN : hints ? JF_CLASS_HINTED : JF_NO_CLASS;
}

/* The members that are over so many times the faintest, which stands for the spot finder's
 * threshold. */
static int count_brighter(const tally *sums, double ratio)
{
    const float *end = sums->intensities + JF_MIN(sums->members, MOST_TALLIED);
    float faintest = INFINITY;
    int brighter = 0;
    for (const float *own = sums->intensities; own < end; own++)
        faintest = fminf(faintest, *own);
    for (const float *own = sums->intensities; own < end; own++)
        brighter += *own > ratio * faintest;
    return brighter;
}

static bool has_very_many(const tally *sums)
{
    return sums->members >= AMPLE_FAINT * (1 + sums->chance);
}

/* Its spots alone rule a weak class out, so its pixels are not worth their time. */
static bool is_strong(const tally *sums, const jf_model *model)
{
    const double bright =
        count_brighter(sums, jf_turns(model) ? bright_ratio_of_wedge : bright_ratio);
    return bright >= AMPLE_BRIGHT * (1 + sums->chance) &&
           50 * bright >= JF_MIN(sums->members, MOST_TALLIED);
}

jf_weak_class jf_find_larger_cell(const jf_fit *fit, const jf_model *model,
                                  const jf_reciprocal_spots *spots, const jf_basis *expected,
                                  jf_class_reader *pixels, jf_basis *larger)
{
    tally sums = {0};
    jf_class_odds read = {0};
    count_classes(fit, model, spots, &sums);
    const jf_weak_class by_spots = choose_class(fit, &sums, &read, expected, larger);
    if (by_spots == JF_CLASS_SHOWN || !pixels || sums.members == 0 || is_strong(&sums, model))
        return by_spots;
    const bool is_likely =
        expected ? fit->volume > 0.9 * fabs(jf_volume(expected)) : has_very_many(&sums);
    read = pixels->read(pixels, fit,
                        JF_BEYOND_INNER * sums.lengths[JF_MIN(3 * sums.members / 4, INNER - 1)],
                        is_likely);
    return choose_class(fit, &sums, &read, expected, larger);
}

/* Intensities vary so widely that even faint spots, if they are many, come with some of a weak
 * class. A few must be bright. Among strays it takes more of either, since one spot of the class
 * would no longer stand out. A list with no intensities is taken at its word. */
bool jf_would_show_weak_class(const jf_fit *fit, const jf_model *model,
                              const jf_reciprocal_spots *spots)
{
    tally sums = {0};
    count_classes(fit, model, spots, &sums);
    const double to_stand_out = 1 + fmin(10 * sums.chance, 4 * sqrt(sums.chance));
    return sums.members >= LEAST_FAINT * to_stand_out ||
           count_brighter(&sums, bright_ratio) >= LEAST_BRIGHT * to_stand_out ||
           count_brighter(&sums, 1) == 0;
}
