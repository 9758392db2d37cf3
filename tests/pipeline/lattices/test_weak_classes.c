/* Faint stills and sweeps whose weak class of reflections gives next to no spots, and others that
 * have none.
 */
#include <testMain.h>

#include "support/beamline.h"
#include "support/patterns.h"

enum { FRAMES = 12 };

typedef struct score {
    int right, wrong, open;
    bool is_last_right;
} score;

static void judge(beamline *line, const jf_result *result)
{
    score *own = line->notes;
    jf_lattice truths[JF_SIM_MOST_CRYSTALS];
    const int present = jf_simulator_lattices(line->simulator, (uint32_t)result->frame.id, truths);
    bool is_true = false;
    own->is_last_right = false;
    own->open += result->scalars.index.status == JF_INDEX_OPEN;
    if (result->scalars.index.status != JF_INDEXED)
        return;
    for (const jf_lattice *truth = truths; truth < truths + present; truth++) {
        const jf_basis axes = {{truth->a, truth->b, truth->c}};
        is_true |=
            is_lattice_of(&result->crystals[0], &axes, (jf_centring)truth->centring, 0.03, 3);
    }
    own->right += is_true, own->wrong += !is_true, own->is_last_right = is_true;
}

static score play(pipeline_fixture *bench, const char *crystal, const char *settings)
{
    char simulation[JF_TEXT_SIZE];
    score own = {0};
    snprintf(simulation, sizeof simulation,
             "Mode=Serial HitFraction=1 Frames=%d Background=3 Intensity=1200 Mosaicity=0.2 "
             "WeakShare=0.035 %s",
             FRAMES, crystal);
    beamline *line = beamline_open(bench, simulation, settings);
    line->inspect = judge, line->notes = &own;
    beamline_play(line, 0, round_random(0));
    jf_analyser_drain(line->fixture.analyser);
    beamline_close(line);
    return own;
}

static void expect(pipeline_fixture *bench, const char *crystal, const char *settings)
{
    const score own = play(bench, crystal, settings);
    check(bench, own.wrong == 0 && own.right >= FRAMES - 1,
          "%s: %d stills are right, %d wrong and %d open", crystal, own.right, own.wrong, own.open);
}

static void expect_of_sweep(pipeline_fixture *bench, const char *crystal, const char *settings)
{
    char simulation[JF_TEXT_SIZE];
    snprintf(simulation, sizeof simulation,
             "Mode=Rotation Width=500 Height=500 DMin=2.3 CellC=70 ScanStep=0.5 Mosaicity=0.1 "
             "Intensity=100 %s",
             crystal);
    const score own = play(bench, simulation, settings);
    check(bench, own.is_last_right, "%s, %s: a sweep comes to its cell, and has it on %d frames",
          crystal, settings, own.right);
}

static void test_weak(pipeline_fixture *bench)
{
    expect(bench, "WeakClass=C", "IndexMode=AnyCell");
    expect(bench, "WeakClass=F", "IndexMode=AnyCell");
    expect(bench, "WeakClass=R", "IndexMode=AnyCell");
    expect(bench, "WeakClass=OddL Crystals=2 IceRings=Enable", "IndexMode=AnyCell");
    expect(bench, "WeakClass=I", "IndexMode=KnownCell CellA=41 CellB=47 CellC=53");
    expect(bench, "WeakClass=OddL Width=1028 Height=1062 DMin=1.8 CellC=70", "IndexMode=AnyCell");
    const score halved =
        play(bench, "WeakClass=OddL", "IndexMode=KnownCell CellA=41 CellB=47 CellC=26.5");
    check(bench, halved.wrong <= 1, "half of the true cell is accepted for %d stills",
          halved.wrong);
}

static void test_sweeps(pipeline_fixture *bench)
{
    expect_of_sweep(bench, "WeakClass=OddL", "IndexMode=AnyCell");
    expect_of_sweep(bench, "WeakClass=F", "IndexMode=AnyCell");
    expect_of_sweep(bench, "WeakClass=OddL Intensity=30",
                    "IndexMode=KnownCell CellA=41 CellB=47 CellC=70");
    expect_of_sweep(bench, "Centring=C SpotTail=0.3 Crystals=2 IceRings=Enable",
                    "IndexMode=AnyCell");
}

static void test_absent(pipeline_fixture *bench)
{
    expect(bench, "Centring=C SpotTail=0.3 ExtraSpots=10", "IndexMode=AnyCell");
    expect(bench, "Crystals=2 IceRings=Enable HotPixels=200", "IndexMode=AnyCell");
    expect(bench, "Centring=I", "IndexMode=KnownCell CellA=41 CellB=47 CellC=53");
}

MAIN(test_weak_classes)
{
    static pipeline_test *const tests[] = {test_weak, test_sweeps, test_absent};
    testPlan(on_backends(14));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
