#include "io/json_saving.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/json.h"

#define CHECKSUM_KEY "jfAnalysis_checksum"
#define ENDING ",\n  \"" CHECKSUM_KEY "\": \"%016" PRIx64 "\"\n}\n"

void jf_json_print_end(const jf_printer *printer)
{
    fflush(printer->stream);
    fprintf(printer->stream, ENDING, printer->checksum);
}

static bool check_unedited(const char *path, jf_error *error)
{
    char ending[64];
    size_t bytes;
    char *text = jf_read_whole(path, JF_MAX_JSON_BYTES, &bytes, error);
    if (!text)
        return false;
    const size_t length = (size_t)snprintf(ending, sizeof ending, ENDING, (uint64_t)0);
    const size_t summed = bytes - JF_MIN(length, bytes);
    snprintf(ending, sizeof ending, ENDING, jf_checksum(0, text, summed));
    const bool same = strcmp(text + summed, ending) == 0;
    free(text);
    return same || jf_fail(error, "it has been edited since jfAnalysis saved it, so it is kept");
}

/* The first releases wrote no checksum. */
bool jf_json_is_ours(const char *path, const char *version_key, jf_error *error)
{
    jf_json_file file;
    if (!jf_json_read(path, &file, error))
        return !strstr(error->text, "out of memory") && jf_refuse_foreign(error);
    const bool ours = (jf_json_get(file.root, version_key) || jf_refuse_foreign(error)) &&
                      jf_json_check_version(file.root, version_key, error) &&
                      (!jf_json_get(file.root, CHECKSUM_KEY) || check_unedited(path, error));
    jf_json_free(&file);
    return ours;
}
