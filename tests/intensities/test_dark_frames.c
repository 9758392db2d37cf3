/* Which frames count as having no beam, by their background and their spots. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "integrate/strays.h"

static jf_usual_frame usual;

/* How many of those frames are dark. */
static int play(int frames, double spots, double background)
{
    int dark = 0;
    for (int i = 0; i < frames; i++)
        dark +=
            jf_judge_frame(&usual, (jf_spot_tally){spots, spots}, background) == JF_FRAME_IS_DARK;
    return dark;
}

MAIN(test_dark_frames)
{
    testPlan(6);
    testOk(play(20, 200, 2) == 0 && play(50, 1, 0) == 50, "the beam may be off for any time");
    testOk(play(5, 200, 2) == 0 && play(2, 160, 0.2) == 2,
           "a deep dip is dark, though strong spots show");
    testOk(play(5, 200, 2) == 0 && play(2, 150, 1) == 0, "half of the beam is not");
    testOk(play(2, 200, 0.1) == 0 && play(5, 200, 2) == 0, "nor is a fall of the background alone");
    testOk(play(8, 60, 0.04) == 8 && play(100, 60, 0.04) == 0, "an attenuator costs eight frames");
    usual = (jf_usual_frame){0};
    testOk(play(20, 30, 0.001) == 0 && play(1, 20, 0) == 0, "next to no background tells nothing");
    return testDone();
}
