/* Two consumers of runs: the hit rates of any, and the histograms of a serial one. */
#include "features/runs/runs.h"
#include "features/runs/serial/histograms.h"
#include "features/runs/serial/rates.h"

typedef struct own_settings {
    int32_t window;
    char split_attribute[JF_TEXT_SIZE];
    double longest_cell;
} own_settings;

typedef struct own_state {
    jf_rate_state rates;
    jf_powder_state powder;
} own_state;

static bool join_rates(const void *self, jf_run_plan *plan, void **work, jf_error *error)
{
    const own_settings *settings = jf_own_settings(self);
    jf_rates *rates = *work = jf_allocate(1, sizeof *rates, error);
    (void)plan;
    if (rates)
        rates->window = settings->window;
    return rates != NULL;
}

static bool join_histograms(const void *self, jf_run_plan *plan, void **work, jf_error *error)
{
    const own_settings *settings = jf_own_settings(self);
    if (plan->settings.mode != JF_RUN_SERIAL)
        return true;
    jf_histograms *histograms = *work = jf_allocate(1, sizeof *histograms, error);
    if (histograms)
        histograms->longest_cell = settings->longest_cell;
    return histograms != NULL;
}

static const jf_consumer_calls of_rates = {join_rates, jf_rates_begin, jf_rates_add, NULL};
static const jf_consumer_calls of_histograms = {join_histograms, jf_histograms_begin,
                                                jf_histograms_add, NULL};

static bool start(void *self, jf_error *error)
{
    if (!jf_add_consumer(self, &of_rates, error) || !jf_add_consumer(self, &of_histograms, error))
        return false;
    jf_consumer_of(self, &of_rates)->take_back = jf_rates_take_back;
    jf_consumer_of(self, &of_histograms)->take_back = jf_histograms_take_back;
    return true;
}

static void report(void *self, jf_report *report)
{
    const jf_rates *rates = jf_consumer_of(self, &of_rates)->work;
    const jf_histograms *histograms = jf_consumer_of(self, &of_histograms)->work;
    own_state *state = jf_own_state(self);
    (void)report;
    state->powder = histograms ? histograms->powder : (jf_powder_state){0};
    if (rates)
        jf_rates_read_state(rates, &state->rates);
}

static size_t read_trend(const void *self, size_t column, double *values, size_t capacity)
{
    const jf_rates *rates = jf_consumer_of(self, &of_rates)->work;
    return rates ? jf_trend_read(&rates->trend, column, values, capacity) : 0;
}

static size_t read_histogram(const void *self, size_t column, double *values, size_t capacity)
{
    const jf_histograms *histograms = jf_consumer_of(self, &of_histograms)->work;
    return histograms ? jf_histograms_read(histograms, column, values, capacity) : 0;
}

static uint64_t rate_changes(const void *self)
{
    return jf_consumer_of(self, &of_rates)->changes;
}

