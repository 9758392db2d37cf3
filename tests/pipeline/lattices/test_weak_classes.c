/* Faint stills and sweeps whose weak class of reflections gives next to no spots, and others that
 * have none.
 */
#include <testMain.h>

#include "support/beamline.h"
#include "support/patterns.h"

enum { FRAMES = 12 };

typedef struct score {
    int right, wrong, open; /* stills, by their first lattice */
    int wrong_lattices;
    bool is_last_right;
} score;

static bool is_among(const jf_crystal *crystal, const jf_lattice *truths, int present)
{
    for (const jf_lattice *truth = truths; truth < truths + present; truth++) {
        const jf_basis axes = {{truth->a, truth->b, truth->c}};
        if (is_lattice_of(crystal, &axes, (jf_centring)truth->centring, 0.03, 3))
            return true;
    }
    return false;
}

static void judge(beamline *line, const jf_result *result)
{
    score *own = line->notes;
    jf_lattice truths[JF_SIM_MOST_CRYSTALS];
    const int present = jf_simulator_lattices(line->simulator, (uint32_t)result->frame.id, truths);
    own->is_last_right = false;
    own->open += result->scalars.index.status == JF_INDEX_OPEN;
    if (result->scalars.index.status != JF_INDEXED)
        return;
    const bool is_true = is_among(&result->crystals[0], truths, present);
    own->right += is_true, own->wrong += !is_true, own->is_last_right = is_true;
    for (int i = 0; i < result->scalars.index.lattices; i++)
        own->wrong_lattices += !is_among(&result->crystals[i], truths, present);
}

static score play_scene(pipeline_fixture *bench, const char *simulation, const char *settings)
{
    score own = {0};
    beamline *line = beamline_open(bench, simulation, settings);
    line->inspect = judge, line->notes = &own;
    beamline_play(line, 0, round_random(0));
    jf_analyser_drain(line->fixture.analyser);
    beamline_close(line);
    return own;
}

static score play(pipeline_fixture *bench, const char *crystal, const char *settings)
{
    char simulation[JF_TEXT_SIZE];
    snprintf(simulation, sizeof simulation,
             "Mode=Serial HitFraction=1 Frames=%d Background=3 Intensity=1200 Mosaicity=0.2 "
             "WeakShare=0.035 %s",
             FRAMES, crystal);
    return play_scene(bench, simulation, settings);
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

/* Crowded stills, whose cell may stay open but must not be wrong. */
static void test_crowded(pipeline_fixture *bench)
{
    const score faint = play_scene(
        bench,
        "Mode=Still Seed=631807 Width=278 Height=544 Gaps=Enable BeamX=159 BeamY=227 "
        "Wavelength=0.8762328 Background=15.59683 SolventRing=1.308325 DataType=Int32 "
        "TrustedMax=13999 DMin=1.914197 SpotWidth=1.15897 Intensity=1674.799 BFactor=19.279 "
        "Mosaicity=0.08638921 CellA=44.22 CellB=44.22 CellC=61.82 CellAlpha=90 CellBeta=90 "
        "CellGamma=120 Centring=P WeakClass=3 WeakShare=0.09101286 Crystals=2 "
        "CrystalRatio=0.64242 IceTexture=0.3512532 ExtraCounts=2182.952 IceRings=Enable "
        "IceStrength=18.83145 IceGrains=185 Frames=12",
        "IndexMode=AnyCell TrustedMax=13999 CpuThreads=1");
    check(bench, faint.wrong_lattices == 0 && faint.open > 0,
          "a class at the edge of the noise leaves %d stills open and %d wrong", faint.open,
          faint.wrong_lattices);
    const score hidden =
        play_scene(bench,
                   "Mode=Serial Seed=329847 Width=343 Height=297 Gaps=Enable BeamX=193 BeamY=162 "
                   "Wavelength=0.8510669 Background=24.14791 SolventRing=1.423086 DataType=UInt32 "
                   "DistanceError=-0.0772645 WavelengthError=0.2681794 BeamXError=0.8906953 "
                   "BeamYError=1.116671 TiltError=0.06871819 DMin=1.903659 SpotWidth=0.9608537 "
                   "Intensity=5271.667 BFactor=14.6009 Mosaicity=0.2176609 CellA=28.26 CellB=41.01 "
                   "CellC=34.91 CellAlpha=90 CellBeta=104 CellGamma=90 Centring=P WeakClass=2 "
                   "WeakShare=0.03902007 Crystals=6 CrystalRatio=0.7710727 IceTexture=0.2058764 "
                   "ExtraCounts=3651.597 IceRings=Enable IceStrength=10.73505 Frames=3",
                   "IndexMode=KnownCell CellA=28.26 CellB=41.01 CellC=34.91 CellBeta=104");
    check(bench, hidden.wrong_lattices == 0 && hidden.open > 0,
          "a class of the known cell that five other crystals hide leaves %d open and %d wrong",
          hidden.open, hidden.wrong_lattices);
    const score five =
        play_scene(bench,
                   "Mode=Still Seed=755094 Width=504 Height=472 Gaps=Enable BeamX=286 BeamY=244 "
                   "Wavelength=1.069091 Background=0.4365213 SolventRing=0.2040891 BeamStop=17 "
                   "BeamStopArm=13 BeamStopAngle=47 HotClusters=3 DataType=UInt16 TrustedMax=3729 "
                   "Overflow=AllOnes DistanceError=1.990192 WavelengthError=-0.2741068 "
                   "BeamXError=-0.6242311 BeamYError=-0.4433932 TiltError=0.01737935 DMin=1.713933 "
                   "SpotWidth=0.9206387 Intensity=78935.59 BFactor=9.064923 Mosaicity=0.05894816 "
                   "CellA=48.52 CellB=22.76 CellC=19.32 CellAlpha=90 CellBeta=103 CellGamma=90 "
                   "Centring=C Crystals=5 CrystalRatio=0.9943802 IceTexture=0.5755658 "
                   "ExtraCounts=370.614 IceGrains=58 Frames=8",
                   "IndexMode=AnyCell");
    check(bench, five.wrong_lattices == 0 && five.right >= 4,
          "five equal crystals give %d right stills and %d wrong", five.right, five.wrong_lattices);
}

MAIN(test_weak_classes)
{
    static pipeline_test *const tests[] = {test_weak, test_sweeps, test_absent, test_crowded};
    testPlan(on_backends(17));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
