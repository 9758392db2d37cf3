#include "analyser/table.h"

static const jf_choice measurable[] = {{.label = "Not measurable"}, {.label = "Measured"}, {0}};

static const jf_param metric_rows[] = {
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
    JF_LIST_ROW(ProfileQ, JF_PROFILE_LIST, 0, "The middle of each bin", .unit = "1/A",
                .precision = 4),
    JF_LIST_ROW(ProfileIntensity, JF_PROFILE_LIST, 1,
                "Each bin's mean of a pixel. NaN if it is empty", .unit = "counts", .precision = 3),
};

static const jf_param shadow_rows[] = {
    JF_COMMAND_ROW(ShadowFind, JF_FIND_SHADOW, "Look for the beam stop's shadow"),
    JF_COMMAND_ROW(ShadowApply, JF_APPLY_SHADOW, "Mask the shadow that was found"),
    JF_COMMAND_ROW(ShadowClear, JF_CLEAR_SHADOW, "Forget the shadow, and unmask it"),
    JF_STATE_ROW(NumShadowPixels, JF_INTEGER, shadow_pixels, "Pixels in the shadow that was found"),
    JF_STATE_ROW(NumShadowMasked, JF_INTEGER, shadow_masked,
                 "Pixels in the shadow that is applied"),
    JF_STATE_ROW(ShadowMessage, JF_TEXT, shadow_message, "What ShadowFind saw"),
};

const jf_param_group jf_metric_rows = {"Frame metrics", metric_rows, JF_COUNT(metric_rows)};
const jf_param_group jf_shadow_rows = {"Beam-stop shadow", shadow_rows, JF_COUNT(shadow_rows)};
