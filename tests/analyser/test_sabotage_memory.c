/* Each of the engine's allocations and threads fails in turn, once or from then on. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "sabotage/trials.h"

MAIN(test_sabotage_memory)
{
    testPlan(campaign_checks());
    run_campaign(&(campaign){"Memory and threads", HOST_CALL, .backends = {"CPU"}});
    return testDone();
}
