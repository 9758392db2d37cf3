/* Bragg prediction, and how well the spots match it. */
#include "analyser/feature.h"
#include "stages/match.h"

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

static const jf_list_format reflection_format = {
    "predicted",         reflection_columns, JF_COUNT(reflection_columns), reflection_count,
    fill_reflection,     .address = 2,       .rows_per_array = 1024,       .family = JF_IMAGE_LISTS,
    .is_predicted = true};

#define NORMAL_ROW(name, part, value)                                                              \
    JF_SETTING_ROW(name, JF_REAL, config.predict.polarisation_normal.part,                         \
                   "Normal of the plane of polarisation in the laboratory: its " #part,            \
                   .initial = (value), JF_RANGE(-1, 1), .precision = 5)

static const jf_param rows[] = {
    JF_SETTING_ROW(PredictEnable, JF_CHOICE, config.predict.enable,
                   "Predict reflections, given a lattice", .initial = "Enable",
                   .choices = jf_disable_enable),
    JF_SETTING_ROW(
        PredictDMin, JF_REAL, config.predict.d_min,
        "Resolution limit. 0 reaches as far as an indexed crystal diffracts, else the corners",
        JF_RANGE(0, 1e4), .unit = "A", .precision = 2),
    JF_SETTING_ROW(Mosaicity, JF_REAL, config.predict.mosaicity,
                   "Mosaic spread, as a standard deviation", .initial = "0.1", JF_RANGE(1e-6, 10),
                   .unit = "deg", .precision = 3),
    JF_SETTING_ROW(PredictSigmas, JF_REAL, config.predict.sigmas,
                   "Standard deviations a reflection spans", .initial = "3", JF_RANGE(0, 20),
                   .precision = 1),
    JF_SETTING_ROW(MinZeta, JF_REAL, config.predict.min_zeta,
                   "Least zeta: drops reflections near the axis", .initial = "0.05", JF_RANGE(0, 1),
                   .precision = 3),
    JF_SETTING_ROW(Bandwidth, JF_REAL, config.predict.bandwidth,
                   "Relative spread of the wavelength, as a standard deviation", JF_RANGE(0, 0.1),
                   .precision = 5),
    JF_SETTING_ROW(DomainWidth, JF_REAL, config.predict.domain_width,
                   "Stills: a lattice point's own width", .initial = "0.0002", JF_RANGE(1e-9, 0.1),
                   .unit = "1/A", .precision = 5),
    JF_SETTING_ROW(Polarisation, JF_REAL, config.predict.polarisation,
                   "Fraction polarised in the plane of the normal. 0.5 is unpolarised",
                   .initial = "0.999", JF_RANGE(0, 1), .precision = 3),
    NORMAL_ROW(PolarisationNormalX, x, "0"),
    NORMAL_ROW(PolarisationNormalY, y, "1"),
    NORMAL_ROW(PolarisationNormalZ, z, "0"),
    JF_SETTING_ROW(AirMu, JF_REAL, config.predict.air_mu,
                   "Attenuation coefficient of the air path. 0 is off", JF_RANGE(0, 1),
                   .unit = "1/mm", .precision = 6),
    JF_SETTING_ROW(MaxPredicted, JF_INTEGER, config.predict.max_reflections,
                   "Most reflections kept of one frame", .initial = "200000", JF_RANGE(1, 2000000)),
    JF_SETTING_ROW(MatchRadius, JF_REAL, config.predict.match_radius,
                   "A spot this near a prediction lies on it", .initial = "3",
                   JF_RANGE(0, JF_MATCH_SQUARE), .unit = "px", .precision = 1),
    JF_RESULT_ROW(NumPredicted, JF_INTEGER, predicted, "Reflections kept"),
    JF_RESULT_ROW(NumPredictedFound, JF_INTEGER, predicted_found,
                  "Reflections before MaxPredicted's cut"),
    JF_RESULT_ROW(PredictedCut, JF_INTEGER, predicted_cut, "1 if MaxPredicted cut the list"),
    JF_RESULT_ROW(NumMatched, JF_INTEGER, matched, "Spots that lie on a prediction"),
    JF_RESULT_ROW(MatchFraction, JF_REAL, match_fraction, "Their share of the spots kept",
                  .precision = 3),
    JF_RESULT_ROW(MatchRms, JF_REAL, match_rms, "Their r.m.s. distance from it", .unit = "px",
                  .precision = 3),
    JF_FRAME_LIST_ROW(PredictedH, reflection_format, 0, "Each reflection's h"),
    JF_FRAME_LIST_ROW(PredictedK, reflection_format, 1, "Each reflection's k"),
    JF_FRAME_LIST_ROW(PredictedL, reflection_format, 2, "Each reflection's l"),
    JF_FRAME_LIST_ROW(PredictedX, reflection_format, 3, "Each reflection's position along x",
                      .unit = "px", .precision = 3),
    JF_FRAME_LIST_ROW(PredictedY, reflection_format, 4, "Each reflection's position along y",
                      .unit = "px", .precision = 3),
    JF_FRAME_LIST_ROW(PredictedPhi, reflection_format, 5, "The angle at which each is centred",
                      .unit = "deg", .precision = 4),
    JF_FRAME_LIST_ROW(PredictedPartiality, reflection_format, 6,
                      "The part of each that is on the frame", .precision = 4),
};

const jf_feature jf_prediction_feature = {JF_ROWS("Prediction", rows),
                                          .lists = {&reflection_format}};
