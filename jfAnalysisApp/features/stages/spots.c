/* Spot finding. */
#include "analyser/feature.h"
#include "features/stages/stages.h"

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

const jf_list_format jf_spot_format = {
    "spots",      spot_columns,           JF_COUNT(spot_columns),   spot_count,         fill_spot,
    .address = 1, .rows_per_array = 1024, .family = JF_IMAGE_LISTS, .is_recorded = true};

static bool check_odd(void *self, const jf_value *width, jf_error *error)
{
    (void)self;
    return fmod(width->number, 2) == 1 ||
           jf_fail(error, "%.0f is not an odd number", width->number);
}

static const jf_choice algorithms[] = {{.label = "LocalBox"},
                                       {.label = "Adaptive"},
                                       {.label = "Dispersion"},
                                       {.label = "Extended"},
                                       {0}};

static const jf_param rows[] = {
    JF_SETTING_ROW(SpotEnable, JF_CHOICE, config.spots.enable, "Look for spots",
                   .initial = "Enable", .choices = jf_disable_enable),
    JF_SETTING_ROW(SpotAlgorithm, JF_CHOICE, config.spots.algorithm, "How strong pixels are marked",
                   .initial = "Adaptive", .choices = algorithms),
    JF_SETTING_ROW(SpotMinPixels, JF_INTEGER, config.spots.min_pixels,
                   "Smallest spot. 0 is 2, or 3 for Dispersion and Extended",
                   JF_RANGE(0, JF_MAX_PIXELS), .unit = "px"),
    JF_SETTING_ROW(SpotMaxPixels, JF_INTEGER, config.spots.max_pixels,
                   "Largest spot. 0 is 1000, or 200 for LocalBox", JF_RANGE(0, JF_MAX_PIXELS),
                   .unit = "px"),
    JF_SETTING_ROW(MaxSpots, JF_INTEGER, config.spots.max_spots, "Most spots kept of one frame",
                   .initial = "65535", JF_RANGE(1, 1000000)),
    JF_SETTING_ROW(SpotDMin, JF_REAL, config.spots.d_min,
                   "No strong pixel at a smaller d. 0 is off", JF_RANGE(0, 1e4), .unit = "A",
                   .precision = 2),
    JF_SETTING_ROW(SpotDMax, JF_REAL, config.spots.d_max, "No strong pixel at a larger d. 0 is off",
                   JF_RANGE(0, 1e6), .unit = "A", .precision = 2),
    JF_SETTING_ROW(SpotDropIce, JF_CHOICE, config.spots.drop_ice, "Drop the spots on ice rings",
                   .choices = jf_no_yes),
    JF_SETTING_ROW(SpotIceWidth, JF_REAL, config.spots.ice_width,
                   "Half the width of an ice ring in 1/d^2", .initial = "0.002", JF_RANGE(0, 0.1),
                   .unit = "1/A^2", .precision = 4),
    JF_SETTING_ROW(SpotBoxWidth, JF_INTEGER, config.spots.box_width,
                   "LocalBox, Adaptive: the window's width, an odd number", .initial = "31",
                   JF_RANGE(11, 31), .unit = "px", .apply = check_odd),
    JF_SETTING_ROW(SpotBoxSnr, JF_REAL, config.spots.box_snr, "LocalBox: least signal to noise",
                   .initial = "4", JF_RANGE(0, 100), .precision = 2),
    JF_SETTING_ROW(SpotPhotonFloor, JF_INTEGER, config.spots.photon_floor,
                   "LocalBox: least count of a strong pixel. Adaptive uses it in short rings",
                   .initial = "16", JF_RANGE(-JF_MAX_COUNTS, JF_MAX_COUNTS), .unit = "counts"),
    JF_SETTING_ROW(SpotAdaptiveSnr, JF_REAL, config.spots.adaptive_snr,
                   "Adaptive: least signal to noise", .initial = "3", JF_RANGE(0, 100),
                   .precision = 2),
    JF_SETTING_ROW(SpotRingSigma, JF_REAL, config.spots.ring_sigma,
                   "Adaptive: deviations above ring's mean", .initial = "3.5", JF_RANGE(0, 100),
                   .precision = 2),
    JF_SETTING_ROW(SpotKernel, JF_INTEGER, config.spots.kernel_half,
                   "Dispersion, Extended: window half-width. 3 is 7 x 7", .initial = "3",
                   JF_RANGE(1, 15), .unit = "px"),
    JF_SETTING_ROW(SpotGain, JF_REAL, config.spots.gain,
                   "Counts per photon. At 1, Adaptive and IceScore take it from the frames",
                   .initial = "1", JF_RANGE(1e-3, 1e6), .precision = 3),
    JF_SETTING_ROW(SpotSigmaBackground, JF_REAL, config.spots.sigma_background,
                   "DIALS's sigma_background", .initial = "6", JF_RANGE(0, 1000), .precision = 2),
    JF_SETTING_ROW(SpotSigmaStrong, JF_REAL, config.spots.sigma_strong, "DIALS's sigma_strong",
                   .initial = "3", JF_RANGE(0, 1000), .precision = 2),
    JF_SETTING_ROW(SpotGlobalThreshold, JF_REAL, config.spots.global_threshold,
                   "DIALS's global_threshold", JF_RANGE(-JF_MAX_COUNTS, JF_MAX_COUNTS),
                   .unit = "counts", .precision = 1),
    JF_SETTING_ROW(SpotMinLocal, JF_INTEGER, config.spots.min_local, "DIALS's min_local",
                   .initial = "2", JF_RANGE(2, 961), .unit = "px"),
    JF_SETTING_ROW(SpotMaxOffset, JF_REAL, config.spots.max_offset,
                   "Dispersion, Extended: peak to centroid at most. 0 is off", .initial = "2",
                   JF_RANGE(0, JF_MAX_SIDE), .unit = "px", .precision = 1),
    JF_RESULT_ROW(NumStrong, JF_INTEGER, strong, "Strong pixels"),
    JF_RESULT_ROW(NumSpots, JF_INTEGER, spots, "Spots kept"),
    JF_RESULT_ROW(NumSpotsFound, JF_INTEGER, spots_found, "Spots before the cut at MaxSpots"),
    JF_RESULT_ROW(SpotsCut, JF_INTEGER, spots_cut, "1 if MaxSpots cut the list"),
    JF_FRAME_LIST_ROW(SpotX, jf_spot_format, 0, "Each spot's centroid along x", .unit = "px",
                      .precision = 3),
    JF_FRAME_LIST_ROW(SpotY, jf_spot_format, 1, "Each spot's centroid along y", .unit = "px",
                      .precision = 3),
    JF_FRAME_LIST_ROW(SpotIntensity, jf_spot_format, 2, "Each spot's counts, with background",
                      .unit = "counts"),
    JF_FRAME_LIST_ROW(SpotPixels, jf_spot_format, 3, "Each spot's size", .unit = "px"),
    JF_FRAME_LIST_ROW(SpotD, jf_spot_format, 4, "Each spot's resolution", .unit = "A",
                      .precision = 3),
};

const jf_feature jf_spot_feature = {JF_ROWS("Spots", rows), .lists = {&jf_spot_format}};
