/* Strip detectors. */
#include <string.h>

#include "analyser/feature.h"
#include "features/stages/stages.h"
#include "io/strip_files.h"

typedef struct own_settings {
    char file[JF_TEXT_SIZE], table_file[JF_TEXT_SIZE];
} own_settings;

static const char *const cluster_columns[] = {"module", "first", "width", "charge", "barycentre"};

static size_t cluster_count(const jf_result *result)
{
    return result->clusters ? (size_t)result->scalars.strips.kept : 0;
}

static void fill_cluster(const jf_result *result, size_t row, double *values)
{
    const jf_strip_cluster *own = &result->clusters[row];
    *values++ = own->module, *values++ = own->first, *values++ = own->width;
    *values++ = (double)own->charge, *values = own->barycentre;
}

static const jf_list_format cluster_format = {
    "clusters",          cluster_columns,   JF_COUNT(cluster_columns), cluster_count,
    fill_cluster,        .address = 7,      .rows_per_array = 1024,    .family = JF_STRIP_LISTS,
    .is_recorded = true, .is_precise = true};

static const char *const amplitude_columns[] = {"cluster", "module", "strip", "amplitude"};

static size_t amplitude_count(const jf_result *result)
{
    return result->amplitude_count;
}

static size_t cluster_with(const jf_result *result, size_t amplitude)
{
    size_t first = 0, end = cluster_count(result);
    while (end - first > 1) {
        const size_t middle = (first + end) / 2;
        *(result->clusters[middle].amplitudes <= amplitude ? &first : &end) = middle;
    }
    return first;
}

static void fill_amplitude(const jf_result *result, size_t row, double *values)
{
    const size_t place = cluster_with(result, row);
    const jf_strip_cluster *own = &result->clusters[place];
    *values++ = (double)place, *values++ = own->module;
    *values++ = (double)(own->first + row - own->amplitudes), *values = result->amplitudes[row];
}

const jf_list_format jf_amplitude_format = {
    "amplitudes",   amplitude_columns, JF_COUNT(amplitude_columns), amplitude_count,
    fill_amplitude, .address = 8,      .rows_per_array = 4096,      .family = JF_STRIP_LISTS};

static size_t module_count(const jf_result *result)
{
    return result->module_count;
}

static void fill_occupancy(const jf_result *result, size_t row, double *values)
{
    *values = result->occupancy[row];
}

/* It is only a PV. */
static const jf_list_format occupancy_format = {
    .column_count = 1, .row_count = module_count, .fill_row = fill_occupancy};

static jf_strip_finder *finder_of(const jf_services *services)
{
    return jf_pipeline_modes(services->pipeline)->strips;
}

/* A frame in flight keeps the files that it was started with. */
static bool use_calibration(void *self, void *calibration, jf_error *error)
{
    jf_pipeline_await_frames(((jf_services *)self)->pipeline);
    return jf_strip_finder_use_calibration(finder_of(self), calibration, error);
}

static bool use_table(void *self, void *table, jf_error *error)
{
    jf_pipeline_await_frames(((jf_services *)self)->pipeline);
    return jf_strip_finder_use_table(finder_of(self), table, error);
}

static bool load_calibration(void *self, const jf_value *value, jf_error *error)
{
    const char *path = value->text;
    jf_strip_calibration calibration = {0};
    if (path[0] && !jf_strip_calibration_read(path, &calibration, error))
        return false;
    return jf_run_between_frames(self, use_calibration, &calibration, error) ||
           jf_fail_in(error, "%s", path);
}

static bool load_table(void *self, const jf_value *value, jf_error *error)
{
    const char *path = value->text;
    jf_strip_table table = {0};
    if (path[0] && !jf_strip_table_read(path, &table, error))
        return false;
    const bool used = jf_run_between_frames(self, use_table, path[0] ? &table : NULL, error);
    jf_strip_table_free(&table);
    return used || jf_fail_in(error, "%s", path);
}

static bool reset_spectrum(void *self, const jf_value *value, jf_error *error)
{
    (void)value, (void)error;
    jf_strip_finder_reset_spectrum(finder_of(self));
    return true;
}

static size_t read_spectrum(const void *self, size_t column, double *values, size_t capacity)
{
    double spectrum[JF_MAX_SPECTRUM_BINS];
    const size_t bins = jf_strip_finder_spectrum(finder_of(self), spectrum),
                 count = JF_MIN(bins, capacity);
    (void)column;
    memcpy(values, spectrum, count * sizeof *values);
    return count;
}

static const jf_choice detectors[] = {
    {.label = "Auto"}, {.label = "Plain"}, {.label = "Mythen3"}, {.label = "Gotthard2"}, {0}};

