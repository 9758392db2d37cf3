/* Masks as NDPluginBadPixel's JSON. That plugin ignores the keys that we add. */
#include "io/json.h"
#include "io/mask_file.h"

#define VERSION_KEY "jfAnalysis_mask_format"
#define SIZE_KEY "Detector size"
#define GAPS_KEY "Gaps"

/* At up to seven values an entry, a saved list stays within what can be read back. */
enum { MAX_LISTED = 1000000 };

static bool read_entry(const jf_json *entry, uint32_t pixel[2], uint32_t *word, jf_error *error)
{
    double bits = JF_MASK_USER;
    if (!jf_json_pair(entry, "Pixel", JF_MAX_SIDE - 1, pixel, error) ||
        (jf_json_get(entry, "Mask") && !jf_json_number(entry, "Mask", &bits, error)))
        return false;
    if (bits < 1 || bits > UINT32_MAX || bits != floor(bits))
        return jf_fail(error, "line %u: \"Mask\" must be a whole number from 1 to %u", entry->line,
                       UINT32_MAX);
    *word = (uint32_t)bits;
    return true;
}

/* With no words yet, grows the mask's size to hold every pixel; otherwise marks them. */
static bool enter_pixels(const jf_json *list, jf_mask *mask, jf_error *error)
{
    for (const jf_json *entry = list + 1; entry < jf_json_next(list); entry = jf_json_next(entry)) {
        uint32_t pixel[2], word;
        if (!read_entry(entry, pixel, &word, error))
            return false;
        if (!mask->words) {
            mask->width = JF_MAX(mask->width, pixel[0] + 1);
            mask->height = JF_MAX(mask->height, pixel[1] + 1);
        } else if (pixel[0] < mask->width && pixel[1] < mask->height) {
            mask->words[(size_t)pixel[1] * mask->width + pixel[0]] |= word;
        } else {
            return jf_fail(error, "line %u: the pixel is outside the \"" SIZE_KEY "\"",
                           entry->line);
        }
    }
    return true;
}

static bool read_gap(const jf_json *entry, jf_window *gap, jf_error *error)
{
    uint32_t corner[2], size[2];
    if (!jf_json_pair(entry, "Pixel", JF_MAX_SIDE - 1, corner, error) ||
        !jf_json_pair(entry, "Size", JF_MAX_SIDE, size, error))
        return false;
    *gap = (jf_window){corner[0], corner[1], size[0], size[1]};
    return true;
}

/* As enter_pixels. That gaps do not overlap bounds the work. */
static bool enter_gaps(const jf_json *list, jf_mask *mask, jf_error *error)
{
    size_t room = (size_t)mask->width * mask->height;
    for (const jf_json *entry = list + 1; entry < jf_json_next(list); entry = jf_json_next(entry)) {
        jf_window gap;
        if (!read_gap(entry, &gap, error))
            return false;
        const uint32_t right = gap.x + gap.width, bottom = gap.y + gap.height;
        const size_t pixels = (size_t)gap.width * gap.height;
        if (!mask->words) {
            mask->width = JF_MAX(mask->width, right), mask->height = JF_MAX(mask->height, bottom);
            continue;
        }
        if (right > mask->width || bottom > mask->height || pixels > room)
            return jf_fail(error, "line %u: the gaps do not fit in the \"" SIZE_KEY "\"",
                           entry->line);
        room -= pixels;
        for (size_t i = 0; i < pixels; i++)
            mask->words[(gap.y + i / gap.width) * mask->width + gap.x + i % gap.width] |=
                JF_MASK_GAP;
    }
    return true;
}

static bool enter_lists(const jf_json *root, jf_mask *mask, jf_error *error)
{
    const jf_json *list = jf_json_need(root, "Bad pixels", JF_JSON_LIST, error);
    if (!list || !enter_pixels(list, mask, error))
        return false;
    return !jf_json_get(root, GAPS_KEY) ||
           ((list = jf_json_need(root, GAPS_KEY, JF_JSON_LIST, error)) &&
            enter_gaps(list, mask, error));
}

static bool read_list(const jf_json *root, jf_mask *mask, jf_error *error)
{
    jf_mask extent = {0};
    if (!jf_json_check_version(root, VERSION_KEY, error) || !enter_lists(root, &extent, error))
        return false;
    uint32_t size[] = {extent.width, extent.height};
    const bool sized = jf_json_get(root, SIZE_KEY) != NULL;
    if (sized && !jf_json_pair(root, SIZE_KEY, JF_MAX_SIDE, size, error))
        return false;
    if ((size_t)size[0] * size[1] > JF_MAX_PIXELS)
        return jf_fail(error, "the mask is past the limit of %d pixels", JF_MAX_PIXELS);
    if (!jf_mask_create(mask, size[0], size[1], error))
        return false;
    mask->open_ended = !sized;
    return enter_lists(root, mask, error);
}

