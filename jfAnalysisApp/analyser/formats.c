/* A frame's lists as tables. Columns keep their places: new ones go at the end. */
#include "analyser/analyser.h"

static const char *const spot_columns[] = {
    "x",     "y",      "intensity", "npix", "d",       "peak", "peak_x", "peak_y", "left",   "top",
    "right", "bottom", "saturated", "ice",  "matched", "h",    "k",      "l",      "lattice"};

static size_t spot_count(const jf_result *result)
{
    return (size_t)result->scalars.spots;
}

static void fill_spot(const jf_result *result, size_t row, double *values)
{
    const jf_spot *spot = &result->spots[row];
    *values++ = spot->x, *values++ = spot->y;
    *values++ = (double)spot->intensity, *values++ = spot->pixels, *values++ = spot->d;
    *values++ = spot->peak, *values++ = spot->peak_x, *values++ = spot->peak_y;
    *values++ = spot->left, *values++ = spot->top, *values++ = spot->right,
    *values++ = spot->bottom;
    *values++ = (spot->flags & JF_SPOT_SATURATED) != 0;
    *values++ = (spot->flags & JF_SPOT_ON_ICE) != 0;
    *values++ = (spot->flags & JF_SPOT_MATCHED) != 0;
    const jf_miller miller = result->millers ? result->millers[row] : (jf_miller){.lattice = -1};
    *values++ = miller.h, *values++ = miller.k, *values++ = miller.l, *values = miller.lattice;
}

static const char *const reflection_columns[] = {
    "h",          "k",   "l",      "x",          "y",       "phi",
    "partiality", "d",   "zeta",   "excitation", "lorentz", "polarisation",
    "sensor",     "air", "lattice"};

static size_t reflection_count(const jf_result *result)
{
    return (size_t)result->scalars.predicted;
}

static void fill_reflection(const jf_result *result, size_t row, double *values)
{
    const jf_reflection *own = &result->reflections[row];
    *values++ = own->h, *values++ = own->k, *values++ = own->l;
    *values++ = own->x, *values++ = own->y, *values++ = result->scalars.angle + own->delta;
    *values++ = own->partiality, *values++ = own->d, *values++ = own->zeta,
    *values++ = own->excitation;
    *values++ = own->lorentz, *values++ = own->polarisation, *values++ = own->sensor,
    *values++ = own->air;
    *values = jf_result_lattice_of(result, row);
}

static const char *const intensity_columns[] = {
    "h",          "k",          "l", "x",       "y",       "intensity",    "sigma",
    "background", "partiality", "d", "lattice", "lorentz", "polarisation", "sensor",
    "air"};

static size_t intensity_count(const jf_result *result)
{
    return result->intensities ? (size_t)result->scalars.integrated : 0; /* they are not gathered */
}

static void fill_intensity(const jf_result *result, size_t row, double *values)
{
    const jf_intensity *measured = &result->intensities[row];
    const jf_reflection *own = &result->reflections[measured->reflection];
    *values++ = own->h, *values++ = own->k, *values++ = own->l;
    *values++ = own->x, *values++ = own->y;
    *values++ = measured->intensity, *values++ = measured->sigma, *values++ = measured->background;
    *values++ = own->partiality, *values++ = own->d;
    *values++ = jf_result_lattice_of(result, measured->reflection);
    *values++ = own->lorentz, *values++ = own->polarisation;
    *values++ = own->sensor, *values = own->air;
}

static const char *const lattice_columns[] = {
    "lattice", "a",  "b",  "c",  "alpha", "beta",  "gamma",    "ax",        "ay",     "az",    "bx",
    "by",      "bz", "cx", "cy", "cz",    "spots", "residual", "mosaicity", "beam_x", "beam_y"};

static size_t lattice_count(const jf_result *result)
{
    return (size_t)result->scalars.index.lattices;
}

static void fill_lattice(const jf_result *result, size_t row, double *values)
{
    const jf_crystal *own = &result->crystals[row];
    *values++ = (double)row;
    *values++ = own->cell.a, *values++ = own->cell.b, *values++ = own->cell.c;
    *values++ = own->cell.alpha, *values++ = own->cell.beta, *values++ = own->cell.gamma;
    for (int i = 0; i < 9; i++)
        *values++ = own->axes[i / 3][i % 3];
    *values++ = own->spots, *values++ = own->residual, *values++ = own->mosaicity;
    *values++ = own->beam_x, *values = own->beam_y;
}

static const char *const shell_columns[] = {"d", "reflections", "i_over_sigma"};

static size_t shell_count(const jf_result *result)
{
    return result->shells.count;
}

static void fill_shell(const jf_result *result, size_t row, double *values)
{
    const jf_shells *shells = &result->shells;
    *values++ = 1 / sqrt(shells->step * (double)(row + 1));
    *values++ = shells->reflections[row], *values = shells->i_over_sigma[row];
}

static const char *const profile_columns[] = {"q", "intensity"};

static size_t bin_count(const jf_result *result)
{
    return result->profile.bins;
}

static void fill_bin(const jf_result *result, size_t row, double *values)
{
    values[0] = result->profile.first_q + result->profile.step_q * (double)row;
    values[1] = result->profile.values[row];
}

const jf_list_format jf_spot_format = {"spots", spot_columns, JF_COUNT(spot_columns), spot_count,
                                       fill_spot};
const jf_list_format jf_reflection_format = {"predicted", reflection_columns,
                                             JF_COUNT(reflection_columns), reflection_count,
                                             fill_reflection};
const jf_list_format jf_intensity_format = {
    "integrated", intensity_columns, JF_COUNT(intensity_columns), intensity_count, fill_intensity};
const jf_list_format jf_lattice_format = {"lattices", lattice_columns, JF_COUNT(lattice_columns),
                                          lattice_count, fill_lattice};
const jf_list_format jf_shell_format = {"shells", shell_columns, JF_COUNT(shell_columns),
                                        shell_count, fill_shell};
const jf_list_format jf_profile_format = {"profile", profile_columns, JF_COUNT(profile_columns),
                                          bin_count, fill_bin};