static const jf_param rows[] = {
    JF_OWN_SETTING_ROW(StripFile, JF_TEXT, file,
                       "Noise, gain and good flag of each strip, or GOTTHARD2's dark frames",
                       .flags = JF_NAMES_FILE, .apply = load_calibration),
    JF_OWN_SETTING_ROW(StripTableFile, JF_TEXT, table_file,
                       "CSV channel table, for packed arrays that carry none",
                       .flags = JF_NAMES_FILE, .apply = load_table),
    JF_SETTING_ROW(StripDetector, JF_CHOICE, config.strips.detector,
                   "Whose the dense arrays are. Auto asks the driver, then the array",
                   .choices = detectors),
    JF_SETTING_ROW(StripCounters, JF_INTEGER, config.strips.counters,
                   "MYTHEN3's counters, in a row that does not show them",
                   JF_RANGE(0, JF_MAX_COUNTERS)),
    JF_SETTING_ROW(StripCounter, JF_INTEGER, config.strips.counter,
                   "Which of the array's counters to cluster", JF_RANGE(0, JF_MAX_COUNTERS - 1)),
    JF_SETTING_ROW(StripBits, JF_INTEGER, config.strips.bits, "The width of a reading",
                   .initial = "8", JF_RANGE(8, 32), .unit = "bits"),
    JF_SETTING_ROW(StripNoise, JF_REAL, config.strips.noise,
                   "Every strip's noise, without StripFile", .initial = "1", JF_RANGE(0, 1e9),
                   .precision = 2),
    JF_SETTING_ROW(StripGain, JF_REAL, config.strips.gain, "Every strip's gain, without StripFile",
                   .initial = "1", JF_RANGE(1e-6, 1e9), .precision = 3),
    JF_SETTING_ROW(StripThreshold, JF_REAL, config.strips.threshold,
                   "To accept a strip, in units of its noise", .initial = "2", JF_RANGE(0, 1e9),
                   .precision = 2),
    JF_SETTING_ROW(StripSeedThreshold, JF_REAL, config.strips.seed_threshold,
                   "For a seed, of which a cluster needs one", .initial = "3", JF_RANGE(0, 1e9),
                   .precision = 2),
    JF_SETTING_ROW(StripClusterThreshold, JF_REAL, config.strips.cluster_threshold,
                   "For a cluster's sum, over its noise", .initial = "5", JF_RANGE(0, 1e9),
                   .precision = 2),
    JF_SETTING_ROW(StripHoles, JF_INTEGER, config.strips.holes,
                   "Strips in a row that a cluster may skip", JF_RANGE(0, JF_MAX_STRIP_GAP)),
    JF_SETTING_ROW(StripBadRun, JF_INTEGER, config.strips.bad_run,
                   "Bad strips in a row that it may skip", .initial = "1",
                   JF_RANGE(0, JF_MAX_STRIP_GAP)),
    JF_SETTING_ROW(StripAdjacentBad, JF_INTEGER, config.strips.adjacent_bad,
                   "Bad strips that each end takes in", JF_RANGE(0, JF_MAX_STRIP_GAP)),
    JF_SETTING_ROW(StripMaxWidth, JF_INTEGER, config.strips.max_width, "Wider clusters are dropped",
                   .initial = "768", JF_RANGE(1, JF_MAX_CLUSTER_WIDTH), .unit = "strips"),
    JF_SETTING_ROW(StripChargeCut, JF_REAL, config.strips.charge_cut,
                   "Charge per cm that a cluster must exceed. 0 is off", JF_RANGE(0, 1e18),
                   .unit = "1/cm", .precision = 1),
    JF_SETTING_ROW(StripThickness, JF_REAL, config.strips.thickness,
                   "The sensor's, for the charge cut", .initial = "0.029", JF_RANGE(1e-4, 100),
                   .unit = "cm", .precision = 4),
    JF_SETTING_ROW(MaxClusters, JF_INTEGER, config.strips.max_clusters,
                   "The most clusters kept of one event", .initial = "1000000",
                   JF_RANGE(1, JF_MAX_CLUSTERS)),
    JF_SETTING_ROW(StripSpectrumBins, JF_INTEGER, config.strips.spectrum_bins,
                   "Bins of the charge spectrum", .initial = "1024",
                   JF_RANGE(1, JF_MAX_SPECTRUM_BINS)),
    JF_SETTING_ROW(StripSpectrumStep, JF_INTEGER, config.strips.spectrum_step,
                   "A bin's width in charge", .initial = "1", JF_RANGE(1, INT32_MAX)),
    JF_COMMAND_ROW(StripSpectrumReset, reset_spectrum, "Empty the charge spectrum",
                   .flags = JF_AFTER_FRAMES),
    JF_RESULT_ROW(NumClusters, JF_INTEGER, strips.kept, "Clusters in the list"),
    JF_RESULT_ROW(NumClustersFound, JF_INTEGER, strips.found, "Clusters before MaxClusters"),
    JF_RESULT_ROW(ClustersCut, JF_INTEGER, strips.cut, "1 if MaxClusters cut the list"),
    JF_RESULT_ROW(NumStrips, JF_INTEGER, strips.accepted, "Accepted strips"),
    JF_RESULT_ROW(StripOccupancy, JF_REAL, strips.occupancy, "Accepted strips as a fraction of all",
                  .precision = 4),
    JF_RESULT_ROW(NumMalformed, JF_INTEGER, strips.malformed, "Channels that were dropped"),
    JF_FRAME_LIST_ROW(ClusterModule, cluster_format, 0, "Each cluster's module"),
    JF_FRAME_LIST_ROW(ClusterFirst, cluster_format, 1, "Its first strip"),
    JF_FRAME_LIST_ROW(ClusterWidth, cluster_format, 2, "Its width", .unit = "strips"),
    JF_FRAME_LIST_ROW(ClusterCharge, cluster_format, 3, "The sum of its amplitudes"),
    JF_FRAME_LIST_ROW(ClusterBarycentre, cluster_format, 4, "Its centre; that of strip 0 is 0.5",
                      .unit = "strips", .precision = 2),
    JF_FRAME_LIST_ROW(ModuleOccupancy, occupancy_format, 0, "StripOccupancy of each module",
                      .precision = 4),
    JF_LIST_ROW(StripSpectrum, read_spectrum, 0, "Clusters by charge, since the last reset"),
};

const jf_feature jf_strip_feature = {JF_ROWS("Strip detectors", rows),
                                     .lists = {&cluster_format, &jf_amplitude_format},
                                     .settings_size = sizeof(own_settings)};