bool jf_mask_read_bad_pixels(const char *path, jf_mask *mask, jf_error *error)
{
    jf_json_file file;
    *mask = (jf_mask){0};
    const bool read = jf_json_read(path, &file, error) && read_list(file.root, mask, error);
    jf_json_free(&file);
    if (!read)
        jf_mask_free(mask);
    return read || jf_fail_in(error, "%s", path);
}

static bool is_listed(uint32_t word)
{
    return (word & ~(uint32_t)JF_MASK_GAP) != 0;
}

static bool is_gap(const jf_mask *mask, uint32_t x, uint32_t y)
{
    return x < mask->width && y < mask->height &&
           mask->words[(size_t)y * mask->width + x] & JF_MASK_GAP;
}

/* The length of the run of gap pixels that begins here; 0 if none does. */
static uint32_t run_at(const jf_mask *mask, uint32_t x, uint32_t y)
{
    uint32_t length = 0;
    if (!is_gap(mask, x - 1, y))
        while (is_gap(mask, x + length, y))
            length++;
    return length;
}

/* Equal runs, one under another, make a rectangle. False unless one begins at this pixel. */
static bool find_gap(const jf_mask *mask, size_t pixel, jf_window *gap)
{
    if (!(mask->words[pixel] & JF_MASK_GAP))
        return false;
    *gap = (jf_window){(uint32_t)(pixel % mask->width), (uint32_t)(pixel / mask->width), 0, 1};
    gap->width = run_at(mask, gap->x, gap->y);
    if (!gap->width || run_at(mask, gap->x, gap->y - 1) == gap->width)
        return false;
    while (run_at(mask, gap->x, gap->y + gap->height) == gap->width)
        gap->height++;
    return true;
}

/* They are too many to list as bad pixels, and NDPluginBadPixel should leave their markers. */
static void print_gaps(FILE *stream, const jf_mask *mask)
{
    const char *separator = "";
    jf_window gap;
    fputs("  \"" GAPS_KEY "\": [", stream);
    for (size_t i = 0; i < (size_t)mask->width * mask->height; i++)
        if (find_gap(mask, i, &gap)) {
            fprintf(stream, "%s\n    {\"Pixel\": [%u, %u], \"Size\": [%u, %u]}", separator, gap.x,
                    gap.y, gap.width, gap.height);
            separator = ",";
        }
    fputs("\n  ],\n", stream);
}

/* "Set" invents no counts, as a median of the neighbours would. */
static void print_list(const jf_printer *printer, const void *subject)
{
    FILE *stream = printer->stream;
    const jf_mask *mask = subject;
    const char *separator = "";
    fputs("{\n  \"" VERSION_KEY "\": 1,\n", stream);
    if (!mask->open_ended && mask->width)
        fprintf(stream, "  \"" SIZE_KEY "\": [%u, %u],\n", mask->width, mask->height);
    print_gaps(stream, mask);
    fputs("  \"Bad pixels\": [", stream);
    for (size_t i = 0; i < (size_t)mask->width * mask->height; i++)
        if (is_listed(mask->words[i])) {
            fprintf(stream, "%s\n    {\"Pixel\": [%zu, %zu], \"Set\": 0, \"Mask\": %u}", separator,
                    i % mask->width, i / mask->width, mask->words[i]);
            separator = ",";
        }
    fputs("\n  ]", stream);
    jf_json_print_end(printer);
}

bool jf_mask_write_bad_pixels(const char *path, const jf_mask *mask, jf_error *error)
{
    size_t listed = 0;
    for (size_t i = 0; i < (size_t)mask->width * mask->height; i++)
        listed += (size_t)is_listed(mask->words[i]) + find_gap(mask, i, &(jf_window){0});
    if (listed > MAX_LISTED)
        return jf_fail(error,
                       "%s: %zu pixels are past the limit of %d in a list; save them as NXmx", path,
                       listed, MAX_LISTED);
    const jf_text_format format = {jf_json_is_ours, VERSION_KEY, jf_json_edits, print_list};
    return jf_save_printed(path, format, mask, error) || jf_fail_in(error, "%s", path);
}
