/* What the crystal is made of: its symmetry, and the intensity of each reflection before any
 * experiment. */
#include <stdlib.h>
#include <string.h>

#include "io/export/mtz.h"
#include "model/cell.h"
#include "sim/internal.h"

#define CELL_TOLERANCE 1e-3 /* in a cosine, and about twice that share of a length */

enum { KEY_BASE = 65536 };
enum { H, K, L, IMEAN, COLUMNS };

/* A set of equivalents, and which of its Friedel mates a reflection is: 1, -1, or 0 if centric. */
typedef struct family {
    int64_t key;
    int hand;
} family;

static family family_of(const jf_space_group *group, const int32_t hkl[3])
{
    int32_t own[3] = {hkl[0], hkl[1], hkl[2]};
    const bool is_mate = group && jf_to_asymmetric_unit(group, own) % 2 == 0;
    const int64_t key = ((int64_t)own[0] * KEY_BASE + own[1]) * KEY_BASE + own[2];
    if (!group)
        return (family){llabs(key), key < 0 ? -1 : 1};
    return (family){key, jf_is_centric(group, hkl) ? 0 : is_mate ? -1 : 1};
}

/* Whether the translations of a centring, or of a weak class, scatter out of step with the origin.
 */
static bool is_out_of_step(const int32_t hkl[3], int32_t centring)
{
    static const int32_t sixths[][2][3] = {[JF_CENTRING_A] = {{0, 3, 3}},
                                           [JF_CENTRING_B] = {{3, 0, 3}},
                                           [JF_CENTRING_C] = {{3, 3, 0}},
                                           [JF_CENTRING_I] = {{3, 3, 3}},
                                           [JF_CENTRING_F] = {{0, 3, 3}, {3, 0, 3}},
                                           [JF_CENTRING_R] = {{4, 2, 2}},
                                           [JF_SIM_ODD_H] = {{3, 0, 0}},
                                           [JF_SIM_ODD_K] = {{0, 3, 0}},
                                           [JF_SIM_ODD_L] = {{0, 0, 3}}};
    for (int i = 0; i < 2; i++) {
        const int32_t *shift = sixths[centring][i];
        if ((hkl[0] * shift[0] + hkl[1] * shift[1] + hkl[2] * shift[2]) % 6 != 0)
            return true;
    }
    return false;
}

