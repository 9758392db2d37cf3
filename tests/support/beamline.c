#include "support/beamline.h"

#include <stdlib.h>

#include "support/contents.h"

static void keep_scalars(void *context, const jf_result *result)
{
    beamline *own = context;
    pthread_mutex_lock(&own->gate);
    own->scalars[(uint32_t)result->frame.id % BEAMLINE_IDS] = result->scalars;
    if (own->inspect)
        own->inspect(own, result);
    free(result->frame.owner);
    pthread_mutex_unlock(&own->gate);
}

beamline *beamline_open(const pipeline_fixture *bench, const char *simulation, const char *settings)
{
    char words[8 * JF_TEXT_SIZE];
    jf_error error;
    beamline *own = memset(must_allocate(sizeof *own), 0, sizeof *own);
    snprintf(
        words, sizeof words,
        "Width=384 Height=384 Gaps=Disable CellA=41 CellB=47 CellC=53 DMin=2 Background=0.5 %s",
        simulation);
    require((own->simulator = jf_simulator_create(words, &error)) &&
                (own->fixture.analyser =
                     jf_analyser_create(&(jf_host){own, .frame_done = keep_scalars}, &error)),
            &error);
    pthread_mutex_init(&own->gate, NULL);
    const jf_model *model = &jf_simulator_header(own->simulator)->model;
    const jf_typed_geometry typed = jf_geometry_to_typed(&model->geometry);
    analyser_set(&own->fixture,
                 "Backend=%d BeamX=%.9g BeamY=%.9g Distance=%.9g Wavelength=%g ScanStep=%g %s",
                 bench->config.engine.backend, typed.beam_x, typed.beam_y, typed.distance,
                 typed.wavelength, model->scan.step, settings);
    return own;
}

void beamline_close(beamline *own)
{
    jf_analyser_destroy(own->fixture.analyser);
    jf_simulator_destroy(own->simulator);
    pthread_mutex_destroy(&own->gate);
    free(own);
}

jf_frame beamline_frame(beamline *own, int32_t index)
{
    const jf_frame_series series = jf_simulator_series(own->simulator);
    const size_t bytes = jf_pixel_size(series.type) * series.width * series.height;
    void *pixels = must_allocate(bytes);
    jf_error error;
    require(jf_simulator_draw(own->simulator, (uint32_t)index, pixels, &error), &error);
    return (jf_frame){.data = pixels,
                      .bytes = bytes,
                      .type = series.type,
                      .width = series.width,
                      .height = series.height,
                      .id = index,
                      .owner = pixels};
}

void beamline_send(beamline *own, jf_frame frame)
{
    if (!jf_analyser_submit(own->fixture.analyser, &frame))
        testAbort("frame %d was not taken", frame.id);
}

void beamline_send_as(beamline *own, int32_t index, int32_t id)
{
    jf_frame frame = beamline_frame(own, index);
    frame.id = id;
    beamline_send(own, frame);
}

int beamline_play(beamline *own, double lost_share, jf_random random)
{
    const uint32_t frames = jf_simulator_series(own->simulator).frames;
    const int lost = (int)lround(lost_share * frames);
    uint32_t to_lose = (uint32_t)lost;
    for (uint32_t index = 0; index < frames; index++)
        if (index > 0 && jf_random_below(&random, frames - index) < to_lose)
            to_lose--;
        else
            beamline_send(own, beamline_frame(own, (int32_t)index));
    return lost;
}

int beamline_scan(beamline *own, double lost_share, jf_random random)
{
    analyser_set(&own->fixture, "RunArm=1");
    const int lost = beamline_play(own, lost_share, random);
    analyser_set(&own->fixture, "RunStop=1");
    return lost;
}

beamline *beamline_run(const pipeline_fixture *bench, const char *simulation, const char *settings)
{
    beamline *own = beamline_open(bench, simulation, settings);
    beamline_scan(own, 0, round_random(0));
    return own;
}

void beamline_await_run(beamline *own)
{
    jf_analyser_wait_for_run(own->fixture.analyser);
}

double beamline_number(beamline *own, const char *name)
{
    return analyser_number(&own->fixture, name);
}

bool beamline_says(beamline *own, const char *name, const char *words)
{
    return analyser_says(&own->fixture, name, words);
}

double beamline_element(beamline *own, const char *name, size_t index)
{
    double *values = must_allocate((index + 1) * sizeof *values);
    const bool is_there = analyser_waveform(&own->fixture, name, values, index + 1) > index;
    const double value = is_there ? values[index] : NAN;
    free(values);
    return value;
}

double beamline_sum(beamline *own, const char *name)
{
    double *values = must_allocate(JF_LIST_LENGTH * sizeof *values), sum = 0;
    for (size_t left = analyser_waveform(&own->fixture, name, values, JF_LIST_LENGTH); left > 0;
         left--)
        sum += values[left - 1];
    free(values);
    return sum;
}
