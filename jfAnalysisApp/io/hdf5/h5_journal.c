#include "io/hdf5/h5_journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/saving.h"

/* Nothing points to new bytes until the later steps. The superblock then admits their addresses,
 * chunk indexes list them from the root down, so that a node that splits loses no entry meanwhile,
 * and last the data sets' headers grow. */
enum { NEW_BYTES, SUPERBLOCK, ROOT_NODES, LEAF_NODES = ROOT_NODES + 8, HEADERS };

enum { LIBRARY_FAULT = -1, OVERWRITTEN = -2 };
enum { LEAD_BYTES = 64 << 20, COPY_BYTES = 1 << 20 };

typedef struct entry {
    uint64_t offset;
    size_t bytes, place; /* in the journal's contents */
    int step;
} entry;

struct jf_h5_journal {
    int descriptor;
    hid_t file;
    uint64_t allocated, committed; /* the file's length, to the library and on the disk */
    int64_t size;                  /* with its hole, as it was left; -1 if that is not known */
    jf_buffer entries, contents;
    size_t count, used;
    int fault; /* the first errno, LIBRARY_FAULT or OVERWRITTEN */
};

typedef struct journal_file {
    H5FD_t base;
    jf_h5_journal *journal;
} journal_file;

static jf_h5_journal *journal_of(const H5FD_t *file)
{
    return ((const journal_file *)file)->journal;
}

static H5FD_t *open_journal(const char *name, unsigned flags, hid_t access, haddr_t largest)
{
    (void)name, (void)flags, (void)largest;
    const journal_file *model = H5Pget_driver_info(access);
    journal_file *file = model ? malloc(sizeof *file) : NULL;
    if (file)
        *file = *model;
    else if (model)
        model->journal->fault = ENOMEM;
    return (H5FD_t *)file;
}

static herr_t close_journal(H5FD_t *file)
{
    free(file);
    return 0;
}

static haddr_t get_end(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return journal_of(file)->allocated;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    journal_of(file)->allocated = end;
    return 0;
}

static herr_t read_back(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset, size_t bytes,
                        void *buffer)
{
    (void)kind, (void)transfer;
    const jf_h5_journal *journal = journal_of(file);
    const size_t on_disk = JF_MIN(bytes, journal->committed - JF_MIN(offset, journal->committed));
    jf_error ignored;
    memset((char *)buffer + on_disk, 0, bytes - on_disk);
    if (!jf_read_at(journal->descriptor, offset, buffer, on_disk, &ignored))
        return -1;
    for (size_t i = 0; i < journal->count; i++) {
        const entry *held = (const entry *)journal->entries.data + i;
        const uint64_t from = JF_MAX(offset, held->offset),
                       to = JF_MIN(offset + bytes, held->offset + held->bytes);
        if (from < to)
            memcpy((char *)buffer + (from - offset),
                   (char *)journal->contents.data + held->place + (from - held->offset), to - from);
    }
    return 0;
}

static int step_of(const jf_h5_journal *journal, H5FD_mem_t kind, haddr_t offset,
                   const uint8_t *bytes)
{
    enum { NODE_LEVEL = 5 }; /* its place in a version 1 B-tree node */
    if (kind == H5FD_MEM_DRAW || offset >= journal->committed)
        return NEW_BYTES;
    if (kind == H5FD_MEM_BTREE)
        return JF_MAX(LEAF_NODES - bytes[NODE_LEVEL], ROOT_NODES);
    return kind == H5FD_MEM_SUPER ? SUPERBLOCK : HEADERS;
}

static herr_t hold(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset, size_t bytes,
                   const void *buffer)
{
    (void)transfer;
    jf_h5_journal *journal = journal_of(file);
    jf_error ignored;
    if (!jf_buffer_reserve(&journal->entries, (journal->count + 1) * sizeof(entry), &ignored) ||
        !jf_buffer_reserve(&journal->contents, journal->used + bytes, &ignored)) {
        journal->fault = ENOMEM;
        return 0;
    }
    ((entry *)journal->entries.data)[journal->count++] =
        (entry){offset, bytes, journal->used, step_of(journal, kind, offset, buffer)};
    memcpy((char *)journal->contents.data + journal->used, buffer, bytes);
    journal->used += bytes;
    return 0;
}