static int by_key(const void *first, const void *second)
{
    const jf_sim_listed *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

static const jf_sim_listed *find_listed(const jf_sim_structure *structure, int64_t key)
{
    return bsearch(&(jf_sim_listed){.key = key}, structure->listed, structure->listed_count,
                   sizeof *structure->listed, by_key);
}

bool jf_sim_scatters(const jf_simulator *simulator, const jf_true_spot *spot)
{
    const jf_sim_structure *structure = &simulator->structure;
    const int32_t hkl[] = {spot->h, spot->k, spot->l};
    if (!(spot->h || spot->k || spot->l) || is_out_of_step(hkl, simulator->settings.centring) ||
        (structure->group && jf_is_absent(structure->group, hkl)))
        return false;
    return !structure->listed || find_listed(structure, family_of(structure->group, hkl).key);
}

/* Wilson's distributions, of mean ε. */
static double wilson_draw(const jf_space_group *group, const int32_t hkl[3], family own,
                          jf_random *random)
{
    const double draw =
        own.hand ? -log(jf_random_uniform(random)) : jf_square(jf_random_normal(random));
    return group ? draw * jf_epsilon(group, hkl) : draw;
}

double jf_sim_reference_intensity(const jf_simulator *simulator, const jf_true_spot *spot)
{
    const jf_sim_settings *settings = &simulator->settings;
    const jf_sim_structure *structure = &simulator->structure;
    const int32_t hkl[] = {spot->h, spot->k, spot->l};
    const family own = family_of(structure->group, hkl);
    jf_random random =
        jf_random_branch(jf_sim_stream_of(simulator, JF_STREAM_INTENSITY, 0), own.key);
    const double b_factor = structure->listed ? 0 : settings->b_factor;
    const double along_c = spot->l / settings->c;
    const double debye_waller =
        exp(-b_factor / (2 * spot->d * spot->d) - settings->anisotropy * along_c * along_c / 2);
    const double share = is_out_of_step(hkl, settings->weak_class) ? settings->weak_share : 1;
    const double mean = settings->intensity * share * debye_waller *
                        (structure->listed ? find_listed(structure, own.key)->intensity
                                           : wilson_draw(structure->group, hkl, own, &random));
    if (settings->anomalous == 0)
        return mean;
    return mean * (1 + own.hand * tanh(settings->anomalous / 2 * jf_random_normal(&random)));
}

static bool cell_suits(const jf_basis *axes, const jf_operator *operation)
{
    jf_change change;
    for (int i = 0; i < 9; i++)
        change.rows[i / 3][i % 3] = operation->rotation[i % 3][i / 3];
    const jf_basis turned = jf_changed(axes, &change);
    for (int i = 0; i < 9; i++) {
        const jf_vec3 one = axes->v[i / 3], other = axes->v[i % 3];
        if (fabs(jf_dot(turned.v[i / 3], turned.v[i % 3]) - jf_dot(one, other)) >
            CELL_TOLERANCE * jf_length(one) * jf_length(other))
            return false;
    }
    return true;
}

/* The setting that would make two equivalents differ, or NULL. Both repeat within 6 of an index. */
static const char *symmetry_breaker(const jf_sim_settings *settings, const jf_operator *operation)
{
    for (int32_t i = 0; i < 6 * 6 * 6; i++) {
        const int32_t hkl[] = {i / 36, i / 6 % 6, i % 6};
        int32_t other[3] = {0};
        for (int j = 0; j < 9; j++)
            other[j % 3] += hkl[j / 3] * operation->rotation[j / 3][j % 3];
        if (settings->anisotropy > 0 && abs(other[2]) != hkl[2])
            return "Anisotropy";
        if (!is_out_of_step(hkl, settings->centring) &&
            is_out_of_step(hkl, settings->weak_class) !=
                is_out_of_step(other, settings->weak_class))
            return "WeakClass";
    }
    return NULL;
}

/* The sentences name neither group nor cell, which may be a file's. */
static bool impose_group(const jf_space_group *group, jf_sim_settings *settings, jf_error *error)
{
    const jf_unit_cell cell = {settings->a,     settings->b,    settings->c,
                               settings->alpha, settings->beta, settings->gamma};
    const int32_t centring = (int32_t)jf_centring_of_letter(group->centring);
    jf_basis axes;
    if (settings->centring != JF_CENTRING_P && settings->centring != centring)
        return jf_fail(error, "Centring is not the space group's: leave it out");
    settings->centring = centring;
    if (!jf_axes_of(&cell, &axes, error))
        return false;
    for (uint32_t i = 0; i < group->operator_count; i++) {
        const char *breaker = symmetry_breaker(settings, &group->operators[i]);
        if (!cell_suits(&axes, &group->operators[i]))
            return jf_fail(error, "the cell lacks the symmetry of the space group%s",
                           settings->intensity_file[0] ? ""
                                                       : ": set CellA to CellGamma to suit it");
        if (breaker)
            return jf_fail(error, "this %s would break the symmetry of the space group", breaker);
    }
    return true;
}

static bool list_row(jf_sim_structure *structure, const float *row, const jf_basis *reciprocal,
                     jf_error *error)
{
    for (int i = H; i <= L; i++)
        if (!(fabsf(row[i]) < KEY_BASE / 4.0F))
            return jf_fail(error, "an index is out of range");
    const int32_t hkl[] = {(int32_t)row[H], (int32_t)row[K], (int32_t)row[L]};
    if (isfinite(row[IMEAN]))
        structure->listed[structure->listed_count++] =
            (jf_sim_listed){family_of(structure->group, hkl).key, fmaxf(row[IMEAN], 0),
                            jf_length(jf_combine(reciprocal, jf_row(hkl)))};
    return true;
}

static int by_resolution(const void *first, const void *second)
{
    const jf_sim_listed *a = first, *b = second;
    const int order = (a->inverse_d > b->inverse_d) - (a->inverse_d < b->inverse_d);
    return order ? order : by_key(a, b);
}

/* Gives the tenth of lowest resolution a mean of 1, so that Intensity keeps its meaning whatever
 * the file's scale. */
static bool normalise_list(jf_sim_structure *structure, jf_error *error)
{
    jf_sim_listed *listed = structure->listed;
    const size_t count = structure->listed_count, lowest = (count + 9) / 10;
    double sum = 0;
    qsort(listed, count, sizeof *listed, by_resolution);
    for (size_t i = 0; i < lowest; i++)
        sum += listed[i].intensity;
    if (!(sum > 0))
        return jf_fail(error, "it has no positive IMEAN at low resolution");
    qsort(listed, count, sizeof *listed, by_key);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && listed[i].key == listed[i - 1].key)
            return jf_fail(error, "it is not merged: it has equivalent reflections");
        listed[i].intensity *= (double)lowest / sum;
    }
    return true;
}

