/* Single photons. */
#include "analyser/feature.h"

static const char *const photon_columns[] = {"x",  "y",  "sum", "v0", "v1", "v2",
                                             "v3", "v4", "v5",  "v6", "v7", "v8"};

/* A gathered result has the counts without the lists. */
static size_t photon_count(const jf_result *result)
{
    return result->photons ? (size_t)result->scalars.photons : 0;
}

static void fill_photon(const jf_result *result, size_t row, double *values)
{
    const jf_photon *own = &result->photons[row];
    *values++ = own->x, *values++ = own->y, *values++ = own->sum;
    for (int i = 0; i < JF_PHOTON_PIXELS; i++)
        values[i] = own->values[i];
}

static const jf_list_format photon_format = {
    "photons",          photon_columns, JF_COUNT(photon_columns), photon_count,
    fill_photon,        .address = 9,   .rows_per_array = 1024,   .family = JF_PHOTON_LISTS,
    .is_recorded = true};

static const jf_param rows[] = {
    JF_SETTING_ROW(PhotonEnable, JF_CHOICE, config.photons.enable,
                   "List single photons as 3 x 3 clusters", .choices = jf_disable_enable),
    JF_SETTING_ROW(PhotonSigma, JF_REAL, config.photons.sigmas,
                   "Their threshold, in units of the noise", .initial = "5", JF_RANGE(0, 1000),
                   .precision = 2),
    JF_SETTING_ROW(PhotonNoise, JF_REAL, config.photons.noise,
                   "Every pixel's noise. 0 takes each one's from the pedestals", JF_RANGE(0, 1e6),
                   .precision = 2),
    JF_SETTING_ROW(MaxPhotons, JF_INTEGER, config.photons.max_photons,
                   "The most photons kept of one frame", .initial = "100000", JF_RANGE(1, 4000000)),
    JF_RESULT_ROW(NumPhotons, JF_INTEGER, photons, "Single photons in the list"),
    JF_RESULT_ROW(NumPhotonsFound, JF_INTEGER, photons_found, "Single photons before MaxPhotons"),
    JF_RESULT_ROW(PhotonsCut, JF_INTEGER, photons_cut, "1 if MaxPhotons cut the list"),
    JF_FRAME_LIST_ROW(PhotonX, photon_format, 0, "The column of each photon's centre",
                      .unit = "px"),
    JF_FRAME_LIST_ROW(PhotonY, photon_format, 1, "The row of each photon's centre", .unit = "px"),
    JF_FRAME_LIST_ROW(PhotonSum, photon_format, 2, "The sum of its nine pixels", .precision = 1),
};

const jf_feature jf_photon_feature = {JF_ROWS("Single photons", rows), .lists = {&photon_format}};
