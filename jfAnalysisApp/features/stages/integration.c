/* Integration of the predicted reflections. */
#include "analyser/feature.h"
#include "features/stages/stages.h"
#include "stages/integrate.h"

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

const jf_list_format jf_intensity_format = {
    "integrated",           intensity_columns,        JF_COUNT(intensity_columns),
    intensity_count,        fill_intensity,           .address = 3,
    .rows_per_array = 1024, .family = JF_IMAGE_LISTS, .is_recorded = true};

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

static const jf_list_format shell_format = {
    "shells",           shell_columns, JF_COUNT(shell_columns),         shell_count,
    fill_shell,         .address = 6,  .rows_per_array = JF_MAX_SHELLS, .family = JF_IMAGE_LISTS,
    .is_recorded = true};

static const jf_param rows[] = {
    JF_SETTING_ROW(IntegrateEnable, JF_CHOICE, config.integrate.enable,
                   "Integrate the predicted reflections", .choices = jf_disable_enable),
    JF_SETTING_ROW(
        IntegrateRadius, JF_REAL, config.integrate.radius,
        "Radius of a reflection's peak. With all three at 0 they follow the spots' shape",
        JF_RANGE(0, JF_MAX_INTEGRATE_RADIUS), .unit = "px", .precision = 1),
    JF_SETTING_ROW(IntegrateInnerRadius, JF_REAL, config.integrate.inner_radius,
                   "Radius at which its background begins", JF_RANGE(0, JF_MAX_INTEGRATE_RADIUS),
                   .unit = "px", .precision = 1),
    JF_SETTING_ROW(IntegrateOuterRadius, JF_REAL, config.integrate.outer_radius,
                   "Radius at which its background ends", JF_RANGE(0, JF_MAX_INTEGRATE_RADIUS),
                   .unit = "px", .precision = 1),
    JF_SETTING_ROW(IntegrateSeparation, JF_REAL, config.integrate.min_separation,
                   "Predictions nearer than this are given up",
                   JF_RANGE(0, JF_MAX_INTEGRATE_RADIUS), .unit = "px", .precision = 1),
    JF_SETTING_ROW(IntegrateShells, JF_INTEGER, config.integrate.shells,
                   "Resolution shells, equal in 1/d^2", .initial = "10",
                   JF_RANGE(1, JF_MAX_SHELLS)),
    JF_RESULT_ROW(NumIntegrated, JF_INTEGER, integrated, "Reflections integrated"),
    JF_RESULT_ROW(MeanIOverSigma, JF_REAL, i_over_sigma, "Their mean I/sigma", .precision = 2),
    JF_RESULT_ROW(InnerIOverSigma, JF_REAL, inner_i_over_sigma,
                  "The same in the first shell with any", .precision = 2),
    JF_RESULT_ROW(OuterIOverSigma, JF_REAL, outer_i_over_sigma,
                  "The same in the last shell with any", .precision = 2),
    JF_FRAME_LIST_ROW(ShellD, shell_format, 0, "Each shell's resolution limit", .unit = "A",
                      .precision = 2),
    JF_FRAME_LIST_ROW(ShellReflections, shell_format, 1, "Reflections integrated in each shell"),
    JF_FRAME_LIST_ROW(ShellIOverSigma, shell_format, 2,
                      "Each shell's mean I/sigma. NaN if it is empty", .precision = 2),
    JF_FRAME_LIST_ROW(IntegratedH, jf_intensity_format, 0, "Each integrated reflection's h"),
    JF_FRAME_LIST_ROW(IntegratedK, jf_intensity_format, 1, "Each integrated reflection's k"),
    JF_FRAME_LIST_ROW(IntegratedL, jf_intensity_format, 2, "Each integrated reflection's l"),
    JF_FRAME_LIST_ROW(IntegratedX, jf_intensity_format, 3, "Each one's position along x",
                      .unit = "px", .precision = 3),
    JF_FRAME_LIST_ROW(IntegratedY, jf_intensity_format, 4, "Each one's position along y",
                      .unit = "px", .precision = 3),
    JF_FRAME_LIST_ROW(IntegratedIntensity, jf_intensity_format, 5,
                      "Each one's counts above the background", .unit = "counts", .precision = 1),
    JF_FRAME_LIST_ROW(IntegratedSigma, jf_intensity_format, 6, "The standard deviation of those",
                      .unit = "counts", .precision = 1),
};

const jf_feature jf_integration_feature = {JF_ROWS("Integration", rows),
                                           .lists = {&jf_intensity_format, &shell_format}};