static bool take_list(jf_sim_structure *structure, const jf_mtz *mtz, jf_error *error)
{
    jf_basis axes;
    if (!jf_axes_of(&mtz->cell, &axes, &(jf_error){""}))
        return jf_fail(error, "its cell cannot exist");
    const jf_basis reciprocal = jf_reciprocal(&axes);
    structure->listed = jf_allocate(mtz->row_count, sizeof *structure->listed, error);
    bool taken = structure->listed != NULL;
    for (size_t i = 0; taken && i < mtz->row_count; i++)
        taken = list_row(structure, mtz->values + i * COLUMNS, &reciprocal, error);
    return taken && normalise_list(structure, error);
}

static bool take_symmetry(jf_simulator *simulator, const jf_mtz *mtz, jf_error *error)
{
    jf_sim_settings *settings = &simulator->settings;
    jf_space_group **group = &simulator->structure.group;
    settings->a = mtz->cell.a, settings->b = mtz->cell.b, settings->c = mtz->cell.c;
    settings->alpha = mtz->cell.alpha, settings->beta = mtz->cell.beta;
    settings->gamma = mtz->cell.gamma;
    if (*group)
        return strcmp((*group)->name, mtz->space_group) == 0 ||
               jf_fail(error, "its space group is not SpaceGroup: leave that out");
    *group = jf_space_group_create(mtz->space_group, error);
    return *group != NULL;
}

static bool read_intensities(jf_simulator *simulator, jf_error *error)
{
    static const jf_mtz_column columns[COLUMNS] = {
        {.label = "H"}, {.label = "K"}, {.label = "L"}, {.label = "IMEAN"}};
    const char *path = simulator->settings.intensity_file;
    jf_mtz mtz = {0};
    const bool read = jf_mtz_read(path, columns, COLUMNS, &mtz, error) &&
                      take_symmetry(simulator, &mtz, error) &&
                      take_list(&simulator->structure, &mtz, error);
    jf_mtz_free(&mtz);
    return read || jf_fail_in(error, "IntensityFile %s", path);
}

bool jf_sim_build_structure(jf_simulator *simulator, jf_error *error)
{
    jf_sim_settings *settings = &simulator->settings;
    jf_space_group **group = &simulator->structure.group;
    if (settings->space_group[0] && !(*group = jf_space_group_create(settings->space_group, error)))
        return jf_fail_in(error, "SpaceGroup");
    if (settings->intensity_file[0] && !read_intensities(simulator, error))
        return false;
    return !*group || impose_group(*group, settings, error);
}

void jf_sim_structure_free(jf_sim_structure *structure)
{
    jf_space_group_destroy(structure->group);
    free(structure->listed);
}
