#include "support/merging/merged_files.h"

#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>

#include "io/export/mtz.h"

jf_mtz read_merged(const char *path)
{
    static const jf_mtz_column columns[] = {
        {"H", 0, false},        {"K", 0, false},    {"L", 0, false},   {"IMEAN", 0, false},
        {"SIGIMEAN", 0, false}, {"I(+)", 0, false}, {"I(-)", 0, false}};
    jf_mtz mtz;
    jf_error error;
    if (!jf_mtz_read(path, columns, JF_COUNT(columns), &mtz, &error))
        testAbort("%s: %s", path, error.text);
    return mtz;
}

static const jf_json *find(const char *path, const char *keys, jf_json_file *file)
{
    char copy[JF_TEXT_SIZE], *rest = copy;
    jf_error error;
    if (!jf_json_read(path, file, &error))
        testAbort("%s: %s", path, error.text);
    snprintf(copy, sizeof copy, "%s", keys);
    const jf_json *found = file->root;
    for (const char *key; found && (key = strsep(&rest, "/"));)
        found = found->kind == JF_JSON_LIST ? jf_json_at(found, strtoul(key, NULL, 10))
                                            : jf_json_get(found, key);
    return found;
}

double json_number(const char *path, const char *keys)
{
    jf_json_file file;
    const jf_json *found = find(path, keys, &file);
    const double number = found && found->kind == JF_JSON_NUMBER ? found->number : NAN;
    jf_json_free(&file);
    return number;
}

jf_error json_text(const char *path, const char *keys)
{
    jf_json_file file;
    jf_error text;
    const jf_json *found = find(path, keys, &file);
    jf_error_set(&text, "%s", found && found->kind == JF_JSON_TEXT ? found->text : "");
    jf_json_free(&file);
    return text;
}
