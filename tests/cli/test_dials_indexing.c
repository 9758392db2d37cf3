/* From the public frames alone, with their headers' geometry, to DIALS's cells and intensities. */
#include <epicsUnitTest.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "reference/reference.h"
#include "support/files.h"
#include "support/jfanalyse.h"

typedef struct sample {
    const char *name, *centring, *bravais;
    double typed[3]; /* the cell as a handbook has it */
    int first, last; /* the frames that DIALS indexed together */
    double dials[3]; /* its cell; all angles are right angles */
    double indexed;  /* its spots */
    double share;    /* of its spots, where it joins them over frames and we do not */
    bool needs_cell, has_intensities;
} sample;

static const sample samples[] = {{"insulin_p300k_rotation",
                                  "I",
                                  "cI",
                                  {78, 78, 78},
                                  0,
                                  9,
                                  {78.274, 78.274, 78.274},
                                  671,
                                  671.0 / 706,
                                  false,
                                  true},
                                 {"thaumatin_e16m_single",
                                  "P",
                                  "tP",
                                  {57.8, 57.8, 150},
                                  0,
                                  0,
                                  {57.698, 57.698, 150.129},
                                  112,
                                  0,
                                  true,
                                  false},
                                 {"thaumatin_p6m_stills",
                                  "P",
                                  "tP",
                                  {57.8, 57.8, 150},
                                  0,
                                  0,
                                  {58.431, 58.431, 152.317},
                                  911,
                                  0,
                                  false,
                                  true},
                                 {"thaumatin_p6m_stills",
                                  "P",
                                  "tP",
                                  {57.8, 57.8, 150},
                                  1,
                                  1,
                                  {58.682, 58.682, 152.296},
                                  325,
                                  0,
                                  true,
                                  true}};

static csv read_output(const char *name)
{
    return csv_read(scratch_path("out/%s", name).text);
}

static bool has_cell(const csv *frames, size_t row, const sample *own)
{
    static const char *const lengths[] = {"FoundA", "FoundB", "FoundC"};
    static const char *const angles[] = {"FoundAlpha", "FoundBeta", "FoundGamma"};
    bool agrees = csv_number(frames, row, "Indexed") == 1 &&
                  csv_number(frames, row, "NumLattices") == 1 &&
                  strcmp(csv_text(frames, row, "Bravais"), own->bravais) == 0;
    for (int i = 0; i < 3; i++)
        agrees &= fabs(csv_number(frames, row, lengths[i]) / own->dials[i] - 1) <= 0.015 &&
                  fabs(csv_number(frames, row, angles[i]) - 90) <= 1;
    return agrees;
}

static void check_frames(const sample *own, const char *mode)
{
    csv frames = read_output("frames.csv");
    double spots = 0, indexed = 0;
    bool agrees = frames.rows > 0;
    for (size_t row = 0; row < frames.rows; row++) {
        agrees &= has_cell(&frames, row, own);
        spots += csv_number(&frames, row, "NumSpots");
        indexed += csv_number(&frames, row, "NumIndexed");
    }
    testOk(agrees && indexed >= 0.9 * fmax(own->indexed, own->share * spots),
           "%s from frame %d, %s: %s %.2f %.2f A, with %.0f of %.0f spots indexed", own->name,
           own->first, mode, csv_text(&frames, 0, "Bravais"), csv_number(&frames, 0, "FoundA"),
           csv_number(&frames, 0, "FoundC"), indexed, spots);
    csv_free(&frames);
}

/* Our indices may be any of the equivalent ones, so reflections are paired by place. */
static bool sum_at(const csv *ours, const double *places, double x, double y, double *sum)
{
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < ours->rows; i++) {
        const double gap = hypot(places[2 * i] - x, places[2 * i + 1] - y);
        if (gap < least)
            least = gap, nearest = i;
    }
    *sum = 0;
    for (size_t i = 0; least < 3 && i < ours->rows; i++) {
        bool is_same = hypot(places[2 * i] - x, places[2 * i + 1] - y) < 6;
        for (const char *const *index = (const char *const[]){"h", "k", "l", NULL};
             is_same && *index; index++)
            is_same = csv_number(ours, i, *index) == csv_number(ours, nearest, *index);
        *sum += is_same ? csv_number(ours, i, "intensity") : 0;
    }
    return least < 3;
}

