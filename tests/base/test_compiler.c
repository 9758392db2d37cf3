/* The build's flags keep gcc from a miscompilation that gives wrong results silently. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "base/vec3.h"

typedef struct choice {
    jf_vec3 offered[2], taken;
} choice;

/* With -fipa-modref, gcc 12 takes this for a function that only reads its argument. */
__attribute__((noinline)) static void take(choice *own, int which)
{
    own->taken = own->offered[which];
}

MAIN(test_compiler)
{
    testPlan(1);
    const volatile int which = 1;
    choice own = {.offered = {{1, 2, 3}, {4, 5, 6}}};
    take(&own, which);
    testOk(own.taken.x == 4, "a struct copied within an argument reaches the caller");
    return testDone();
}
