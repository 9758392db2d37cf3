/* The figures that sum a frame up, and its azimuthal profile. */
#include "analyser/feature.h"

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

static const jf_list_format profile_format = {
    "profile",    profile_columns,        JF_COUNT(profile_columns), bin_count,          fill_bin,
    .address = 5, .rows_per_array = 1024, .family = JF_IMAGE_LISTS,  .is_recorded = true};

static const jf_choice measurable[] = {{.label = "Not measurable"}, {.label = "Measured"}, {0}};

static const jf_param rows[] = {
    JF_SETTING_ROW(ProfileEnable, JF_CHOICE, config.profile.enable,
                   "Take profile, ice score and background", .initial = "Enable",
                   .choices = jf_disable_enable),
    JF_SETTING_ROW(ProfileBins, JF_INTEGER, config.profile.bins, "Bins of the azimuthal profile",
                   .initial = "500", JF_RANGE(1, JF_MAX_PROFILE_BINS)),
    JF_SETTING_ROW(ProfileQMin, JF_REAL, config.profile.q_min,
                   "Where the bins begin, in q = 2 pi/d", JF_RANGE(0, 1e4), .unit = "1/A",
                   .precision = 3),
    JF_SETTING_ROW(ProfileQMax, JF_REAL, config.profile.q_max,
                   "Where they end. 0 reaches the corners", JF_RANGE(0, 1e4), .unit = "1/A",
                   .precision = 3),
    JF_SETTING_ROW(ProfileSolidAngle, JF_CHOICE, config.profile.solid_angle,
                   "Correct the profile for solid angle", .choices = jf_no_yes),
    JF_SETTING_ROW(ProfilePolarisation, JF_CHOICE, config.profile.polarisation,
                   "Correct the profile for Polarisation", .choices = jf_no_yes),
    JF_RESULT_ROW(Resolution, JF_REAL, resolution,
                  "The d that the spots reach. 0 if not measurable", .unit = "A", .precision = 2),
    JF_RESULT_ROW(ResolutionStatus, JF_CHOICE, has_resolution,
                  "Whether Resolution was measured. It needs a geometry and 10 spots off ice",
                  .choices = measurable),
    JF_RESULT_ROW(NumSpotsNoIce, JF_INTEGER, spots_off_ice, "Spots that are not on an ice ring"),
    JF_RESULT_ROW(NumSpotsOverloaded, JF_INTEGER, spots_overloaded, "Spots with a saturated pixel"),
    JF_RESULT_ROW(TotalSpotIntensity, JF_REAL, spot_intensity,
                  "Counts of all spots, with background", .unit = "counts"),
    JF_RESULT_ROW(BackgroundLevel, JF_REAL, background, "Mean of a pixel, without the spots",
                  .unit = "counts", .precision = 3),
    JF_RESULT_ROW(IceScore, JF_REAL, ice_score,
                  "Strongest ice ring over its shoulders. 1 is no ice, and 0 not measurable",
                  .precision = 2),
    JF_FRAME_LIST_ROW(ProfileQ, profile_format, 0, "The middle of each bin", .unit = "1/A",
                      .precision = 4),
    JF_FRAME_LIST_ROW(ProfileIntensity, profile_format, 1,
                      "Each bin's mean of a pixel. NaN if it is empty", .unit = "counts",
                      .precision = 3),
};

const jf_feature jf_metric_feature = {JF_ROWS("Frame metrics", rows), .lists = {&profile_format}};
