#include "cli/out_record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/saving.h"

#define TITLE "# The files that jfanalyse wrote here, and may replace; format 1\n"

enum { MOST_BYTES = 1 << 20, CHECKSUM_DIGITS = 16 };

/* NULL unless it is a record. */
static char *read_text(const char *path)
{
    size_t bytes;
    jf_error ignored;
    char *text = jf_read_whole(path, MOST_BYTES, &bytes, &ignored);
    if (text && strncmp(text, TITLE, strlen(TITLE)) == 0)
        return text;
    free(text);
    return NULL;
}

bool jf_out_record_read(const char *path, jf_out_folder *folder)
{
    char *text = read_text(path);
    if (!text)
        return false;
    for (jf_out_file *file = folder->files; file < folder->files + folder->count; file++) {
        char ending[JF_OUT_NAME_SIZE + 2];
        snprintf(ending, sizeof ending, " %s\n", file->name);
        const char *found = strstr(text + strlen(TITLE), ending);
        file->is_recorded = found != NULL;
        file->recorded = found ? strtoull(found - CHECKSUM_DIGITS, NULL, 16) : 0;
    }
    free(text);
    return true;
}

static bool is_ours(const char *path, jf_error *error)
{
    char *text = read_text(path);
    const bool ours = text != NULL;
    free(text);
    return ours || jf_refuse_foreign(error);
}

/* It holds nothing of the user's. */
static jf_edits is_never_edited(const char *path)
{
    (void)path;
    return JF_UNEDITED;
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

bool jf_out_record_write(const char *path, const jf_out_folder *folder, jf_error *error)
{
    const jf_text_format format = {is_ours, is_never_edited, print_record};
    return jf_save_printed(path, format, folder, error) || jf_fail_in(error, "%.200s", path);
}
