#include "support/contents.h"

#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>

#include "io/disk.h"
#include "io/json.h"

void *must_allocate(size_t bytes)
{
    void *memory = calloc(JF_MAX(bytes, 1), 1);
    if (!memory)
        abort();
    return memory;
}

char *file_contents(const char *path, size_t *bytes)
{
    size_t length;
    jf_error error;
    char *text = jf_read_whole(path, SIZE_MAX, bytes ? bytes : &length, &error);
    if (!text)
        testAbort("%s: %s", path, error.text);
    return text;
}

bool same_files(const char *one, const char *other)
{
    size_t bytes, other_bytes;
    char *a = file_contents(one, &bytes), *b = file_contents(other, &other_bytes);
    const bool same = bytes == other_bytes && memcmp(a, b, bytes) == 0;
    free(a);
    free(b);
    return same;
}

void write_contents(const char *path, const void *contents, size_t bytes)
{
    FILE *file = fopen(path, "w");
    if (!file || fwrite(contents, 1, bytes, file) != bytes || fclose(file) != 0)
        testAbort("cannot write %s", path);
}

char *replace_text(char *text, const char *from, const char *to)
{
    char *changed = NULL;
    size_t length;
    FILE *stream = open_memstream(&changed, &length);
    const char *rest = text;
    for (const char *found; (found = strstr(rest, from)); rest = found + strlen(from))
        fprintf(stream, "%.*s%s", (int)(found - rest), rest, to);
    if (rest == text)
        testAbort("there is no %s to replace", from);
    fputs(rest, stream);
    fclose(stream);
    free(text);
    return changed;
}

uint32_t next_noise(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

void check_refused(bool succeeded, const jf_error *error, const char *words, const char *what)
{
    testOk(!succeeded && strstr(error->text, words), "%s is refused: %s", what,
           succeeded ? "no" : error->text);
}

static double apart(jf_vec3 a, jf_vec3 b)
{
    return jf_length(jf_subtract(a, b));
}

static double geometry_difference(const jf_geometry *a, const jf_geometry *b)
{
    return apart(a->origin, b->origin) + apart(a->fast, b->fast) + apart(a->slow, b->slow) +
           apart(a->beam, b->beam) +
           apart(jf_vec(a->pixel_x, a->pixel_y, a->wavelength),
                 jf_vec(b->pixel_x, b->pixel_y, b->wavelength)) +
           apart(jf_vec(a->width, a->height, a->parallax),
                 jf_vec(b->width, b->height, b->parallax)) +
           fabs(a->thickness - b->thickness) + fabs(a->mu - b->mu);
}

double model_difference(const jf_model *a, const jf_model *b)
{
    if (a->has_geometry != b->has_geometry || a->has_axis != b->has_axis ||
        a->has_scan != b->has_scan || a->has_lattice != b->has_lattice)
        return INFINITY;
    return geometry_difference(&a->geometry, &b->geometry) + apart(a->axis, b->axis) +
           apart(jf_vec(a->scan.start, a->scan.step, a->scan.frames),
                 jf_vec(b->scan.start, b->scan.step, b->scan.frames)) +
           apart(a->lattice.a, b->lattice.a) + apart(a->lattice.b, b->lattice.b) +
           apart(a->lattice.c, b->lattice.c) + abs(a->lattice.centring - b->lattice.centring);
}

/* Zeros for what is null. */
static jf_vec3 reference_value(const jf_json *root, const char *key)
{
    const jf_json *value = jf_json_get(root, key);
    double numbers[3] = {value->number};
    for (uint32_t i = 0; i < JF_MIN(value->count, 3); i++)
        numbers[i] = value[1 + i].number;
    return jf_vec(numbers[0], numbers[1], numbers[2]);
}

jf_model read_reference_model(const char *path)
{
    jf_json_file file;
    jf_error error;
    if (!jf_json_read(path, &file, &error))
        testAbort("%s: %s", path, error.text);
    const jf_json *root = file.root;
    const jf_vec3 pixel = reference_value(root, "pixel_size_mm"),
                  size = reference_value(root, "image_size_fast_slow");
    jf_model model = {
        .has_geometry = true, .has_scan = true, .axis = reference_value(root, "rotation_axis")};
    model.has_axis = jf_length(model.axis) > 0;
    model.geometry = (jf_geometry){reference_value(root, "detector_origin_mm"),
                                   reference_value(root, "detector_fast"),
                                   reference_value(root, "detector_slow"),
                                   pixel.x,
                                   pixel.y,
                                   (uint32_t)size.x,
                                   (uint32_t)size.y,
                                   reference_value(root, "beam_direction"),
                                   reference_value(root, "wavelength_A").x,
                                   reference_value(root, "sensor_thickness_mm").x,
                                   reference_value(root, "sensor_mu_per_mm").x,
                                   reference_value(root, "sensor_mu_per_mm").x > 0};
    model.scan = (jf_scan){reference_value(root, "scan_start_deg").x,
                           reference_value(root, "scan_step_deg").x,
                           (uint32_t)reference_value(root, "n_frames").x};
    jf_json_free(&file);
    return model;
}
