#include "detectors/eiger/simplon.h"

#include <epicsUnitTest.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CONFIG "detector/config/"
#define MODES "\"disabled\",\"enabled\""

static const double EV_ANGSTROMS = 12398.419843320026, READOUT_SECONDS = 1e-7;

typedef struct parameter {
    const char *key, *type, *access, *initial;
    const char *choices; /* in the order of ADEiger's records, which go by place */
} parameter;

static const parameter parameters[] = {
    {CONFIG "description", "string", "r", "Dectris EIGER2 mock", NULL},
    {CONFIG "detector_number", "string", "r", "E-00-0000", NULL},
    {CONFIG "software_version", "string", "r", "1.8.0", NULL},
    {CONFIG "eiger_fw_version", "string", "r", "mock", NULL},
    {CONFIG "x_pixels_in_detector", "uint", "r", "0", NULL},
    {CONFIG "y_pixels_in_detector", "uint", "r", "0", NULL},
    {CONFIG "x_pixel_size", "float", "r", "0", NULL},
    {CONFIG "y_pixel_size", "float", "r", "0", NULL},
    {CONFIG "sensor_material", "string", "r", "", NULL},
    {CONFIG "sensor_thickness", "float", "r", "0", NULL},
    {CONFIG "countrate_correction_count_cutoff", "uint", "r", "0", NULL},
    {CONFIG "bit_depth_image", "uint", "r", "0", NULL},
    {CONFIG "detector_readout_time", "float", "r", "1e-7", NULL},
    {CONFIG "roi_mode", "string", "rw", "disabled", "\"disabled\",\"4M\""},
    {CONFIG "compression", "string", "rw", "bslz4", "\"lz4\",\"bslz4\",\"none\""},
    {CONFIG "counting_mode", "string", "rw", "retrigger", "\"normal\",\"retrigger\""},
    {CONFIG "auto_summation", "bool", "rw", "true", NULL},
    {CONFIG "countrate_correction_applied", "bool", "rw", "true", NULL},
    {CONFIG "flatfield_correction_applied", "bool", "rw", "true", NULL},
    {CONFIG "pixel_mask_applied", "bool", "rw", "true", NULL},
    {CONFIG "count_time", "float", "rw", "0.0009999", NULL},
    {CONFIG "frame_time", "float", "rw", "0.001", NULL},
    {CONFIG "nimages", "uint", "rw", "1", NULL},
    {CONFIG "ntrigger", "uint", "rw", "1", NULL},
    {CONFIG "nexpi", "uint", "rw", "1", NULL},
    {CONFIG "trigger_mode", "string", "rw", "ints", "\"ints\",\"inte\",\"exts\",\"exte\""},
    {CONFIG "trigger_start_delay", "float", "rw", "0", NULL},
    {CONFIG "extg_mode", "string", "rw", "double", "\"double\",\"single\""},
    {CONFIG "wavelength", "float", "rw", "1", NULL},
    {CONFIG "photon_energy", "float", "rw", "12398.419843320026", NULL},
    {CONFIG "threshold_energy", "float", "rw", "6200", NULL},
    {CONFIG "threshold/1/mode", "string", "rw", "enabled", MODES},
    {CONFIG "threshold/2/energy", "float", "rw", "17000", NULL},
    {CONFIG "threshold/2/mode", "string", "rw", "disabled", MODES},
    {CONFIG "threshold/difference/mode", "string", "rw", "disabled", "\"disabled\""},
    {CONFIG "detector_distance", "float", "rw", "0", NULL},
    {CONFIG "beam_center_x", "float", "rw", "0", NULL},
    {CONFIG "beam_center_y", "float", "rw", "0", NULL},
    {CONFIG "omega_start", "float", "rw", "0", NULL},
    {CONFIG "omega_increment", "float", "rw", "0", NULL},
    {CONFIG "phi_start", "float", "rw", "0", NULL},
    {CONFIG "phi_increment", "float", "rw", "0", NULL},
    {CONFIG "chi_start", "float", "rw", "0", NULL},
    {CONFIG "chi_increment", "float", "rw", "0", NULL},
    {CONFIG "kappa_start", "float", "rw", "0", NULL},
    {CONFIG "kappa_increment", "float", "rw", "0", NULL},
    {CONFIG "two_theta_start", "float", "rw", "0", NULL},
    {CONFIG "two_theta_increment", "float", "rw", "0", NULL},
    {"detector/status/state", "string", "r", "idle", NULL},
    {"detector/status/error", "string", "r", "", NULL},
    {"detector/status/board_000/th0_temp", "float", "r", "25", NULL},
    {"detector/status/board_000/th0_humidity", "float", "r", "2", NULL},
    {"detector/status/high_voltage/state", "string", "r", "READY", NULL},
    {"filewriter/config/mode", "string", "rw", "disabled", MODES},
    {"filewriter/config/compression_enabled", "bool", "rw", "true", NULL},
    {"filewriter/config/name_pattern", "string", "rw", "series_$id", NULL},
    {"filewriter/config/nimages_per_file", "uint", "rw", "1000", NULL},
    {"filewriter/config/image_nr_start", "uint", "rw", "1", NULL},
    {"filewriter/config/format", "string", "rw", "hdf5 nexus legacy nxmx",
     "\"hdf5 nexus legacy nxmx\",\"hdf5 nexus v2024.2 nxmx\""},
    {"filewriter/status/state", "string", "r", "ready", NULL},
    {"filewriter/status/buffer_free", "uint", "r", "100000000000", NULL},
    {"monitor/config/mode", "string", "rw", "disabled", MODES},
    {"monitor/config/buffer_size", "uint", "rw", "1", NULL},
    {"monitor/status/state", "string", "r", "normal", NULL},
    {"stream/config/mode", "string", "rw", "disabled", MODES},
    {"stream/config/format", "string", "rw", "legacy", "\"legacy\",\"cbor\""},
    {"stream/config/header_detail", "string", "rw", "basic", "\"none\",\"basic\",\"all\""},
    {"stream/config/header_appendix", "string", "rw", "", NULL},
    {"stream/config/image_appendix", "string", "rw", "", NULL},
    {"stream/status/state", "string", "r", "ready", NULL},
    {"stream/status/dropped", "uint", "r", "0", NULL},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static simplon_value values[JF_COUNT(parameters)];
static mock_detector whole;

static const parameter *find(const char *key)
{
    for (size_t i = 0; i < JF_COUNT(parameters); i++)
        if (strcmp(parameters[i].key, key) == 0)
            return &parameters[i];
    return NULL;
}

static simplon_value *value_of(const char *key)
{
    const parameter *found = find(key);
    if (!found)
        testAbort("the mock has no parameter %s", key);
    return &values[found - parameters];
}

simplon_value simplon_text(const char *key)
{
    pthread_mutex_lock(&lock);
    const simplon_value value = *value_of(key);
    pthread_mutex_unlock(&lock);
    return value;
}

double simplon_number(const char *key)
{
    return strtod(simplon_text(key).text, NULL);
}

bool simplon_is(const char *key, const char *text)
{
    return strcmp(simplon_text(key).text, text) == 0;
}

void simplon_set_text(const char *key, const char *text)
{
    pthread_mutex_lock(&lock);
    snprintf(value_of(key)->text, sizeof(simplon_value), "%s", text);
    pthread_mutex_unlock(&lock);
}

void simplon_set_number(const char *key, double number)
{
    simplon_value value;
    snprintf(value.text, sizeof value.text, "%.17g", number);
    simplon_set_text(key, value.text);
}

void simplon_reset(const mock_detector *detector)
{
    whole = *detector;
    for (size_t i = 0; i < JF_COUNT(parameters); i++)
        simplon_set_text(parameters[i].key, parameters[i].initial);
    simplon_set_number(CONFIG "x_pixels_in_detector", whole.width);
    simplon_set_number(CONFIG "y_pixels_in_detector", whole.height);
    simplon_set_number(CONFIG "x_pixel_size", whole.pixel_mm / 1000);
    simplon_set_number(CONFIG "y_pixel_size", whole.pixel_mm / 1000);
    simplon_set_text(CONFIG "sensor_material", whole.material);
    simplon_set_number(CONFIG "sensor_thickness", whole.thickness_mm / 1000);
    simplon_set_number(CONFIG "countrate_correction_count_cutoff", whole.count_cutoff);
    simplon_set_number(CONFIG "bit_depth_image", whole.bits);
}

http_status simplon_get(const char *key, byte_list *answer)
{
    const parameter *found = find(key);
    if (!found)
        return HTTP_NOT_FOUND;
    const char *quote = strcmp(found->type, "string") == 0 ? "\"" : "";
    bytes_print(answer, "{\"value\":%s%s%s,\"value_type\":\"%s\",\"access_mode\":\"%s\"", quote,
                simplon_text(key).text, quote, found->type, found->access);
    if (found->choices)
        bytes_print(answer, ",\"allowed_values\":[%s]", found->choices);
    bytes_print(answer, "}");
    return HTTP_OK;
}

static const char *name_in(const char *key)
{
    return strchr(strchr(key, '/') + 1, '/') + 1;
}

static void follow(const char *key, double number, byte_list *changed)
{
    simplon_set_number(key, number);
    bytes_print(changed, ",\"%s\"", name_in(key));
}

static void follow_roi(byte_list *changed)
{
    const bool cut = simplon_is(CONFIG "roi_mode", "4M");
    const uint32_t width = whole.roi_width ? whole.roi_width : whole.width / 2;
    const uint32_t height = whole.roi_height ? whole.roi_height : whole.height / 2;
    follow(CONFIG "x_pixels_in_detector", cut ? width : whole.width, changed);
    follow(CONFIG "y_pixels_in_detector", cut ? height : whole.height, changed);
}

/* The driver learns of these changes only by their names in the answer. */
static void keep_consistent(const char *key, byte_list *changed)
{
    const double count_time = simplon_number(CONFIG "count_time");
    const double frame_time = simplon_number(CONFIG "frame_time");
    const bool overlaps = count_time > frame_time - READOUT_SECONDS / 2;
    if (strcmp(key, CONFIG "wavelength") == 0)
        follow(CONFIG "photon_energy", EV_ANGSTROMS / simplon_number(key), changed);
    else if (strcmp(key, CONFIG "photon_energy") == 0)
        follow(CONFIG "wavelength", EV_ANGSTROMS / simplon_number(key), changed);
    else if (strcmp(key, CONFIG "count_time") == 0 && overlaps)
        follow(CONFIG "frame_time", count_time + READOUT_SECONDS, changed);
    else if (strcmp(key, CONFIG "frame_time") == 0 && overlaps)
        follow(CONFIG "count_time", JF_MAX(frame_time - READOUT_SECONDS, 0), changed);
    else if (strcmp(key, CONFIG "roi_mode") == 0)
        follow_roi(changed);
}

/* The body is {"value": 1} or {"value": "text"}. */
static bool read_value(const char *json, simplon_value *value)
{
    const char *colon = strchr(json, ':');
    if (!colon)
        return false;
    const char *start = colon + 1 + strspn(colon + 1, " ");
    const bool quoted = *start == '"';
    start += quoted;
    snprintf(value->text, sizeof value->text, "%.*s", (int)strcspn(start, quoted ? "\"" : " }"),
             start);
    return true;
}

http_status simplon_put(const char *key, const char *json, byte_list *answer)
{
    const parameter *found = find(key);
    simplon_value value;
    if (!found)
        return HTTP_NOT_FOUND;
    if (strcmp(found->access, "rw") != 0 || !read_value(json, &value) ||
        (found->choices && !strstr(found->choices, value.text)))
        return HTTP_BAD_REQUEST;
    simplon_set_text(key, value.text);
    bytes_print(answer, "[\"%s\"", name_in(key));
    keep_consistent(key, answer);
    bytes_print(answer, "]");
    return HTTP_OK;
}