static const H5FD_class_t journal_driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 475,
#endif
    .name = "jfAnalysis journal",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .fapl_size = sizeof(journal_file),
    .open = open_journal,
    .close = close_journal,
    .get_eoa = get_end,
    .set_eoa = set_end,
    .get_eof = get_end,
    .read = read_back,
    .write = hold,
    .fl_map = H5FD_FLMAP_DICHOTOMY};

/* Without a chunk cache, rows go straight to their place. The oldest formats open anywhere. */
static hid_t create_file(jf_h5_journal *journal)
{
    const hid_t registration = H5FDregister(&journal_driver), access = H5Pcreate(H5P_FILE_ACCESS);
    const bool ready =
        H5Pset_driver(access, registration, &(journal_file){.journal = journal}) >= 0 &&
        H5Pset_cache(access, 0, 0, 0, 1) >= 0 &&
        H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST) >= 0;
    const hid_t file = ready ? H5Fcreate("journal", H5F_ACC_TRUNC, H5P_DEFAULT, access) : -1;
    H5Pclose(access);
    H5FDunregister(registration);
    return file;
}

jf_h5_journal *jf_h5_journal_create(int descriptor, hid_t *file, jf_error *error)
{
    jf_h5_journal *journal = jf_allocate(1, sizeof *journal, error);
    if (!journal)
        return NULL;
    journal->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (journal->descriptor < 0) {
        jf_cannot_write(errno, error);
        free(journal);
        return NULL;
    }
    *file = journal->file = create_file(journal);
    return journal;
}

static void write_step(jf_h5_journal *journal, int step)
{
    const entry *entries = journal->entries.data;
    for (size_t i = 0; i < journal->count && !journal->fault; i++)
        if (entries[i].step == step)
            journal->fault =
                jf_write_at(journal->descriptor, entries[i].offset,
                            (char *)journal->contents.data + entries[i].place, entries[i].bytes);
}

static bool is_sound(const jf_h5_journal *journal, jf_error *error)
{
    if (journal->fault == LIBRARY_FAULT)
        return jf_fail(error, "cannot be written: HDF5 failed");
    if (journal->fault == OVERWRITTEN)
        return jf_fail(error, "another program has written to it");
    return !journal->fault || jf_cannot_write(journal->fault, error);
}

static bool set_length(const jf_h5_journal *journal, uint64_t bytes)
{
    return ftruncate(journal->descriptor, (off_t)bytes) == 0;
}

static int64_t size_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_size : -1;
}

/* No other program leaves the hole at its end as it is. */
static bool is_overwritten(const jf_h5_journal *journal)
{
    const int64_t size = size_of(journal->descriptor);
    return size >= 0 && journal->size >= 0 && size != journal->size;
}

/* A reader asks the file's length before it reads the superblock, and refuses a file that seems too
 * short. So the file runs ahead with a hole, which takes no room. */
static void write_new_bytes(jf_h5_journal *journal)
{
    const uint64_t length = JF_MAX(journal->committed, journal->allocated);
    const uint64_t limit = jf_file_size_limit();
    if (length > limit)
        journal->fault = EFBIG;
    write_step(journal, NEW_BYTES);
    if (!journal->fault && !set_length(journal, JF_MIN(length + LEAD_BYTES, limit)))
        journal->fault = errno;
    if (!journal->fault)
        journal->committed = length;
    journal->size = size_of(journal->descriptor);
}

bool jf_h5_journal_commit(jf_h5_journal *journal, bool failed, jf_error *error)
{
    if (!journal->fault && is_overwritten(journal))
        journal->fault = OVERWRITTEN;
    if (!journal->fault && (failed || H5Fflush(journal->file, H5F_SCOPE_LOCAL) < 0))
        journal->fault = LIBRARY_FAULT;
    if (!journal->fault)
        write_new_bytes(journal);
    for (int step = SUPERBLOCK; step <= HEADERS; step++)
        write_step(journal, step);
    if (!journal->fault)
        journal->count = journal->used = 0;
    return is_sound(journal, error);
}

