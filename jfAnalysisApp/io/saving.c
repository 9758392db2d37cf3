#include "io/saving.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number_text.h"

#define DIGITS "0123456789"

enum { DRAFT_SUFFIX_ROOM = 32, ANY_WRITE = S_IWUSR | S_IWGRP | S_IWOTH };

bool jf_refuse_foreign(jf_error *error)
{
    return jf_fail(error, "it exists and is not such a file of jfAnalysis's, so it is kept");
}

bool jf_begins_with(const char *path, const char *mark, jf_error *error)
{
    char start[128];
    jf_read_start(path, start, sizeof start);
    return strncmp(start, mark, strlen(mark)) == 0 || jf_refuse_foreign(error);
}

static jf_path folder_of(const char *path)
{
    jf_path folder;
    snprintf(folder.text, sizeof folder.text, "%.*s.", (int)(jf_last_part(path) - path), path);
    return folder;
}

/* A draft is locked while it is written, and a kill frees it. Not flock, which HDF5 uses. */
static bool set_lock(int descriptor, short kind)
{
    return fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = kind}) == 0;
}

/* As in mask.h5.1234-0.part */
static bool is_draft_of(const char *entry, const char *name)
{
    const size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0)
        return false;
    entry += length;
    for (const char *mark = ".-"; *mark; mark++, entry += 1 + strspn(entry + 1, DIGITS))
        if (*entry != *mark || !isdigit((unsigned char)entry[1]))
            return false;
    return strcmp(entry, ".part") == 0;
}

