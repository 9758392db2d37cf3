/* Saved JSON objects begin with their format's version and end with a checksum, by which a later
 * save knows that nobody has edited them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/json.h"

#define ENDING ",\n  \"" JF_SEAL_KEY "\": \"%016" PRIx64 "\"\n}\n"

/* The bytes of the letter that `text` begins with, or 0 if it is not UTF-8. */
static int letter_length(const unsigned char *text)
{
    const int length = *text < 0x80   ? 1
                       : *text < 0xC2 ? 0
                       : *text < 0xE0 ? 2
                       : *text < 0xF0 ? 3
                                      : 4;
    uint32_t code = *text & (0xFFU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    const bool is_sound = length < 3 || (code >= (length == 3 ? 0x800U : 0x10000U) &&
                                         code < 0x110000 && (code < 0xD800 || code > 0xDFFF));
    return is_sound && *text < 0xF8 ? length : 0;
}

void jf_json_print_text(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int length = letter_length(at);
        if (!length || *at < ' ' || strchr("\"\\", *at))
            fprintf(stream, "\\u%04x", length ? *at : 0xFFFDU);
        else
            fprintf(stream, "%.*s", length, (const char *)at);
        at += JF_MAX(length, 1);
    }
    fputc('"', stream);
}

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
