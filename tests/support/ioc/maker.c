#include "support/ioc/maker.h"

#include <epicsUnitTest.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/ioc/ioc.h"

static const char records[] =
    "record(waveform, \"JF:Maker:Send\") { field(DTYP, asynOctetWrite) field(FTVL, CHAR)\n"
    "  field(NELM, 512) field(INP, \"@asyn(MAKER,0)SEND\")}\n"
    "record(longout, \"JF:Maker:Fail\") { field(DTYP, asynInt32) field(OUT, "
    "\"@asyn(MAKER,0)FAIL\")}\n"
    "record(bo, \"JF:Maker:Read\") { field(FLNK, \"JF:Maker:Left\")}\n"
    "record(longin, \"JF:Maker:Left\") { field(DTYP, asynInt32) field(INP, "
    "\"@asyn(MAKER,0)FAIL\")}\n";

/* It is not installed, but lies where it was built. */
static bool find_program(char found[PATH_MAX])
{
    test_path folder = program_path(""), built;
    *strrchr(folder.text, '/') = '\0';
    snprintf(built.text, sizeof built.text,
             "%.300s/../../jfAnalysisApp/plugin/O.%.100s/jfFaultyIoc", folder.text,
             strrchr(folder.text, '/') + 1);
    return realpath(built.text, found) != NULL;
}

bool have_maker(void)
{
    char program[PATH_MAX];
    const bool built = find_program(program);
    if (!built)
        testSkip(1, "the plugin is not built: ADCORE is not set");
    return built;
}

void maker_start(const char *commands)
{
    char program[PATH_MAX], all[4 * JF_TEXT_SIZE];
    test_path installed = program_path("");
    *strrchr(installed.text, '/') = '\0';
    unlink(scratch_path("jfPluginIoc").text);
    if (!find_program(program) || symlink(program, scratch_path("jfPluginIoc").text) != 0)
        testAbort("cannot put the faulty IOC in the example's place");
    snprintf(all, sizeof all, "makerConfigure\ndbLoadRecords(\"%s\")\n%s",
             scratch_file("maker.db", records).text, commands);
    setenv("JF_BIN", scratch_path("%s", "").text, true);
    ioc_start(PLUGIN_IOC, all);
    setenv("JF_BIN", installed.text, true);
    pv_set("Ana1:NDArrayPort=MAKER");
}

made_array array_of(jf_frame frame)
{
    static int ids;
    made_array array = {.id = ++ids,
                        .type = (int)frame.type,
                        .dimensions = 2,
                        .sizes = {frame.width, frame.height},
                        .bytes = frame.bytes,
                        .compressed_bytes = frame.bytes};
    snprintf(array.codec, sizeof array.codec, "%s", frame.codec);
    return array;
}

void maker_send(made_array array, const void *data)
{
    const test_path path = scratch_path("array");
    FILE *file = fopen(path.text, "w");
    if (!file || fwrite(&array, sizeof array, 1, file) != 1 ||
        fwrite(data, 1, array.bytes, file) != array.bytes || fclose(file) != 0 ||
        !pv_put("Maker:Send", path.text))
        testAbort("cannot send an array");
}

void maker_send_frame(jf_frame frame)
{
    maker_send(array_of(frame), frame.data);
}

void maker_fail_allocation(int n)
{
    pv_put_number("Maker:Fail", n);
}

bool maker_allocation_failed(void)
{
    pv_put_number("Maker:Read", 1);
    return pv_get("Maker:Left") == 0;
}
