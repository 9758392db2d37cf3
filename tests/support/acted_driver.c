#include "support/acted_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/contents.h"

enum { HIT, BLANK, OTHER_HIT, STATUS_ABORTED = 10, MULTIPLE = 1, STREAM = 2, PERIOD_NS = 10000000 };

static void keep(beamline *line, const jf_result *result)
{
    acted_driver *own = line->notes;
    own->out[own->out_count++ % MOST_ACTED_ARRAYS] = result->scalars;
}

void acted_set(acted_driver *own, jf_driver_param param, double value)
{
    const uint64_t ended = own->series.ended.serial, serial = own->series.acquisition.serial;
    own->state.numbers[param] = value;
    jf_read_driver_geometry(&own->geometry, &own->state);
    jf_series_note_change(&own->series, &own->state, param);
    if (own->series.ended.serial != ended)
        jf_analyser_end_acquisition(own->line->fixture.analyser, &own->series.ended);
    if (own->series.acquisition.serial != serial)
        own->armed = own->geometry.statement;
}

acted_driver *acted_open(const pipeline_fixture *bench, jf_driver_kind kind, const char *settings)
{
    acted_driver *own = memset(must_allocate(sizeof *own), 0, sizeof *own);
    own->geometry = jf_driver_geometry_start();
    own->line = beamline_open(
        bench, "Mode=Serial Mosaicity=0.2 LaserPeriod=1 LaserHitFraction=1 HitFraction=0",
        settings);
    own->line->inspect = keep;
    own->line->notes = own;
    own->thresholds = 1;
    own->hit_image = -1;
    own->state.kind = kind;
    double *param = own->state.numbers;
    param[JF_AD_IMAGE_MODE] = MULTIPLE;
    param[JF_AD_PERIOD] = 1e-9 * PERIOD_NS;
    param[JF_EIGER_DATA_SOURCE] = STREAM;
    param[JF_SLS_RECEIVER_MODE] = 1;
    param[JF_PILATUS_DISTANCE] = 1000;
    param[JF_PILATUS_STEP] = 0.1;
    param[JF_DECTRIS_WAVELENGTH] = kind == JF_AD_PILATUS ? 1.54 : 0;
    acted_set(own, JF_AD_ACQUIRE, 0);
    return own;
}

void acted_close(acted_driver *own)
{
    beamline_close(own->line);
    free(own);
}

static void send_array(acted_driver *own, int image, int threshold)
{
    double *param = own->state.numbers;
    const bool counts_after = own->state.kind == JF_AD_EIGER;
    param[JF_AD_ARRAY_COUNTER] += !counts_after;
    const jf_driver_array array = {(int32_t)param[JF_AD_ARRAY_COUNTER], own->clock, threshold};
    jf_origin origin = jf_series_note_array(&own->series, &own->state, &array);
    const int hit = own->has_turned ? OTHER_HIT : HIT;
    jf_frame frame = beamline_frame(own->line, image == own->hit_image ? hit : BLANK);
    origin.acquisition.statement = &own->armed;
    frame.origin = &origin;
    frame.id = array.id;
    const int name = image / JF_MAX(own->named_images, 1);
    frame.has_collection = own->named_images > 0;
    frame.collection = name;
    frame.time_stamp = 1e-9 * (double)own->clock;
    beamline_send(own->line, frame);
    param[JF_AD_ARRAY_COUNTER] += counts_after;
    param[JF_AD_IMAGES_COUNTER] += counts_after;
}

static void start(acted_driver *own, acted_series series)
{
    double *param = own->state.numbers;
    const int triggers = JF_MAX(series.triggers, 1), each = series.images / triggers;
    param[JF_AD_NUM_IMAGES] = own->state.kind == JF_AD_EIGER ? each : series.images;
    param[JF_SLS_FRAMES] = each;
    param[JF_EIGER_TRIGGERS] = param[JF_SLS_TRIGGERS] = triggers;
    param[JF_AD_STATUS] = 1;
    own->out_count = 0;
    acted_set(own, JF_AD_ACQUIRE, 1);
    param[JF_AD_IMAGES_COUNTER] = 0;
    acted_set(own, JF_DECTRIS_ARMED, 1);
}

static void take_image(acted_driver *own, acted_series series, int image)
{
    double *param = own->state.numbers;
    const bool starts_trigger = image % (series.images / JF_MAX(series.triggers, 1)) == 0;
    own->clock += starts_trigger ? 37 * PERIOD_NS / 10 : PERIOD_NS;
    if (image > 0 && image == series.resets_ids_at)
        param[JF_AD_ARRAY_COUNTER] = 0;
    param[JF_AD_IMAGES_COUNTER] += own->state.kind == JF_ANY_DRIVER;
    if (image < 64 && series.lost >> image & 1)
        param[JF_AD_ARRAY_COUNTER] += own->state.kind == JF_ANY_DRIVER;
    else
        for (int threshold = 1; threshold <= own->thresholds; threshold++)
            send_array(own, image, threshold);
}

static void say(acted_driver *own, const char *message)
{
    snprintf(own->state.message, sizeof own->state.message, "%s", message);
    acted_set(own, JF_AD_STATUS_MESSAGE, NAN);
}

/* ADEiger learns of its losses only after it has been disarmed. */
static void stop(acted_driver *own, acted_series series)
{
    own->state.numbers[JF_AD_STATUS] = series.stops_after ? STATUS_ABORTED : 0;
    if (series.stops_after)
        acted_set(own, JF_AD_ACQUIRE, 0);
    acted_set(own, JF_DECTRIS_ARMED, 0);
    say(own, "Processing files");
    acted_set(own, JF_EIGER_STREAM_DROPPED, __builtin_popcountll(series.lost));
    acted_set(own, JF_AD_ACQUIRE, 0);
    say(own, series.stops_after ? "Acquisition aborted" : "Ready");
}

void acted_acquire(acted_driver *own, acted_series series)
{
    start(own, series);
    for (int image = 0; image < (series.stops_after ? series.stops_after : series.images); image++)
        take_image(own, series, image);
    stop(own, series);
    jf_analyser_drain(own->line->fixture.analyser);
}