static void remove_if_abandoned(const char *draft)
{
    struct stat status;
    if (lstat(draft, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const int descriptor = open(draft, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (set_lock(descriptor, F_WRLCK))
        jf_remove_if_same(draft, descriptor);
    close(descriptor);
}

static void remove_abandoned_drafts(const char *path)
{
    const jf_path folder = folder_of(path);
    DIR *listing = opendir(folder.text);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_draft_of(entry->d_name, jf_last_part(path)))
            remove_if_abandoned(jf_path_in(folder.text, entry->d_name).text);
    closedir(listing);
}

/* Not mkstemp, whose files only their owner can read. Another save may take a draft for abandoned
 * before it is locked. Where the file system has no locks, drafts are neither locked nor removed.
 */
static bool create_draft(jf_save *save, jf_error *error)
{
    for (int attempt = 0;; attempt++) {
        snprintf(save->draft, sizeof save->draft, "%s.%d-%d.part", save->path, getpid(), attempt);
        save->descriptor = open(save->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (save->descriptor < 0 && errno != EEXIST)
            return jf_cannot_write(errno, error);
        if (save->descriptor < 0)
            continue;
        struct stat status;
        const bool taken = !set_lock(save->descriptor, F_WRLCK) && errno == EAGAIN;
        if (!taken && (fstat(save->descriptor, &status) != 0 || status.st_nlink > 0))
            return true;
        close(save->descriptor);
    }
}

static bool is_free_or_ours(const jf_save *save, const char *path, jf_error *error)
{
    struct stat status;
    return !save->is_ours || lstat(path, &status) != 0 || save->is_ours(path, save->mark, error);
}

bool jf_save_begin(jf_save *save, const char *path, jf_ownership_test *is_ours, const char *mark,
                   jf_error *error)
{
    *save = (jf_save){.is_ours = is_ours, .mark = mark, .edits_of = jf_sealed_edits};
    if (!is_free_or_ours(save, path, error))
        return false;
    /* A link stays a link, and the file behind it is replaced. */
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISLNK(status.st_mode) || !realpath(path, save->path))
        snprintf(save->path, sizeof save->path, "%s", path);
    if (!jf_last_part(path)[0] || strlen(save->path) + DRAFT_SUFFIX_ROOM > sizeof save->draft)
        return jf_fail(error, "the file name is empty or too long");
    remove_abandoned_drafts(save->path);
    return create_draft(save, error);
}

/* So that the new name outlives a loss of power too. */
static void flush_folder(const char *path)
{
    const int descriptor = open(folder_of(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

static bool complete_draft(const jf_save *save, jf_error *error)
{
    return jf_seal(save->descriptor, error) &&
           (fsync(save->descriptor) == 0 || jf_cannot_write(errno, error));
}

static bool finish(jf_save *save, bool placed)
{
    jf_remove_if_same(save->draft, save->descriptor);
    set_lock(save->descriptor, F_UNLCK);
    close(save->descriptor);
    if (placed)
        flush_folder(save->path);
    return placed;
}

/* Gives 0 or an errno. Only a hard link is sure to replace nothing, but not all disks have them. */
static int take_name(const char *file, const char *name)
{
    struct stat status;
    if (lstat(name, &status) == 0)
        return EEXIST;
    if (link(file, name) == 0)
        return 0;
    if (errno == EEXIST)
        return EEXIST;
    return rename(file, name) == 0 ? 0 : errno;
}

/* Gives the file the name `path` with `tag` before its extension, and a number if that is taken. */
static bool take_free_name(const char *file, const char *path, const char *tag, char name[PATH_MAX],
                           jf_error *error)
{
    const char *dot = strrchr(jf_last_part(path), '.');
    const int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    snprintf(name, PATH_MAX, "%.*s%s%s", stem, path, tag, path + stem);
    int fault = take_name(file, name);
    for (unsigned number = 1; fault == EEXIST; number++) {
        snprintf(name, PATH_MAX, "%.*s%s_%04u%s", stem, path, tag, number, path + stem);
        fault = take_name(file, name);
    }
    return !fault || jf_cannot_write(fault, error);
}

static bool spare_edits(const jf_save *save, jf_error *error)
{
    char name[PATH_MAX];
    const jf_edits edits = save->edits_of ? save->edits_of(save->path) : JF_UNEDITED;
    if (edits == JF_EDITED)
        return jf_fail(error, "it has been edited since jfAnalysis saved it, so it is kept");
    return edits == JF_UNEDITED || take_free_name(save->path, save->path, "_earlier", name, error);
}

/* Another's file may have come to the path while the draft was written. */
static bool replace(const jf_save *save, jf_error *error)
{
    struct stat earlier;
    if (!is_free_or_ours(save, save->path, error))
        return false;
    if (stat(save->path, &earlier) == 0) {
        if (!(earlier.st_mode & ANY_WRITE))
            return jf_fail(error, "it is write-protected, so it is kept");
        if (!spare_edits(save, error))
            return false;
        fchmod(save->descriptor, earlier.st_mode & ACCESSPERMS);
    }
    return rename(save->draft, save->path) == 0 || jf_cannot_write(errno, error);
}

bool jf_save_end(jf_save *save, bool written, jf_error *error)
{
    return finish(save, written && complete_draft(save, error) && replace(save, error));
}

bool jf_save_end_numbered(jf_save *save, bool written, jf_error *error)
{
    char wanted[PATH_MAX];
    memcpy(wanted, save->path, sizeof wanted);
    return finish(save, written && complete_draft(save, error) &&
                            take_free_name(save->draft, wanted, "", save->path, error));
}

typedef struct printing {
    jf_printer printer;
    int descriptor, fault;
    uint64_t written;
} printing;

static ssize_t write_printed(void *context, const char *bytes, size_t count)
{
    printing *own = context;
    if (!own->fault)
        own->fault = jf_write_at(own->descriptor, own->written, bytes, count);
    own->printer.checksum = jf_checksum(own->printer.checksum, bytes, count);
    own->written += count;
    return (ssize_t)count;
}

bool jf_save_printed(const char *path, jf_text_format format, const void *subject, jf_error *error)
{
    jf_save save;
    if (!jf_save_begin(&save, path, format.is_ours, format.mark, error))
        return false;
    save.edits_of = format.edits_of;
    printing own = {.descriptor = save.descriptor};
    own.printer.stream = fopencookie(&own, "w", (cookie_io_functions_t){.write = write_printed});
    if (!own.printer.stream)
        return jf_save_end(&save, jf_cannot_write(ENOMEM, error), error);
    const locale_t earlier = jf_begin_c_locale();
    format.print(&own.printer, subject);
    jf_end_c_locale(earlier);
    const bool printed = !ferror(own.printer.stream);
    if ((fclose(own.printer.stream) != 0 || !printed) && !own.fault)
        own.fault = EIO;
    return jf_save_end(&save, !own.fault || jf_cannot_write(own.fault, error), error);
}
