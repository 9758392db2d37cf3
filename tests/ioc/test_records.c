/* The tracked records and the PV reference are what the parameter tables give today. */
#include <dirent.h>
#include <epicsUnitTest.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <testMain.h>
#include <unistd.h>

#include "support/files.h"

static bool generate(void)
{
    test_path program = program_path("jfrecords"), top = scratch_path(".");
    char *const arguments[] = {program.text, top.text, NULL};
    pid_t child;
    int status;
    return mkdir(scratch_path("db").text, 0700) == 0 &&
           mkdir(scratch_path("docs").text, 0700) == 0 &&
           posix_spawn(&child, program.text, NULL, NULL, arguments, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static bool same_bytes(const char *first_path, const char *second_path)
{
    FILE *first = fopen(first_path, "r"), *second = fopen(second_path, "r");
    bool same = first && second;
    for (int byte = 0; same && byte != EOF;) {
        byte = fgetc(first);
        same = byte == fgetc(second);
    }
    if (first)
        fclose(first);
    if (second)
        fclose(second);
    return same;
}

static void check_folder(const char *folder)
{
    DIR *files = opendir(scratch_path("%s", folder).text);
    for (const struct dirent *file; files && (file = readdir(files));) {
        char tracked[JF_TEXT_SIZE];
        snprintf(tracked, sizeof tracked, "%s/%s", folder, file->d_name);
        if (file->d_name[0] != '.')
            testOk(same_bytes(tracked, scratch_path("%s", tracked).text),
                   "%s is up to date (`make records` rewrites it)", tracked);
    }
    if (files)
        closedir(files);
}

MAIN(test_records)
{
    testPlan(12);
    testOk(generate(), "jfrecords runs");
    check_folder("db");
    check_folder("docs");
    return testDone();
}
