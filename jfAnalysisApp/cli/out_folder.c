#include "cli/out_folder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/out_record.h"
#include "io/seal.h"

/* What a claim does with a file. */
typedef enum fate { LEFT, REMOVED, MOVED, IN_THE_WAY, READ_AND_WRITTEN } fate;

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
    return names_file(call->input, file);
}

/* A pipe, or a link to /dev/null, holds nothing to lose. */
static fate judge(const jf_call *call, jf_out_file *file)
{
    struct stat status;
    jf_error ignored;
    const jf_path path = jf_path_in(call->out, file->name);
    if (stat(path.text, &status) != 0 || S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))
        return LEFT;
    if (file->use == JF_OUT_WRITTEN && is_read(call, &status))
        return READ_AND_WRITTEN;
    if (!file->is_recorded && file->use != JF_OUT_SAVED)
        return file->use == JF_OUT_WRITTEN ? IN_THE_WAY : LEFT;
    file->is_present = jf_file_checksum(path.text, &file->present, &ignored);
    if (!file->is_recorded || is_read(call, &status))
        return LEFT;
    const bool is_intact = file->is_present && file->present == file->recorded;
    return is_intact && status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH) ? REMOVED : MOVED;
}

static bool judge_all(const jf_call *call, fate fates[JF_MOST_OUT_FILES], jf_error *error)
{
    for (size_t i = 0; i < call->folder->count; i++) {
        jf_out_file *file = &call->folder->files[i];
        fates[i] = judge(call, file);
        if (fates[i] == READ_AND_WRITTEN)
            return jf_fail(error,
                           "the results would replace %.200s/%s, which is an input, so it is kept; "
                           "choose another --out",
                           call->out, file->name);
        if (fates[i] == IN_THE_WAY)
            return jf_fail(error,
                           "%.200s/%s exists and jfanalyse did not write it, so it is kept; move "
                           "it or choose another --out",
                           call->out, file->name);
    }
    return true;
}

static bool make_shelter(const char *out, jf_path *shelter, jf_error *error)
{
    for (unsigned number = 1;; number++) {
        snprintf(shelter->text, sizeof shelter->text, "%s/earlier_%04u", out, number);
        if (mkdir(shelter->text, 0777) == 0)
            break;
        if (errno != EEXIST)
            return jf_fail(error, "the folder %.200s cannot be made: %s", shelter->text,
                           strerror(errno));
    }
    jf_complain(0, "warning: earlier results that may have been edited are moved to %s",
                shelter->text);
    return true;
}

static bool clear_away(const jf_call *call, const fate fates[JF_MOST_OUT_FILES], jf_error *error)
{
    jf_path shelter = {""};
    for (size_t i = 0; i < call->folder->count; i++) {
        jf_out_file *file = &call->folder->files[i];
        const jf_path path = jf_path_in(call->out, file->name);
        if (fates[i] == LEFT)
            continue;
        if (fates[i] == MOVED && !shelter.text[0] && !make_shelter(call->out, &shelter, error))
            return false;
        if (fates[i] == MOVED ? rename(path.text, jf_path_in(shelter.text, file->name).text)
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
        if (!file->is_present)
            file->is_recorded = file->use != JF_OUT_UNUSED;
    return jf_out_record_write(jf_path_in(call->out, record).text, folder, error);
}

bool jf_out_folder_claim(const jf_call *call, const jf_out_family *family, jf_error *error)
{
    jf_out_folder *folder = call->folder;
    fate fates[JF_MOST_OUT_FILES] = {LEFT};
    if (!jf_out_record_read(jf_path_in(call->out, family->record).text, folder) &&
        family->has_been_in(call->out))
        for (size_t i = 0; i < folder->count; i++)
            folder->files[i].is_recorded = true;
    if (!jf_make_folders(call->out, error) || !judge_all(call, fates, error) ||
        !clear_away(call, fates, error) || !announce(call, family->record, error))
        return false;
    folder->record = family->record;
    return true;
}

/* A file that was left in place does not become ours unless a save has replaced it. */
static void record_file(const jf_call *call, jf_out_file *file)
{
    uint64_t checksum;
    jf_error ignored;
    if (!jf_file_checksum(jf_path_in(call->out, file->name).text, &checksum, &ignored))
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
        if (file->use != JF_OUT_UNUSED)
            record_file(call, file);
    return jf_out_record_write(jf_path_in(call->out, folder->record).text, folder, error);
}
