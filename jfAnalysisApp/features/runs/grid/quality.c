#include "features/runs/grid/quality.h"

enum { AREA_BINS = 128, BINS_A_FOLD = 20, MOST_SPOTS_A_SOUND_ONE = 4, FEW_SPOTS = 8 };
/* The error of one spot's breadth, and what strength alone can do to a crystal's. */
static const double spot_doubt = 0.4, breadth_leeway = 0.1;
/* Spots of twice the area need some 25 times the signal. */
static const double smear_power = 5.5;
static const double stray_trust = 0.1;
static const double well_indexed = 0.5, unindexed_factor = 0.25;

typedef struct spot_sums {
    int32_t chosen, hot, sound, lasting, on_lattice[JF_MAX_LATTICES];
    double signal, squares, intensity;
    float areas[AREA_BINS], weight, measured;
} spot_sums;

/* A spot that stands higher shows more of its shape. */
static void add_area(spot_sums *sums, const jf_kept_spot *spot)
{
    const float bin = BINS_A_FOLD * spot->breadth, weight = JF_MIN(spot->depth, 3.0F);
    sums->areas[(int)JF_MIN(JF_MAX(bin, 0), AREA_BINS - 1)] += weight;
    sums->weight += weight;
    sums->measured += JF_MIN(weight * weight, 1.0F);
}

/* Grains that merge into arcs have centroids off their rings, and may outshine a crystal. */
static void add_spot(spot_sums *sums, const jf_kept_spot *spot)
{
    const bool is_stray = spot->stay == JF_STAY_STRAY;
    sums->chosen++;
    sums->hot += spot->is_hot;
    if (!jf_is_sound(spot))
        return;
    sums->sound++;
    sums->lasting += spot->stay == JF_STAY_LASTING;
    const double trust = is_stray ? stray_trust : 1;
    sums->signal += trust * spot->signal;
    sums->squares += trust * trust * spot->signal * spot->signal;
    sums->intensity += trust * trust * spot->counts;
    if (spot->lattice >= 0)
        sums->on_lattice[spot->lattice]++;
    if (!is_stray)
        add_area(sums, spot);
}

static float median_breadth(const spot_sums *sums)
{
    float rest = sums->weight / 2;
    int bin = 0;
    for (; bin < AREA_BINS - 1 && rest > sums->areas[bin]; bin++)
        rest -= sums->areas[bin];
    return ((float)bin + (sums->areas[bin] > 0 ? rest / sums->areas[bin] : 0)) / BINS_A_FOLD;
}

static float indexed_share(const spot_sums *sums)
{
    int32_t most = 0;
    for (int lattice = 0; lattice < JF_MAX_LATTICES; lattice++)
        most = JF_MAX(most, sums->on_lattice[lattice]);
    return (float)most / (float)JF_MAX(sums->sound, 1);
}

/* A frame that came before the rings of ice were found has only spots near them. */
static float count_spots(const jf_grid_cell *cell, const spot_sums *sums)
{
    const float share = (float)sums->chosen / (float)JF_MAX(cell->kept, 1);
    const float spots = share * (float)cell->bragg_spots - cell->all_spots * (float)sums->hot;
    const float vouched = MOST_SPOTS_A_SOUND_ONE * cell->all_spots * (float)sums->sound;
    const bool has_ice = sums->hot + sums->sound < sums->chosen;
    return roundf(
        fmaxf(has_ice ? fminf(spots, fmaxf(vouched, FEW_SPOTS)) : spots, (float)sums->lasting));
}

jf_cell_score jf_score_cell(const jf_grid_cell *cell, jf_spot_choice choice, float most_readable)
{
    spot_sums sums = {0};
    for (const jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++)
        if (jf_is_chosen(spot, choice))
            add_spot(&sums, spot);
    const double scale = cell->all_signal * most_readable / fmax(cell->readable, 0.1);
    return (jf_cell_score){.spots = count_spots(cell, &sums),
                           .lasting = (float)sums.lasting,
                           .signal = (float)(scale * sums.signal),
                           .luck = (float)(sqrt(sums.squares) / (cell->all_signal * sums.signal)),
                           .intensity = (float)(scale * sums.intensity),
                           .breadth = median_breadth(&sums),
                           .doubt = (float)(spot_doubt / sqrtf(sums.measured)),
                           .indexed = cell->was_searched ? indexed_share(&sums) : -1};
}

double jf_sharpness_of(const jf_cell_score *score, double sharpest)
{
    const double smear = score->breadth - score->doubt - sharpest - breadth_leeway;
    return smear > 0 ? exp(-smear_power * smear) : 1;
}

double jf_quality_of(const jf_cell_score *score, double sharpest)
{
    return score->signal * jf_sharpness_of(score, sharpest);
}

double jf_lattice_factor(double indexed)
{
    return indexed < 0 ? 1 : fmin(fmax(indexed / well_indexed, unindexed_factor), 1);
}
