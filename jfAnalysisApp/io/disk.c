#include "io/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int jf_open_regular(const char *path, size_t *bytes, jf_error *error)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0) {
        jf_error_set(error, "%s", strerror(errno));
        return -1;
    }
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        jf_error_set(error, "not a regular file");
        close(descriptor);
        return -1;
    }
    *bytes = (size_t)status.st_size;
    return descriptor;
}

bool jf_read_at(int descriptor, uint64_t offset, void *buffer, size_t bytes, jf_error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t got =
            pread(descriptor, (char *)buffer + done, bytes - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return jf_fail(error, "%s", got ? strerror(errno) : "the file is cut short");
    }
    return true;
}

size_t jf_read_start(const char *path, char *text, size_t size)
{
    size_t bytes;
    jf_error ignored;
    memset(text, 0, size);
    const int descriptor = jf_open_regular(path, &bytes, &ignored);
    if (descriptor < 0)
        return 0;
    jf_read_at(descriptor, 0, text, JF_MIN(bytes, size - 1), &ignored);
    close(descriptor);
    return bytes;
}

char *jf_read_whole(const char *path, size_t limit, size_t *bytes, jf_error *error)
{
    const int descriptor = jf_open_regular(path, bytes, error);
    if (descriptor < 0)
        return NULL;
    char *text = NULL;
    if (*bytes > limit)
        jf_error_set(error, "its size is past the limit of %zu MiB", limit >> 20);
    else
        text = jf_allocate(*bytes + 1, 1, error);
    if (text && !jf_read_at(descriptor, 0, text, *bytes, error)) {
        free(text);
        text = NULL;
    }
    close(descriptor);
    return text;
}

uint64_t jf_file_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

int jf_write_at(int descriptor, uint64_t offset, const void *buffer, size_t bytes)
{
    if (offset + bytes > jf_file_size_limit())
        return EFBIG;
    for (size_t done = 0; done < bytes;) {
        const ssize_t put =
            pwrite(descriptor, (const char *)buffer + done, bytes - done, (off_t)(offset + done));
        if (put > 0)
            done += (size_t)put;
        else if (put == 0 || errno != EINTR)
            return put ? errno : ENOSPC;
    }
    return 0;
}

bool jf_cannot_write(int fault, jf_error *error)
{
    return jf_fail(error, "cannot be written: %s",
                   fault == ENOMEM ? "out of memory" : strerror(fault));
}

void jf_remove_if_same(const char *path, int descriptor)
{
    struct stat named, opened;
    if (lstat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
        named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
        unlink(path);
}

const char *jf_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

jf_path jf_path_in(const char *folder, const char *name)
{
    jf_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

bool jf_make_folders(const char *folder, jf_error *error)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", folder) >= (int)sizeof path)
        return jf_fail(error, "%.60s...: %s", folder, strerror(ENAMETOOLONG));
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return jf_fail(error, "the folder %.200s cannot be made: %s", path, strerror(errno));
        *slash = '/';
    }
    return true;
}
