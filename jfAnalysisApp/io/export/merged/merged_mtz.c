/* The merged MTZ file: in CCP4's asymmetric unit, sorted, with amplitudes and free flags. */
#include <stdlib.h>
#include <string.h>

#include "io/export/merged/writers.h"
#include "io/export/mtz.h"
#include "merge/amplitudes/amplitudes.h"
#include "merge/amplitudes/free_flags.h"

static const jf_mtz_column columns[] = {
    {"H", 'H', false},          {"K", 'H', false},       {"L", 'H', false},
    {"FreeR_flag", 'I', false}, {"N", 'I', false},       {"IMEAN", 'J', false},
    {"SIGIMEAN", 'Q', false},   {"I(+)", 'K', false},    {"SIGI(+)", 'M', false},
    {"I(-)", 'K', false},       {"SIGI(-)", 'M', false}, {"F", 'F', false},
    {"SIGF", 'Q', false},       {"F(+)", 'G', false},    {"SIGF(+)", 'L', false},
    {"F(-)", 'G', false},       {"SIGF(-)", 'L', false}};

typedef struct triple {
    jf_estimate mean, plus, minus;
} triple;

typedef struct row {
    float hkl[3], free_flag, count;
    triple intensity, amplitude;
} row;
_Static_assert(sizeof(row) == JF_COUNT(columns) * sizeof(float), "a row is its columns");

static jf_estimate or_missing(jf_estimate estimate)
{
    return estimate.sigma > 0 ? estimate : (jf_estimate){NAN, NAN};
}

/* As in AIMLESS's files, a centric reflection has its mean for both mates. */
static triple as_written(triple own, bool is_centric, bool is_mate)
{
    if (is_centric)
        return (triple){own.mean, own.mean, own.mean};
    return (triple){own.mean, or_missing(is_mate ? own.minus : own.plus),
                    or_missing(is_mate ? own.plus : own.minus)};
}

static row row_of(const jf_unique *own, const jf_amplitude *amplitude, const jf_space_group *group,
                  const jf_equivalents *flag_mates)
{
    int32_t hkl[3] = {own->hkl[0], own->hkl[1], own->hkl[2]};
    const bool is_mate = jf_to_asymmetric_unit(group, hkl) % 2 == 0;
    return (row){{(float)hkl[0], (float)hkl[1], (float)hkl[2]},
                 (float)jf_free_flag(flag_mates, own->hkl),
                 (float)own->count,
                 as_written((triple){own->mean, own->plus, own->minus}, own->is_centric, is_mate),
                 as_written((triple){amplitude->mean, amplitude->plus, amplitude->minus},
                            own->is_centric, is_mate)};
}

static int compare_rows(const void *one, const void *other)
{
    const row *a = one, *b = other;
    for (int i = 0; i < 3; i++)
        if (a->hkl[i] != b->hkl[i])
            return a->hkl[i] > b->hkl[i] ? 1 : -1;
    return 0;
}

static row *make_rows(const jf_uniques *uniques, const jf_space_group *group,
                      const jf_unit_cell *cell, jf_error *error)
{
    jf_equivalents flag_mates;
    if (!jf_find_flag_mates(group, cell, &flag_mates, error))
        return NULL;
    jf_amplitude *amplitudes = jf_amplitudes_of(uniques, group, cell, error);
    row *rows = amplitudes ? jf_allocate(uniques->count, sizeof *rows, error) : NULL;
    for (size_t i = 0; rows && i < uniques->count; i++)
        rows[i] = row_of(&uniques->all[i], &amplitudes[i], group, &flag_mates);
    if (rows)
        qsort(rows, uniques->count, sizeof *rows, compare_rows);
    free(amplitudes);
    return rows;
}

bool jf_write_merged_mtz(const char *path, const jf_merged_subject *subject, jf_error *error)
{
    const jf_crystal_symmetry *symmetry = &subject->merged->symmetry;
    jf_mtz mtz = {.cell = symmetry->cell,
                  .wavelengths = {subject->merged->wavelength},
                  .dataset_count = 1,
                  .columns = columns,
                  .column_count = JF_COUNT(columns),
                  .row_count = subject->uniques->count,
                  .sorted_by = 3};
    memcpy(mtz.space_group, symmetry->space_group, sizeof mtz.space_group);
    jf_space_group *group = jf_space_group_create(mtz.space_group, error);
    const bool written =
        group && (mtz.values = (float *)make_rows(subject->uniques, group, &mtz.cell, error)) &&
        jf_mtz_save(path, &mtz, error);
    jf_space_group_destroy(group);
    jf_mtz_free(&mtz);
    return written;
}