static uint64_t histogram_changes(const void *self)
{
    return jf_consumer_of(self, &of_histograms)->changes;
}

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(SerialWindow, JF_INTEGER, window, "Frames behind the rolling rates",
                       .initial = "1000", JF_RANGE(1, JF_MAX_RATE_WINDOW)),
    JF_OWN_SETTING_ROW(SerialSplitAttribute, JF_TEXT, split_attribute,
                       "NDAttribute that sorts the frames. 0 is Off, and any other number On"),
    JF_OWN_SETTING_ROW(SerialCellMax, JF_REAL, longest_cell, "Where the histograms of lengths end",
                       .initial = "300", JF_RANGE(1, 10000), .unit = "A", .precision = 1),
    JF_OWN_STATE_ROW(SerialHitRate, JF_REAL, rates.hit_rate[JF_SORT_ALL], "Rolling hit rate",
                     .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(SerialIndexRate, JF_REAL, rates.index_rate[JF_SORT_ALL],
                     "Rolling indexing rate", .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(SerialHitRateOn, JF_REAL, rates.hit_rate[JF_SORT_ON],
                     "Rolling hit rate of On frames", .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(SerialIndexRateOn, JF_REAL, rates.index_rate[JF_SORT_ON],
                     "Rolling indexing rate of On frames", .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(SerialHitRateOff, JF_REAL, rates.hit_rate[JF_SORT_OFF],
                     "Rolling hit rate of Off frames", .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(SerialIndexRateOff, JF_REAL, rates.index_rate[JF_SORT_OFF],
                     "Rolling indexing rate of Off frames", .unit = "%", .precision = 1),
    JF_OWN_STATE_ROW(SerialIndexed, JF_REAL, rates.totals[JF_SORT_ALL].indexed,
                     "Indexed hits in the run"),
    JF_OWN_STATE_ROW(SerialFramesOn, JF_REAL, rates.totals[JF_SORT_ON].frames,
                     "On frames judged in the run"),
    JF_OWN_STATE_ROW(SerialHitsOn, JF_REAL, rates.totals[JF_SORT_ON].hits,
                     "Hits among the On frames"),
    JF_OWN_STATE_ROW(SerialIndexedOn, JF_REAL, rates.totals[JF_SORT_ON].indexed,
                     "Indexed hits among the On frames"),
    JF_OWN_STATE_ROW(SerialFramesOff, JF_REAL, rates.totals[JF_SORT_OFF].frames,
                     "Off frames judged in the run"),
    JF_OWN_STATE_ROW(SerialHitsOff, JF_REAL, rates.totals[JF_SORT_OFF].hits,
                     "Hits among the Off frames"),
    JF_OWN_STATE_ROW(SerialIndexedOff, JF_REAL, rates.totals[JF_SORT_OFF].indexed,
                     "Indexed hits among the Off frames"),
    JF_LIST_ROW(SerialTrendFrame, read_trend, 0, "Each point's frame, counted from 0",
                .length = JF_TREND_POINTS, .list_version = rate_changes),
    JF_LIST_ROW(SerialTrendHitRate, read_trend, 1, "Hit rate against frame",
                .length = JF_TREND_POINTS, .unit = "%", .precision = 1,
                .list_version = rate_changes),
    JF_LIST_ROW(SerialTrendIndexRate, read_trend, 2, "Indexing rate against frame",
                .length = JF_TREND_POINTS, .unit = "%", .precision = 1,
                .list_version = rate_changes),
    JF_LIST_ROW(SerialCellLength, read_histogram, JF_LENGTH_MIDDLES,
                "The middle of each bin of lengths", .length = JF_LENGTH_BINS, .unit = "A",
                .precision = 2, .list_version = histogram_changes),
    JF_LIST_ROW(SerialCellAngle, read_histogram, JF_ANGLE_MIDDLES,
                "The middle of each bin of angles", .length = JF_ANGLE_BINS, .unit = "deg",
                .precision = 2, .list_version = histogram_changes),
    JF_LIST_ROW(SerialCellA, read_histogram, JF_CELL_LENGTHS + 0, "Lattices in each bin of a",
                .length = JF_LENGTH_BINS, .list_version = histogram_changes),
    JF_LIST_ROW(SerialCellB, read_histogram, JF_CELL_LENGTHS + 1, "Lattices in each bin of b",
                .length = JF_LENGTH_BINS, .list_version = histogram_changes),
    JF_LIST_ROW(SerialCellC, read_histogram, JF_CELL_LENGTHS + 2, "Lattices in each bin of c",
                .length = JF_LENGTH_BINS, .list_version = histogram_changes),
    JF_LIST_ROW(SerialCellAlpha, read_histogram, JF_CELL_ANGLES + 0,
                "Lattices in each bin of alpha", .length = JF_ANGLE_BINS,
                .list_version = histogram_changes),
    JF_LIST_ROW(SerialCellBeta, read_histogram, JF_CELL_ANGLES + 1, "Lattices in each bin of beta",
                .length = JF_ANGLE_BINS, .list_version = histogram_changes),
    JF_LIST_ROW(SerialCellGamma, read_histogram, JF_CELL_ANGLES + 2,
                "Lattices in each bin of gamma", .length = JF_ANGLE_BINS,
                .list_version = histogram_changes),
    JF_LIST_ROW(PowderQ, read_histogram, JF_POWDER_MIDDLES, "The middle of each bin, in q = 2 pi/d",
                .length = JF_POWDER_BINS, .unit = "1/A", .precision = 4,
                .list_version = histogram_changes),
    JF_LIST_ROW(PowderSpots, read_histogram, JF_POWDER_SPOTS, "The hits' spots in each bin",
                .length = JF_POWDER_BINS, .unit = "spots", .list_version = histogram_changes),
    JF_LIST_ROW(PowderIntensity, read_histogram, JF_POWDER_INTENSITY,
                "Their counts above the background", .length = JF_POWDER_BINS, .unit = "counts",
                .list_version = histogram_changes),
    JF_LIST_ROW(PowderImage, read_histogram, JF_POWDER_IMAGE,
                "The hits' spots on the detector, by rows",
                .length = (size_t)JF_POWDER_SIDE * JF_POWDER_SIDE, .unit = "spots",
                .list_version = histogram_changes),
    JF_OWN_STATE_ROW(PowderWidth, JF_INTEGER, powder.width, "Columns of PowderImage"),
    JF_OWN_STATE_ROW(PowderHeight, JF_INTEGER, powder.height, "Rows of PowderImage"),
    JF_OWN_STATE_ROW(PowderMax, JF_REAL, powder.highest, "The highest value in PowderImage",
                     .unit = "spots"),
};

const jf_feature jf_serial_feature = {JF_ROWS("Serial work", rows),
                                      .settings_size = sizeof(own_settings),
                                      .state_size = sizeof(own_state),

                                      .start = start, .report = report};