static void check_intensities(const sample *own)
{
    csv theirs = csv_read(data_path("%s/integrated.csv", own->name).text),
        ours = read_output("integrated.csv");
    double *places = plain_allocate(2 * ours.rows, sizeof *places);
    double strong = 0, n = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;

    for (size_t i = 0; i < ours.rows; i++)
        places[2 * i] = csv_number(&ours, i, "x"), places[2 * i + 1] = csv_number(&ours, i, "y");
    for (size_t i = 0; i < theirs.rows; i++) {
        const double wanted = csv_number(&theirs, i, "intensity"),
                     frame = csv_number(&theirs, i, "z0");
        double sum;
        if (wanted < 10 * csv_number(&theirs, i, "sigma") || frame < own->first ||
            frame > own->last)
            continue;
        strong++;
        if (sum_at(&ours, places, csv_number(&theirs, i, "x"), csv_number(&theirs, i, "y"), &sum))
            n++, x += wanted, y += sum, xx += wanted * wanted, xy += wanted * sum, yy += sum * sum;
    }
    const double pearson = (n * xy - x * y) / sqrt((n * xx - x * x) * (n * yy - y * y));
    testOk(pearson >= 0.99 && n >= 0.8 * strong,
           "%.0f of DIALS's %.0f strong reflections, with %.3f of their counts; Pearson %.4f", n,
           strong, y / x, pearson);
    free(places);
    csv_free(&theirs);
    csv_free(&ours);
}

static void try_sample(const sample *own, bool with_cell)
{
    const char *mode = with_cell ? "IndexMode=KnownCell" : "IndexMode=AnyCell";
    char cell[4][32], frames[32];
    for (int i = 0; i < 3; i++)
        snprintf(cell[i], sizeof cell[i], "Cell%c=%g", 'A' + i, with_cell ? own->typed[i] : 0);
    snprintf(cell[3], sizeof cell[3], "Centring=%s", with_cell ? own->centring : "P");
    snprintf(frames, sizeof frames, "%d:%d", own->first, own->last - own->first + 1);
    const program_outcome outcome = jfanalyse(
        "run", data_path("%s/frames.h5", own->name).text, mode, cell[0], cell[1], cell[2], cell[3],
        "IntegrateEnable=Enable", "--frames", frames, "--out", scratch_path("out").text);
    if (outcome.status != 0)
        testAbort("%s", outcome.errors);
    check_frames(own, mode);
    if (own->has_intensities)
        check_intensities(own);
}

static void try_blank(const char *name, const char *frame)
{
    const program_outcome outcome =
        jfanalyse("run", data_path("%s/frames.h5", name).text, "IndexMode=AnyCell", "--frames",
                  frame, "--out", scratch_path("out").text);
    csv frames = read_output("frames.csv");
    testOk(outcome.status == 0 && strcmp(csv_text(&frames, 0, "IndexStatus"), "TooFewSpots") == 0 &&
               csv_number(&frames, 0, "Indexed") == 0,
           "frame %s of %s has too few spots", frame, name);
    csv_free(&frames);
}

/* Staphylococcal nuclease is tetragonal. Its detector is tilted, and distorts by up to 3 pixels. */
static void test_distorted_detector(void)
{
    const program_outcome outcome =
        jfanalyse("run", data_path("snase_ccd_still/frames.h5").text, "IndexMode=AnyCell", "--out",
                  scratch_path("out").text);
    testOk(outcome.status == 0 && strstr(outcome.output, "P 48.4") && strstr(outcome.output, "(tP"),
           "a still on a CCD keeps its class");
}

MAIN(test_dials_indexing)
{
    testPlan(with_data(13));
    if (!have_data())
        return testDone();
    for (const sample *own = samples; own < samples + JF_COUNT(samples); own++) {
        try_sample(own, true);
        if (!own->needs_cell)
            try_sample(own, false);
    }
    try_blank("thaumatin_p6m_stills", "2");
    test_distorted_detector();
    return testDone();
}
