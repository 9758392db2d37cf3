#include "support/judge.h"

#include <epicsUnitTest.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/gemmi.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/jfanalyse.h"

static int run_in_shell(const char *command)
{
    return run_program("/bin/sh", (const char *const[]){"sh", "-c", command, NULL});
}

bool have_judge(int checks)
{
    if (jf_has_gemmi() && run_in_shell("command -v dials.scale") == 0)
        return true;
    testSkip(checks, jf_has_gemmi() ? "DIALS is not on the PATH" : "there is no gemmi");
    return false;
}

void check_judged(const char *script, const judged_figure *limits, size_t count)
{
    char command[JF_TEXT_SIZE];
    snprintf(command, sizeof command,
             "timeout 360 libtbx.python \"$JF_TOP/tests/io/export/%s\" 2>&1", script);
    run_in_shell(command);
    char *output = file_contents(scratch_path("stdout").text, NULL);
    bool passed = true;
    for (size_t i = 0; i < count; i++) {
        const char *line = strstr(output, limits[i].name);
        const double figure = line ? strtod(line + strlen(limits[i].name), NULL) : NAN;
        passed &= testOk(figure <= limits[i].most, "%s: %g", limits[i].name, figure);
    }
    for (const char *line = strtok(output, "\n"); line && !passed; line = strtok(NULL, "\n"))
        testDiag("%s", line);
    free(output);
}
