#include "detectors/shelf.h"

#include <dirent.h>
#include <epicsUnitTest.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

test_path shelf_path(const char *name)
{
    return scratch_path("detector/%s", name);
}

void shelf_clear(void)
{
    mkdir(shelf_path("").text, 0700);
    DIR *folder = opendir(shelf_path("").text);
    if (!folder) {
        testAbort("cannot make %s", shelf_path("").text);
        return;
    }
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

test_path shelf_draft(void)
{
    return shelf_path("draft");
}

void shelf_publish(const char *path)
{
    if (rename(shelf_draft().text, path) != 0)
        testAbort("the mock cannot write %s", path);
}
