#include "analyser/table.h"
#include "stages/input_mode.h"

static const jf_choice trusted_sources[] = {{.label = "Auto"}, {.label = "PVs"}, {0}};
static const jf_choice marker_modes[] = {
    {.label = "Error"}, {.label = "Saturated"}, {.label = "Counts"}, {0}};

static const jf_param rows[] = {
    JF_SETTING_ROW(InputMode, JF_CHOICE, config.input.mode, "What the arrays hold",
                   .choices = jf_input_modes),
    JF_SETTING_ROW(HeaderFile, JF_TEXT, header_file,
                   "NXmx or DECTRIS master file that gives geometry, scan, mask and trusted range"),
    JF_SETTING_ROW(MaskFile, JF_TEXT, mask_file,
                   "The user's mask: NXmx HDF5 or NDPluginBadPixel JSON. It replaces HeaderFile's"),
    JF_SETTING_ROW(MaskEnable, JF_CHOICE, mask_enable, "Use the user's mask", .initial = "Enable",
                   .choices = jf_disable_enable),
    JF_SETTING_ROW(TrustedMin, JF_INTEGER, config.input.trusted_min, "Lower values are errors",
                   JF_RANGE(-JF_MAX_COUNTS, JF_MAX_COUNTS), .unit = "counts"),
    JF_SETTING_ROW(TrustedMax, JF_INTEGER, config.input.trusted_max,
                   "Higher values are saturated. 0 sets none", JF_RANGE(0, JF_MAX_COUNTS),
                   .unit = "counts"),
    JF_SETTING_ROW(TrustedSource, JF_CHOICE, trusted_source,
                   "Auto also takes the bounds from HeaderFile and the driver",
                   .choices = trusted_sources),
    JF_SETTING_ROW(MarkerMode, JF_CHOICE, config.input.markers,
                   "What an unsigned type's top values mean", .choices = marker_modes),
    JF_SETTING_ROW(DetectorWidth, JF_INTEGER, config.input.detector_width,
                   "The whole detector's width, to place a region in the mask. 0 asks the driver",
                   JF_RANGE(0, JF_MAX_SIDE), .unit = "px"),
    JF_SETTING_ROW(DetectorHeight, JF_INTEGER, config.input.detector_height,
                   "The whole detector's height, likewise", JF_RANGE(0, JF_MAX_SIDE), .unit = "px"),
    JF_RESULT_ROW(NumSaturated, JF_INTEGER, saturated,
                  "Unmasked pixels that are saturated; counted while spots are looked for"),
};

const jf_param_group jf_input_rows = {"Pixels and mask", rows, JF_COUNT(rows)};