bool jf_h5_journal_set_counter(jf_h5_journal *journal, uint64_t offset, int64_t value,
                               jf_error *error)
{
    const int fault = is_overwritten(journal)
                          ? OVERWRITTEN
                          : jf_write_at(journal->descriptor, offset, &value, sizeof value);
    if (!journal->fault)
        journal->fault = fault;
    return is_sound(journal, error);
}

/* A path that cannot be looked up just now is taken to be as it was. */
jf_file_status jf_h5_journal_status(const jf_h5_journal *journal, const char *path)
{
    struct stat opened, named;
    if (is_overwritten(journal))
        return JF_FILE_OVERWRITTEN;
    if (fstat(journal->descriptor, &opened) != 0)
        return errno == ESTALE ? JF_FILE_DELETED : JF_FILE_IN_PLACE;
    const bool is_there = stat(path, &named) == 0
                              ? named.st_dev == opened.st_dev && named.st_ino == opened.st_ino
                              : errno != ENOENT && errno != ENOTDIR && opened.st_nlink > 0;
    return is_there ? JF_FILE_IN_PLACE : opened.st_nlink > 0 ? JF_FILE_MOVED : JF_FILE_DELETED;
}

static bool copy_to(const jf_h5_journal *journal, int descriptor, jf_error *error)
{
    char *block = jf_allocate(COPY_BYTES, 1, error);
    bool copied = block != NULL;
    for (uint64_t done = 0; copied && done < journal->committed; done += COPY_BYTES) {
        const size_t bytes = JF_MIN(journal->committed - done, COPY_BYTES);
        copied = jf_read_at(journal->descriptor, done, block, bytes, error);
        const int fault = copied ? jf_write_at(descriptor, done, block, bytes) : 0;
        copied &= !fault || jf_cannot_write(fault, error);
    }
    free(block);
    const uint64_t length = JF_MIN(journal->committed + LEAD_BYTES, jf_file_size_limit());
    return copied && (ftruncate(descriptor, (off_t)length) == 0 || jf_cannot_write(errno, error));
}

bool jf_h5_journal_put_back(jf_h5_journal *journal, char path[PATH_MAX], jf_error *error)
{
    jf_save save;
    if (!is_sound(journal, error) || !jf_save_begin(&save, path, NULL, NULL, error))
        return false;
    const int copy = fcntl(save.descriptor, F_DUPFD_CLOEXEC, 0);
    const bool copied = copy >= 0 ? copy_to(journal, copy, error) : jf_cannot_write(errno, error);
    if (!jf_save_end_numbered(&save, copied, error)) {
        if (copy >= 0)
            close(copy);
        return false;
    }
    close(journal->descriptor);
    journal->descriptor = copy;
    journal->size = size_of(copy);
    memcpy(path, save.path, sizeof save.path);
    return true;
}

bool jf_h5_journal_close(jf_h5_journal *journal, const char *unwanted, jf_error *error)
{
    jf_h5_close(journal->file);
    const bool is_ours = !is_overwritten(journal);
    if (unwanted && is_ours)
        jf_remove_if_same(unwanted, journal->descriptor);
    const bool trimmed = !is_ours || set_length(journal, journal->committed);
    if (!(trimmed && fsync(journal->descriptor) == 0) && !journal->fault)
        journal->fault = errno;
    if (close(journal->descriptor) != 0 && !journal->fault)
        journal->fault = errno;
    const bool sound = is_sound(journal, error);
    free(journal->entries.data);
    free(journal->contents.data);
    free(journal);
    return sound;
}

bool jf_h5_journal_finish(jf_h5_journal *journal, bool failed, jf_error *error)
{
    jf_h5_journal_commit(journal, failed, error); /* the close reports its failure again */
    return jf_h5_journal_close(journal, NULL, error);
}
