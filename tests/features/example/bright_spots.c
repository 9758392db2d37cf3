/* The example of docs/design.md: a feature that counts the spots above an intensity. */
#include "analyser/feature.h"

typedef struct own_settings {
    double threshold;
} own_settings;

typedef struct own_results {
    int32_t bright;
    double threshold; /* a list sees only the result, and the setting may have changed since */
} own_results;

extern const jf_feature jf_bright_spot_feature;

static void annotate(void *self, void *per_frame, jf_result *result)
{
    const own_settings *settings = jf_own_settings(self);
    own_results *own = jf_own_results(&jf_bright_spot_feature, result);
    (void)per_frame;
    own->threshold = settings->threshold;
    for (int32_t i = 0; i < result->scalars.spots; i++)
        own->bright += (double)result->spots[i].intensity >= own->threshold;
}

static size_t row_count(const jf_result *result)
{
    return (size_t)result->scalars.spots;
}

static void fill_row(const jf_result *result, size_t row, double *values)
{
    const own_results *own = jf_own_results(&jf_bright_spot_feature, result);
    values[0] = (double)result->spots[row].intensity / own->threshold;
}

static const char *const columns[] = {"ratio"};

static const jf_list_format brightness = {"brightness",
                                          columns,
                                          JF_COUNT(columns),
                                          row_count,
                                          fill_row,
                                          .rows_per_array = 1024,
                                          .family = JF_IMAGE_LISTS,
                                          .is_recorded = true};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(BrightThreshold, JF_REAL, threshold, "The least counts of a bright spot",
                       .initial = "1000", JF_RANGE(1, 1e12), .unit = "counts"),
    JF_OWN_RESULT_ROW(NumBrightSpots, JF_INTEGER, bright, "Spots that reach BrightThreshold"),
    JF_FRAME_LIST_ROW(BrightRatio, brightness, 0, "Each spot's counts over BrightThreshold",
                      .precision = 2),
};

const jf_feature jf_bright_spot_feature = {
    JF_ROWS("Bright spots", rows), .lists = {&brightness}, .settings_size = sizeof(own_settings),
    .results_size = sizeof(own_results), .annotate = annotate};
