/* DIALS and gemmi's Python take the exported files, and find in them what was put in. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "io/export/export.h"
#include "support/files.h"
#include "support/fixtures/dataset_fixture.h"
#include "support/jfanalyse.h"
#include "support/judge.h"

/* The most that each of judge.py's figures may be. */
static const judged_figure limits[] = {
    {"sweeps missed", 0},      {"sweeps pixels", 0.01}, {"sweeps frames", 0.001},
    {"sweeps columns", 1e-3},  {"sweeps export", 1e-5}, {"sweeps batches", 2e-4},
    {"sweeps wrong_group", 0}, {"sweeps r_meas", 0.02}, {"stills pixels", 0.001},
    {"stills images", 0},      {"stills export", 1e-5}, {"stills wrong_group", 0},
    {"stills r_meas", 0.04},   {"many lost", 0}};

static void export_parts(const char *name, const jf_export_part *parts, size_t count)
{
    jf_exported exported;
    jf_error error;
    if (!jf_export(scratch_path("%s", name).text, parts, count, &exported, &error))
        testAbort("%s", error.text);
}

static void export_all(void)
{
    jf_dataset forward = make_sweep_dataset((jf_scan){-10, 0.5, 90}, 7, 2.5);
    jf_dataset backward = make_sweep_dataset((jf_scan){120, -0.5, 60}, 0, 2.5);
    jf_dataset stills = make_stills_dataset(40, 2.5), many = make_stills_dataset(4500, 9);
    export_parts(
        "sweeps",
        (jf_export_part[]){{&forward, "/data/caf\xc3\xa9 \"1\" \xff.h5"}, {&backward, NULL}}, 2);
    for (size_t i = 0; i < stills.reflection_count; i++)
        stills.reflections[i].flags &= JF_WHOLE_SUMMED;
    export_parts("stills", &(jf_export_part){&stills, "/data/stills.h5"}, 1);
    for (size_t i = 0; i < many.crystal_count; i++)
        many.crystals[i].first_reflection = 0, many.crystals[i].reflections = 1;
    export_parts("many", &(jf_export_part){&many, NULL}, 1);
    jf_dataset_free(&forward), jf_dataset_free(&backward);
    jf_dataset_free(&stills), jf_dataset_free(&many);
}

MAIN(test_export_dials)
{
    testPlan(JF_COUNT(limits));
    if (!have_judge(JF_COUNT(limits)))
        return testDone();
    export_all();
    enter_scratch_folder();
    check_judged("judge.py", limits, JF_COUNT(limits));
    return testDone();
}
