#include "support/ioc/replay.h"

#include <epicsUnitTest.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "io/expt.h"
#include "io/mask_file.h"
#include "sim/simulator.h"

void replay_simulation(const char *settings)
{
    const test_path model = scratch_path("model.expt"), mask = scratch_path("mask.h5");
    jf_error error;
    jf_simulator *simulator = jf_simulator_create(settings, &error);
    if (!simulator)
        testAbort("%s", error.text);
    const jf_header *header = jf_simulator_header(simulator);
    if (!jf_expt_write(model.text, &header->model, "", &error) ||
        !jf_mask_write_nxmx(mask.text, &header->mask, &error))
        testAbort("%s", error.text);
    jf_simulator_destroy(simulator);
    if (!pv_put("cam1:SimSettings", settings))
        testAbort("the IOC refuses \"%s\"", settings);
    pv_set("cam1:ReplayFile= Ana1:HeaderFile= ModelFile=%s MaskFile=%s", model.text, mask.text);
}

void replay_start_fast(ioc_kind kind, const fast_replay *chosen)
{
    setenv("JF_PIN", chosen->pageable ? "#" : "", true);
    setenv("JF_QUEUE_SIZE", "64", true);
    ioc_start(kind, chosen->commands);
    pv_set("cam1:CacheMemory=100000 ReplayCodec=%s", chosen->compressed ? "BSLZ4" : "None");
    replay_simulation(chosen->simulation);
    pv_set("cam1:Load=1 Ana1:HotEnable=Enable SpotEnable=Enable PredictEnable=Enable "
           "AngleAttribute=ReplayAngle %s",
           chosen->settings);
    replay_frames(0);
}

void replay_frames(int count)
{
    pv_set("cam1:NumImages=%d Acquire=1", count);
}

void replay_insulin(void)
{
    char frames[PATH_MAX]; /* the IOC runs in another folder */
    if (!realpath(data_path("insulin_p300k_rotation/frames.h5").text, frames))
        testAbort("the insulin frames are missing");
    pv_set("cam1:ReplayFile=%s Ana1:ModelFile= MaskFile= HeaderFile=%s HotEnable=Disable "
           "SpotMaxOffset=0 SpotAlgorithm=Dispersion",
           frames, frames);
}

static const char *field_of(const char *line, int column)
{
    for (; column > 0; column--)
        line += strcspn(line, ",") + 1;
    return line;
}

void read_insulin_column(const char *name, double values[INSULIN_FRAMES])
{
    char line[JF_TEXT_SIZE] = "";
    FILE *file = fopen(data_path("insulin_p300k_rotation/frames.csv").text, "r");
    const char *heading = file && fgets(line, sizeof line, file) ? strstr(line, name) : NULL;
    if (!heading)
        testAbort("frames.csv has no column %s", name);
    int column = 0;
    for (const char *letter = line; letter < heading; letter++)
        column += *letter == ',';
    for (int i = 0; i < INSULIN_FRAMES; i++)
        values[i] = fgets(line, sizeof line, file) ? strtod(field_of(line, column), NULL) : -1;
    fclose(file);
}
