/* Masks as NDPluginBadPixel's JSON. That plugin ignores the keys that we add. */
#include "io/json.h"
#include "io/mask_file.h"

#define VERSION_KEY "jfAnalysis_mask_format"
#define SIZE_KEY "Detector size"

/* At six values a pixel, a saved list stays within what can be read back. */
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

static bool read_list(const jf_json *root, jf_mask *mask, jf_error *error)
{
    if (!jf_json_check_version(root, VERSION_KEY, error))
        return false;
    const jf_json *list = jf_json_need(root, "Bad pixels", JF_JSON_LIST, error);
    jf_mask extent = {0};
    if (!list || !enter_pixels(list, &extent, error))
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
    return enter_pixels(list, mask, error);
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

/* "Set" invents no counts, as a median of the neighbours would. */
static void print_list(const jf_printer *printer, const void *subject)
{
    FILE *stream = printer->stream;
    const jf_mask *mask = subject;
    const char *separator = "";
    fputs("{\n  \"" VERSION_KEY "\": 1,\n", stream);
    if (!mask->open_ended && mask->width)
        fprintf(stream, "  \"" SIZE_KEY "\": [%u, %u],\n", mask->width, mask->height);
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
        listed += is_listed(mask->words[i]);
    if (listed > MAX_LISTED)
        return jf_fail(error,
                       "%s: %zu pixels are past the limit of %d in a list; save them as NXmx", path,
                       listed, MAX_LISTED);
    const jf_text_format format = {jf_json_is_ours, VERSION_KEY, jf_json_edits, print_list};
    return jf_save_printed(path, format, mask, error) || jf_fail_in(error, "%s", path);
}
