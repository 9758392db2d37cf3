#include "io/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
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

char *jf_read_whole(const char *path, size_t limit, size_t *bytes, jf_error *error)
{
    const int descriptor = jf_open_regular(path, bytes, error);
    if (descriptor < 0)
        return NULL;
    char *text = NULL;
    if (*bytes > limit)
        jf_error_set(error, "its %zu MiB are past the limit of %zu", *bytes >> 20, limit >> 20);
    else
        text = jf_allocate(*bytes + 1, 1, error);
    if (text && !jf_read_at(descriptor, 0, text, *bytes, error)) {
        free(text);
        text = NULL;
    }
    close(descriptor);
    return text;
}

static bool cannot_write(jf_error *error)
{
    return jf_fail(error, "cannot be written: %s", strerror(errno));
}

static bool refuse_foreign(jf_error *error)
{
    return jf_fail(error, "it exists and is not such a file of jfAnalysis's, so it is kept");
}

/* Number 0 is the path itself. */
static int create_numbered(const char *path, unsigned number, char name[PATH_MAX])
{
    const char *slash = strrchr(path, '/'), *dot = strrchr(slash ? slash : path, '.');
    const size_t stem = dot ? (size_t)(dot - path) : strlen(path);
    const int length =
        number ? snprintf(name, PATH_MAX, "%.*s_%04u%s", (int)stem, path, number, path + stem)
               : snprintf(name, PATH_MAX, "%s", path);
    errno = ENAMETOOLONG;
    return length < PATH_MAX ? open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
}

int jf_create_new(const char *path, jf_ownership_test *is_ours, bool replace, char taken[PATH_MAX],
                  jf_error *error)
{
    struct stat status;
    const bool exists = lstat(path, &status) == 0;
    if (exists && !is_ours(path)) {
        refuse_foreign(error);
        return -1;
    }
    if (exists && replace)
        unlink(path);
    int descriptor = -1;
    for (unsigned number = 0; descriptor < 0 && (!number || errno == EEXIST); number++)
        descriptor = create_numbered(path, number, taken);
    if (descriptor < 0)
        cannot_write(error);
    return descriptor;
}

void jf_remove_if_same(const char *path, int descriptor)
{
    struct stat named, opened;
    if (lstat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
        named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
        unlink(path);
}

/* Not mkstemp, whose files only their owner can read. */
static bool create_draft(jf_save *save, jf_error *error)
{
    for (int attempt = 0;; attempt++) {
        snprintf(save->draft, sizeof save->draft, "%s.%d-%d.part", save->path, getpid(), attempt);
        const int descriptor = open(save->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0)
            return close(descriptor) == 0 || cannot_write(error);
        if (errno != EEXIST)
            return cannot_write(error);
    }
}

bool jf_save_begin(jf_save *save, const char *path, jf_ownership_test *is_ours, jf_error *error)
{
    enum { DRAFT_SUFFIX_ROOM = 32 };
    struct stat status;
    const bool exists = lstat(path, &status) == 0;
    if (exists && !is_ours(path))
        return refuse_foreign(error);
    /* A link stays a link, and the file behind it is replaced. */
    if (!exists || !realpath(path, save->path))
        snprintf(save->path, sizeof save->path, "%s", path);
    if (!path[0] || strlen(save->path) + DRAFT_SUFFIX_ROOM > sizeof save->draft)
        return jf_fail(error, "the file name is empty or too long");
    return create_draft(save, error);
}

static bool flush_to_disk(const char *path, jf_error *error)
{
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return cannot_write(error);
    const bool flushed = fsync(descriptor) == 0 || cannot_write(error);
    close(descriptor);
    return flushed;
}

bool jf_save_end(const jf_save *save, bool written, jf_error *error)
{
    const bool saved = written && flush_to_disk(save->draft, error) &&
                       (rename(save->draft, save->path) == 0 || cannot_write(error));
    if (!saved)
        unlink(save->draft);
    return saved;
}

bool jf_save_printed(const char *path, jf_ownership_test *is_ours,
                     void (*print)(FILE *stream, const void *subject), const void *subject,
                     jf_error *error)
{
    jf_save save;
    if (!jf_save_begin(&save, path, is_ours, error))
        return false;
    FILE *stream = fopen(save.draft, "we");
    if (!stream)
        return jf_save_end(&save, cannot_write(error), error);
    print(stream, subject);
    const bool printed = !ferror(stream);
    return jf_save_end(&save, (fclose(stream) == 0 && printed) || cannot_write(error), error);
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
