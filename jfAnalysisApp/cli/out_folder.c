#include "cli/out_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/saving.h"

/* The record is this line, then a checksum and a name a line. */
#define TITLE "# The files that jfanalyse wrote here, and may replace; format 1\n"

enum { MOST_BYTES = 1 << 20, CHECKSUM_DIGITS = 16 };

/* What a claim does with a file. */
typedef enum action { LEFT, REMOVED, MOVED, IN_THE_WAY, READ_AND_WRITTEN } action;

static bool is_record(const char *path, const char *title, jf_error *error)
{
    char start[sizeof TITLE];
    return (jf_read_start(path, start, sizeof start) <= MOST_BYTES && strcmp(start, title) == 0) ||
           jf_refuse_foreign(error);
}

/* Fills in the expected files that it lists. False if there is no record. */
static bool read_record(const char *path, jf_out_folder *folder)
{
    size_t bytes;
    jf_error ignored;
    char *text =
        is_record(path, TITLE, &ignored) ? jf_read_whole(path, MOST_BYTES, &bytes, &ignored) : NULL;
    if (!text)
        return false;
    for (jf_out_file *file = folder->files; file < folder->files + folder->count; file++) {
        char ending[JF_OUT_NAME_SIZE + 2];
        snprintf(ending, sizeof ending, " %s\n", file->name);
        const char *found = strstr(text + JF_MIN(strlen(TITLE), bytes), ending);
        file->is_recorded = found != NULL;
        file->recorded = found ? strtoull(found - CHECKSUM_DIGITS, NULL, 16) : 0;
    }
    free(text);
    return true;
}

static void print_record(const jf_printer *printer, const void *subject)
{
    const jf_out_folder *folder = subject;
    fputs(TITLE, printer->stream);
    for (const jf_out_file *file = folder->files; file < folder->files + folder->count; file++)
        if (file->is_recorded)
            fprintf(printer->stream, "%0*" PRIx64 " %s\n", CHECKSUM_DIGITS, file->recorded,
                    file->name);
}

static bool write_record(const char *path, const jf_out_folder *folder, jf_error *error)
{
    const jf_text_format format = {is_record, TITLE, NULL, print_record};
    return jf_save_printed(path, format, folder, error) || jf_fail_in(error, "%.200s", path);
}

void jf_out_folder_expect(const jf_call *call, const char *name, jf_out_use use)
{
    jf_out_folder *folder = call->folder;
    size_t i = 0;
    while (i < folder->count && strcmp(folder->files[i].name, name) != 0)
        i++;
    if (i == JF_MOST_OUT_FILES)
        return;
    folder->count = JF_MAX(folder->count, i + 1);
    snprintf(folder->files[i].name, JF_OUT_NAME_SIZE, "%s", name);
    folder->files[i].use = JF_MAX(folder->files[i].use, use);
}

static bool names_file(const char *path, const struct stat *file)
{
    struct stat named;
    return path && stat(path, &named) == 0 && named.st_dev == file->st_dev &&
           named.st_ino == file->st_ino;
}

static bool is_read(const jf_call *call, const struct stat *file)
{
    for (size_t i = 0; i < call->assignment_count; i++)
        if (call->assignments[i].param->kind == JF_TEXT &&
            names_file(call->assignments[i].value.text, file))
            return true;
    for (size_t i = 0; i < call->input_count; i++)
        if (names_file(call->inputs[i], file))
            return true;
    return false;
}

/* A pipe, or a link to /dev/null, holds nothing to lose. */
static action choose_action(const jf_call *call, jf_out_file *file)
{
    struct stat status;
    const jf_path path = jf_path_in(call->out, file->name);
    if (file->use == JF_OUT_KEPT || stat(path.text, &status) != 0 || S_ISCHR(status.st_mode) ||
        S_ISFIFO(status.st_mode))
        return LEFT;
    if (file->use == JF_OUT_WRITTEN && is_read(call, &status))
        return READ_AND_WRITTEN;
    if (!file->is_recorded && file->use != JF_OUT_SAVED)
        return file->use == JF_OUT_WRITTEN ? IN_THE_WAY : LEFT;
    file->is_present = jf_file_checksum(path.text, &file->present);
    if (!file->is_recorded || is_read(call, &status))
        return LEFT;
    const bool is_intact = file->is_present && file->present == file->recorded;
    return is_intact && status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH) ? REMOVED : MOVED;
}

