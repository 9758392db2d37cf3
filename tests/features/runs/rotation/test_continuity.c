/* What must not pass for a jump from one frame to the next. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "features/runs/rotation/continuity.h"

/* A flash of the beam gives more spots, so less of the frame is looked at. */
static void test_narrower_view_is_no_jump(void)
{
    jf_continuity continuity = {0};
    int jumps = 0;
    for (int frame = 0; frame < 20; frame++) {
        const double view = frame == 19 ? 0.2 : 0.5;
        for (int i = 0; i < 100; i++) {
            const jf_trail_step step = i < 180 * view ? JF_TRAIL_STAYS : JF_TRAIL_BEGINS;
            jf_continuity_add(&continuity, &(jf_sighting){step, .is_clear = true});
        }
        jumps += jf_continuity_end_frame(&continuity, frame > 0, view);
    }
    testOk(jumps == 0, "spots that go on out of view are not missed");
}

/* Of 15 spots, half stay in place, and for a few frames most do. That none does is then no jump. */
static void test_lucky_frames_are_not_the_usual(void)
{
    jf_continuity continuity = {0};
    int jumps = 0;
    for (int frame = 0; frame <= 60; frame++) {
        const int staying = frame == 60 ? 0 : frame >= 55 ? 11 : 7 + frame % 2;
        for (int i = 0; i < 15; i++) {
            const jf_trail_step step = i < staying ? JF_TRAIL_STAYS : JF_TRAIL_SHIFTS;
            jf_continuity_add(&continuity, &(jf_sighting){step, .is_clear = true});
        }
        jumps += jf_continuity_end_frame(&continuity, frame > 0, 1);
    }
    testOk(jumps == 0, "a frame is not held against a few lucky ones");
}

MAIN(test_continuity)
{
    testPlan(2);
    test_narrower_view_is_no_jump();
    test_lucky_frames_are_not_the_usual();
    return testDone();
}
