/* Saved JSON objects begin with their format's version and end with a checksum, by which a later
 * save knows that nobody has edited them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/json.h"

#define ENDING ",\n  \"" JF_SEAL_KEY "\": \"%016" PRIx64 "\"\n}\n"

void jf_json_print_end(const jf_printer *printer)
{
    fflush(printer->stream);
    fprintf(printer->stream, ENDING, printer->checksum);
}

static jf_edits edits_of_text(const char *text, size_t bytes)
{
    char ending[64];
    if (!strstr(text, "\"" JF_SEAL_KEY "\""))
        return JF_EDITS_UNKNOWN;
    const size_t length = (size_t)snprintf(ending, sizeof ending, ENDING, (uint64_t)0);
    const size_t summed = bytes - JF_MIN(length, bytes);
    snprintf(ending, sizeof ending, ENDING, jf_checksum(0, text, summed));
    return strcmp(text + summed, ending) == 0 ? JF_UNEDITED : JF_EDITED;
}

jf_edits jf_json_edits(const char *path)
{
    size_t bytes;
    jf_error ignored;
    char *text = jf_read_whole(path, JF_MAX_JSON_BYTES, &bytes, &ignored);
    const jf_edits edits = text ? edits_of_text(text, bytes) : JF_EDITS_UNKNOWN;
    free(text);
    return edits;
}

bool jf_json_is_ours(const char *path, const char *version_key, jf_error *error)
{
    jf_json_file file;
    if (!jf_json_read(path, &file, error))
        return !jf_blames_memory(error) && jf_refuse_foreign(error);
    const bool ours = (jf_json_get(file.root, version_key) || jf_refuse_foreign(error)) &&
                      jf_json_check_version(file.root, version_key, error);
    jf_json_free(&file);
    return ours;
}
