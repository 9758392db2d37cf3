#include "io/stream/reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/number_text.h"
#include "io/disk.h"
#include "io/stream/crystal.h"
#include "io/stream/lines.h"

#define FIRST_WORDS "CrystFEL stream format"

enum { START_BYTES = 4096 };

struct jf_stream_reader {
    jf_stream_options options;
    char split_by[JF_TEXT_SIZE];
    enum { BETWEEN_CHUNKS, IN_CHUNK, IN_CRYSTAL, IN_DAMAGED_CHUNK } place;
    size_t chunks, chunk_line;
    double energy; /* of the chunk; likewise the next */
    int32_t state;
    jf_stream_draft draft;
    jf_lines lines;
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool check_start(const char *path, jf_error *error)
{
    static const struct {
        const char *mark, *program;
    } packers[] = {
        {"\x1F\x8B", "gzip"}, {"\3757zXZ", "xz"}, {"BZh", "bzip2"}, {"\x28\xB5\x2F\xFD", "zstd"}};
    char start[START_BYTES];
    if (jf_read_start(path, start, sizeof start) == 0)
        return jf_fail(error, "it is empty");
    for (size_t i = 0; i < JF_COUNT(packers); i++)
        if (starts_with(start, packers[i].mark))
            return jf_fail(error, "it is compressed with %s; unpack it first, with %s -dk",
                           packers[i].program, packers[i].program);
    if (starts_with(start, "\xFF\xFE") || starts_with(start, "\xFE\xFF"))
        return jf_fail(error, "it is text in UTF-16; save it as UTF-8");
    if (!strstr(start, FIRST_WORDS) && !strstr(start, "----- Begin chunk"))
        return jf_fail(error, "it is no CrystFEL stream: it does not start with \"%s\"",
                       FIRST_WORDS);
    return strchr(start, '\n') || !strchr(start, '\r') ||
           jf_fail(error, "its lines end in a carriage return alone; save it with line feeds");
}

jf_stream_reader *jf_stream_open(const char *path, const jf_stream_options *options,
                                 jf_error *error)
{
    jf_stream_reader *own = jf_allocate(1, sizeof *own, error);
    if (!own || !jf_lines_open(&own->lines, path, error)) {
        free(own);
        return NULL;
    }
    if (!check_start(path, error)) {
        jf_stream_close(own);
        return NULL;
    }
    if (options)
        own->options = *options;
    if (options && options->split_by)
        jf_format(own->split_by, sizeof own->split_by, "%s", options->split_by);
    return own;
}

void jf_stream_close(jf_stream_reader *own)
{
    if (!own)
        return;
    jf_lines_close(&own->lines);
    jf_draft_free(&own->draft);
    free(own);
}

size_t jf_stream_chunks(const jf_stream_reader *own)
{
    return own->chunks;
}

double jf_stream_progress(const jf_stream_reader *own)
{
    return (double)own->lines.offset / (double)JF_MAX(own->lines.size, 1);
}

static bool is_in_chunk(const jf_stream_reader *own)
{
    return own->place == IN_CHUNK || own->place == IN_CRYSTAL;
}

static bool fail_as_cut_off(jf_stream_reader *own, jf_error *error)
{
    own->place = IN_DAMAGED_CHUNK;
    return jf_fail(error, "the stream is cut off at line %zu, in the chunk that begins at line %zu",
                   own->lines.number, own->chunk_line);
}

static bool fail_at_line(jf_stream_reader *own, jf_error *error)
{
    if (jf_lines_have_ended(&own->lines))
        return fail_as_cut_off(own, error);
    own->place = IN_DAMAGED_CHUNK;
    return jf_fail_in(error, "line %zu", own->lines.number);
}

static bool begin_chunk(jf_stream_reader *own, jf_error *error)
{
    const bool is_whole = !is_in_chunk(own) || fail_as_cut_off(own, error);
    own->place = IN_CHUNK;
    own->chunks++, own->chunk_line = own->lines.number;
    own->energy = 0, own->state = -1;
    return is_whole;
}

static void read_chunk_fact(jf_stream_reader *own, const char *line)
{
    double number;
    const char *name = own->split_by[0] ? strstr(line, own->split_by) : NULL;
    if (name && (name == line || name[-1] == '/' || name[0] == '/') &&
        strchr(" \t=", name[strlen(own->split_by)]) &&
        jf_stream_numbers(name, own->split_by, &number, 1))
        own->state = number != 0;
    if (jf_stream_numbers(line, "photon_energy_eV", &number, 1))
        own->energy = number;
}

/* A line that starts with dashes. */
static bool read_marker(jf_stream_reader *own, const char *line, jf_stream_crystal *next,
                        bool *has_crystal, jf_error *error)
{
    if (starts_with(line, "----- Begin chunk"))
        return begin_chunk(own, error);
    if (own->place == IN_CRYSTAL) {
        if (strcmp(line, "--- End crystal") != 0 || own->draft.place != JF_AMONG_FACTS)
            return fail_as_cut_off(own, error);
        own->place = IN_CHUNK;
        *has_crystal = jf_draft_finish(&own->draft, own->energy, next, error);
        next->crystal.first_frame = (int64_t)own->chunks - 1;
        return *has_crystal || fail_at_line(own, error);
    }
    if (starts_with(line, "----- End chunk"))
        own->place = BETWEEN_CHUNKS;
    if (own->place == IN_CHUNK && strcmp(line, "--- Begin crystal") == 0) {
        own->place = IN_CRYSTAL;
        jf_draft_begin(&own->draft, &own->options, own->state);
    }
    return true;
}

static bool read_line(jf_stream_reader *own, const char *line, jf_stream_crystal *next,
                      bool *has_crystal, jf_error *error)
{
    if (line[0] == '-' && line[1] == '-')
        return read_marker(own, line, next, has_crystal, error);
    if (own->place == IN_CHUNK)
        read_chunk_fact(own, line);
    if (own->place != IN_CRYSTAL || !line[0] || jf_draft_read(&own->draft, line, error))
        return true;
    /* Another stream may have been joined on to one that was cut off. */
    return strstr(line, FIRST_WORDS) ? fail_as_cut_off(own, error) : fail_at_line(own, error);
}

jf_stream_step jf_stream_next(jf_stream_reader *own, jf_stream_crystal *next, jf_error *error)
{
    for (bool has_crystal = false; !has_crystal;) {
        char *line;
        if (!jf_lines_next(&own->lines, &line, error)) {
            own->place = IN_DAMAGED_CHUNK;
            return JF_STREAM_DAMAGED;
        }
        if (!line)
            return !is_in_chunk(own) || fail_as_cut_off(own, error) ? JF_STREAM_END
                                                                    : JF_STREAM_DAMAGED;
        if (!read_line(own, line, next, &has_crystal, error))
            return JF_STREAM_DAMAGED;
    }
    return JF_STREAM_CRYSTAL;
}
