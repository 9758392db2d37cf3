#include "support/files.h"

#include <epicsUnitTest.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static test_path scratch;

static const char *environment_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static test_path join(const char *folder, const char *format, va_list arguments)
{
    test_path name, path;
    vsnprintf(name.text, sizeof name.text, format, arguments);
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name.text);
    return path;
}

test_path data_path(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const test_path path =
        join(environment_or("JF_TEST_DATA", "../shared/data"), format, arguments);
    va_end(arguments);
    return path;
}

static bool data_are_present(void)
{
    return access(data_path("insulin_p300k_rotation").text, R_OK) == 0;
}

int with_data(int checks)
{
    return data_are_present() ? checks : 1;
}

bool have_data(void)
{
    const bool present = data_are_present();
    if (!present)
        testSkip(1, "the public data are absent; set JF_TEST_DATA");
    return present;
}

test_path program_path(const char *name)
{
    test_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", environment_or("JF_BIN", "bin/linux-x86_64"),
             name);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

test_path scratch_path(const char *format, ...)
{
    if (!scratch.text[0]) {
        snprintf(scratch.text, sizeof scratch.text, "%s/jftest.XXXXXX",
                 environment_or("TMPDIR", "/tmp"));
        if (!mkdtemp(scratch.text))
            testAbort("cannot make %s", scratch.text);
        atexit(remove_scratch);
    }
    va_list arguments;
    va_start(arguments, format);
    const test_path path = join(scratch.text, format, arguments);
    va_end(arguments);
    return path;
}

test_path scratch_file(const char *name, const char *text)
{
    const test_path path = scratch_path("%s", name);
    FILE *file = fopen(path.text, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        testAbort("cannot write %s", path.text);
    return path;
}
