#include "features/all.h"

#include "analyser/feature.h"

/* In the order of their calls, their records and their pages. */
#define FEATURES(EACH)                                                                             \
    EACH(jf_engine_feature)                                                                        \
    EACH(jf_pixel_feature)                                                                         \
    EACH(jf_geometry_feature)                                                                      \
    EACH(jf_defect_feature)                                                                        \
    EACH(jf_spot_feature)                                                                          \
    EACH(jf_indexing_feature)                                                                      \
    EACH(jf_prediction_feature)                                                                    \
    EACH(jf_integration_feature)                                                                   \
    EACH(jf_metric_feature)                                                                        \
    EACH(jf_shadow_feature)                                                                        \
    EACH(jf_jungfrau_feature)                                                                      \
    EACH(jf_photon_feature)                                                                        \
    EACH(jf_strip_feature)                                                                         \
    EACH(jf_event_feature)                                                                         \
    EACH(jf_veto_feature)                                                                          \
    EACH(jf_run_feature)                                                                           \
    EACH(jf_grid_feature)                                                                          \
    EACH(jf_serial_feature)                                                                        \
    EACH(jf_rotation_feature)                                                                      \
    EACH(jf_intensities_feature)                                                                   \
    EACH(jf_merging_feature)                                                                       \
    EACH(jf_preview_feature)                                                                       \
    EACH(jf_strategy_feature)                                                                      \
    EACH(jf_cluster_feature)                                                                       \
    EACH(jf_collection_feature)                                                                    \
    EACH(jf_recorder_feature)                                                                      \
    EACH(jf_speed_feature)                                                                         \
    /* A new one goes above this line. */

#define DECLARE(feature) extern const jf_feature feature;
#define ROWS_OF(feature) &(feature).rows,

FEATURES(DECLARE)

static const jf_param_group *const groups[] = {FEATURES(ROWS_OF)};
const jf_param_table jf_analyser_table = {groups, JF_COUNT(groups)};

jf_analyser *jf_analyser_create(const jf_host *host, jf_error *error)
{
    return jf_analyser_create_with(&jf_analyser_table, host, error);
}

double jf_result_value(const jf_result *result, const char *name)
{
    jf_error unknown;
    const jf_param *row = jf_param_find(&jf_analyser_table, name, &unknown);
    return row && row->role == JF_RESULT ? jf_row_number(&jf_analyser_table, row, &result->scalars)
                                         : NAN;
}