static bool choose_actions(const jf_call *call, action actions[JF_MOST_OUT_FILES], jf_error *error)
{
    for (size_t i = 0; i < call->folder->count; i++) {
        jf_out_file *file = &call->folder->files[i];
        actions[i] = choose_action(call, file);
        if (actions[i] == READ_AND_WRITTEN)
            return jf_fail(error,
                           "the results would replace %.200s/%s, which is an input, so it is kept; "
                           "choose another --out",
                           call->out, file->name);
        if (actions[i] == IN_THE_WAY)
            return jf_fail(error,
                           "%.200s/%s exists and jfanalyse did not write it, so it is kept; move "
                           "it or choose another --out",
                           call->out, file->name);
    }
    return true;
}

static bool make_earlier_folder(const char *out, jf_path *earlier, jf_error *error)
{
    for (unsigned number = 1;; number++) {
        snprintf(earlier->text, sizeof earlier->text, "%s/earlier_%04u", out, number);
        if (mkdir(earlier->text, 0777) == 0)
            break;
        if (errno != EEXIST)
            return jf_fail(error, "the folder %.200s cannot be made: %s", earlier->text,
                           strerror(errno));
    }
    jf_complain(0, "warning: earlier results that may have been edited are moved to %s",
                earlier->text);
    return true;
}

static bool clear_away(const jf_call *call, const action actions[JF_MOST_OUT_FILES],
                       jf_error *error)
{
    jf_path earlier = {""};
    for (size_t i = 0; i < call->folder->count; i++) {
        jf_out_file *file = &call->folder->files[i];
        const jf_path path = jf_path_in(call->out, file->name);
        if (actions[i] == LEFT)
            continue;
        if (actions[i] == MOVED && !earlier.text[0] &&
            !make_earlier_folder(call->out, &earlier, error))
            return false;
        if (actions[i] == MOVED ? rename(path.text, jf_path_in(earlier.text, file->name).text)
                                : unlink(path.text))
            return jf_fail(error, "%.200s cannot be replaced: %s", path.text, strerror(errno));
        file->is_present = false;
    }
    return true;
}

/* The names are recorded before the files are begun, or a kill would leave them as the user's. */
static bool announce(const jf_call *call, const char *record, jf_error *error)
{
    jf_out_folder *folder = call->folder;
    for (jf_out_file *file = folder->files; file < folder->files + folder->count; file++)
        if (!file->is_present && file->use != JF_OUT_KEPT)
            file->is_recorded = file->use != JF_OUT_UNUSED;
    return write_record(jf_path_in(call->out, record).text, folder, error);
}

bool jf_out_folder_claim(const jf_call *call, const jf_out_family *family, jf_error *error)
{
    jf_out_folder *folder = call->folder;
    action actions[JF_MOST_OUT_FILES] = {LEFT};
    if (!read_record(jf_path_in(call->out, family->record).text, folder) &&
        family->has_been_in(call->out))
        for (size_t i = 0; i < folder->count; i++)
            folder->files[i].is_recorded = true;
    if (!jf_make_folders(call->out, error) || !choose_actions(call, actions, error) ||
        !clear_away(call, actions, error) || !announce(call, family->record, error))
        return false;
    folder->record = family->record;
    return true;
}

/* A file that was left in place does not become ours unless a save has replaced it. */
static void record_file(const jf_call *call, jf_out_file *file)
{
    uint64_t checksum;
    if (!jf_file_checksum(jf_path_in(call->out, file->name).text, &checksum))
        file->is_recorded = false;
    else if (!file->is_present || checksum != file->present)
        file->is_recorded = true, file->recorded = checksum;
}

bool jf_out_folder_release(const jf_call *call, jf_error *error)
{
    jf_out_folder *folder = call->folder;
    if (!folder->record)
        return true;
    for (jf_out_file *file = folder->files; file < folder->files + folder->count; file++)
        if (file->use >= JF_OUT_SAVED)
            record_file(call, file);
    return write_record(jf_path_in(call->out, folder->record).text, folder, error);
}

static bool cannot_write(const jf_csv *csv, jf_error *error)
{
    return jf_fail(error, "%.200s/%s cannot be written: %s", csv->folder, csv->name,
                   strerror(errno));
}

bool jf_csv_open(jf_csv *csv, const jf_call *call, const char *name, jf_error *error)
{
    *csv = (jf_csv){fopen(jf_path_in(call->out, name).text, "w"), call->out, name};
    return csv->file || cannot_write(csv, error);
}

bool jf_csv_check(const jf_csv *csv, jf_error *error)
{
    return !csv->file || !ferror(csv->file) || cannot_write(csv, error);
}

bool jf_csv_close(jf_csv *csv, bool written, jf_error *error)
{
    written = written && jf_csv_check(csv, error);
    if (csv->file && fclose(csv->file) != 0 && written)
        written = cannot_write(csv, error);
    csv->file = NULL;
    return written;
}
