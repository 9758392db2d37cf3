#include <stdlib.h>
#include <string.h>

#include "io/export/writers.h"
#include "io/expt.h"

#define OPENING "{\n  \"__id__\": \"ExperimentList\",\n  "
#define INTEGRATED_OPENING OPENING "\"jfAnalysis_integrated_format\": 1,\n"

static void print_vector(FILE *stream, const char *key, jf_vec3 v)
{
    fprintf(stream, "    \"%s\": [%.17g, %.17g, %.17g],\n", key, v.x, v.y, v.z);
}

static void print_beam(FILE *stream, const jf_measurement *own)
{
    const jf_model *model = &own->model;
    const bool is_known = jf_has_polarisation(model);
    fputs("{\n    \"__id__\": \"monochromatic\",\n", stream);
    print_vector(stream, "direction", jf_scale(model->geometry.beam, -1));
    print_vector(stream, "polarization_normal",
                 is_known ? model->polarisation_normal : jf_vec(0, 1, 0));
    fprintf(stream,
            "    \"wavelength\": %.17g, \"polarization_fraction\": %.17g,\n"
            "    \"divergence\": 0.0, \"sigma_divergence\": 0.0,\n"
            "    \"flux\": 0.0, \"transmission\": 1.0\n  }",
            model->geometry.wavelength, is_known ? model->polarisation : JF_USUAL_POLARISATION);
}

static void print_panel(FILE *stream, const jf_model *model)
{
    const jf_geometry *panel = &model->geometry;
    const bool parallax = panel->parallax && panel->thickness > 0 && panel->mu > 0;
    fputs("    \"name\": \"\", \"type\": \"\", \"identifier\": \"\",\n", stream);
    print_vector(stream, "fast_axis", panel->fast);
    print_vector(stream, "slow_axis", panel->slow);
    print_vector(stream, "origin", panel->origin);
    fprintf(stream,
            "    \"raw_image_offset\": [0, 0], \"image_size\": [%u, %u],\n"
            "    \"pixel_size\": [%.17g, %.17g],\n"
            "    \"trusted_range\": [%d.0, %d.0], \"mask\": [], \"gain\": 1.0, \"pedestal\": 0.0,\n"
            "    \"thickness\": %.17g, \"material\": \"\", \"mu\": %.17g,\n"
            "    \"px_mm_strategy\": {\"type\": \"%sPxMmStrategy\"}",
            panel->width, panel->height, panel->pixel_x, panel->pixel_y, model->trusted_min,
            model->trusted_max ? model->trusted_max : JF_MAX_COUNTS, panel->thickness, panel->mu,
            parallax ? "ParallaxCorrected" : "Simple");
}

static void print_detector(FILE *stream, const jf_measurement *own)
{
    const jf_model *model = &own->model;
    fputs("{\"panels\": [{\n", stream);
    print_panel(stream, model);
    fputs("\n  }], \"hierarchy\": {\n", stream);
    print_panel(stream, &(jf_model){.geometry = {.fast = {1, 0, 0}, .slow = {0, 1, 0}}});
    fputs(",\n    \"children\": [{\"panel\": 0}]\n  }}", stream);
}

static void print_goniometer(FILE *stream, const jf_measurement *own)
{
    static const char identity[] = "[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]";
    fputs("{\n", stream);
    print_vector(stream, "rotation_axis", own->model.axis);
    fprintf(stream, "    \"fixed_rotation\": %s,\n    \"setting_rotation\": %s\n  }", identity,
            identity);
}

/* With a decimal point in every number, since DIALS takes a column's type from its first. */
static void print_column(FILE *stream, const char *key, jf_scan series)
{
    fprintf(stream, "      \"%s\": [", key);
    for (uint32_t i = 0; i < series.frames; i++)
        fprintf(stream, "%s%.12f", i ? ", " : "", series.start + i * series.step);
    fputs("]", stream);
}

static void print_scan(FILE *stream, const jf_measurement *own)
{
    jf_scan scan = own->model.scan;
    scan.frames = JF_MAX(scan.frames, 1);
    fprintf(stream,
            "{\n    \"image_range\": [%u, %u], \"batch_offset\": 0, \"valid_image_ranges\": {},\n"
            "    \"" JF_MODEL_SENSE_KEY "\": %d,\n    \"properties\": {\n",
            own->first + 1, own->first + scan.frames, own->sense);
    print_column(stream, "epochs", (jf_scan){.frames = scan.frames});
    fputs(",\n", stream);
    print_column(stream, "exposure_time", (jf_scan){.frames = scan.frames});
    fputs(",\n", stream);
    print_column(stream, "oscillation", scan);
    if (scan.frames == 1) {
        fputs(",\n", stream);
        print_column(stream, "oscillation_width", (jf_scan){.start = scan.step, .frames = 1});
    }
    fputs("\n    }\n  }", stream);
}

/* The matrix whose columns are the reciprocal axes, at the start of each frame and at the end. */
static void print_scan_points(FILE *stream, const jf_measurement *own)
{
    fputs("    \"A_at_scan_points\": [", stream);
    for (uint32_t z = 0; z <= own->model.scan.frames; z++) {
        const jf_basis axes = jf_measurement_axes_at(own, z), star = jf_reciprocal(&axes);
        fprintf(stream, "%s\n      [%.12e, %.12e, %.12e, %.12e, %.12e, %.12e, %.12e, %.12e, %.12e]",
                z ? "," : "", star.v[0].x, star.v[1].x, star.v[2].x, star.v[0].y, star.v[1].y,
                star.v[2].y, star.v[0].z, star.v[1].z, star.v[2].z);
    }
    fputs("],\n", stream);
}

static void print_crystal(FILE *stream, const jf_measurement *own)
{
    const jf_basis axes = jf_measurement_axes(own);
    fputs("{\n    \"__id__\": \"crystal\",\n", stream);
    print_vector(stream, "real_space_a", axes.v[0]);
    print_vector(stream, "real_space_b", axes.v[1]);
    print_vector(stream, "real_space_c", axes.v[2]);
    if ((own->crystal || own->path) && jf_rotates(&own->model))
        print_scan_points(stream, own);
    fprintf(stream, "    \"space_group_hall_symbol\": \" %c 1\"\n  }",
            own->crystal ? 'P' : JF_CENTRING_LETTERS[own->model.lattice.centring]);
}

/* DIALS predicts an experiment as a still unless it has a sequence of images. */
static void print_images(FILE *stream, const jf_measurement *own)
{
    const bool is_sweep = jf_rotates(&own->model);
    fprintf(stream, "{\"__id__\": \"Image%s\", \"params\": {},\n    %s",
            is_sweep ? "Sequence" : "Set", is_sweep ? "\"template\": " : "\"images\": [");
    jf_json_print_text(stream, own->frames_path);
    fprintf(stream, "%s,\n    \"single_file_indices\": [%u", is_sweep ? "" : "]", own->first);
    for (uint32_t i = 1; is_sweep && i < own->model.scan.frames; i++)
        fprintf(stream, ", %u", own->first + i);
    fputs("]\n  }", stream);
}

static void print_profile(FILE *stream, const jf_measurement *own)
{
    fprintf(stream,
            "{\"__id__\": \"gaussian_rs\", \"n_sigma\": 3.0, \"sigma_b\": %.9f, \"sigma_m\": %.9f}",
            own->crystal->divergence, own->crystal->mosaicity);
}

typedef enum part { BEAM, DETECTOR, GONIOMETER, SCAN, CRYSTAL, IMAGES, PROFILE, PARTS } part;

static const struct {
    const char *key;
    void (*print)(FILE *, const jf_measurement *);
} parts[PARTS] = {
    {"beam", print_beam},      {"detector", print_detector}, {"goniometer", print_goniometer},
    {"scan", print_scan},      {"crystal", print_crystal},   {"imageset", print_images},
    {"profile", print_profile}};

static bool has_part(const jf_measurement *own, part kind)
{
    const jf_model *model = &own->model;
    switch (kind) {
    case BEAM:
    case DETECTOR:
        return model->has_geometry;
    case CRYSTAL:
        return model->has_lattice;
    case IMAGES:
        return own->crystal || (model->has_geometry && jf_rotates(model));
    case PROFILE:
        return own->crystal != NULL;
    default:
        return jf_rotates(model);
    }
}

static bool same_detector(const jf_model *one, const jf_model *other)
{
    const jf_geometry *a = &one->geometry, *b = &other->geometry;
    return jf_same_rays(a, b) && a->width == b->width && a->height == b->height &&
           a->thickness == b->thickness && a->mu == b->mu && a->parallax == b->parallax &&
           one->trusted_min == other->trusted_min && one->trusted_max == other->trusted_max;
}

static bool is_same_lattice(const jf_lattice *one, const jf_lattice *other)
{
    return jf_same_vector(one->a, other->a) && jf_same_vector(one->b, other->b);
}

static bool shares_part(const jf_measurement *own, const jf_measurement *before, part kind)
{
    return (kind == DETECTOR && same_detector(&own->model, &before->model)) ||
           (kind == CRYSTAL && !own->crystal &&
            is_same_lattice(&own->model.lattice, &before->model.lattice)) ||
           (kind == IMAGES && own->crystal && jf_share_frame(own, before));
}

/* Experiments that have been integrated, the wedges of one model, or sweeps. */
typedef struct experiment_list {
    size_t count;
    jf_measurement (*at)(const struct experiment_list *list, size_t number);
    const jf_measurement *integrated;
    const jf_model *model;
    const jf_expt_wedge *wedges;
    const char *frames_path;
    const jf_expt_sweep *sweeps;
    bool has_paths;
} experiment_list;

static jf_measurement integrated_at(const experiment_list *list, size_t number)
{
    return list->integrated[number];
}

static jf_measurement sweep_at(const experiment_list *list, size_t number)
{
    const jf_expt_sweep *sweep = &list->sweeps[number];
    jf_measurement own = jf_measurement_of(sweep->model, sweep->first, list->frames_path);
    own.path = list->has_paths ? sweep->path : NULL;
    return own;
}

static jf_measurement wedge_at(const experiment_list *list, size_t number)
{
    jf_model model = *list->model;
    model.scan = list->wedges[number].scan;
    model.geometry.wavelength = list->wedges[number].wavelength;
    return jf_measurement_of(&model, list->wedges[number].first, list->frames_path);
}

static void print_references(FILE *stream, const experiment_list *list)
{
    size_t counts[PARTS] = {0};
    jf_measurement before = {0};
    fputs("  \"experiment\": [", stream);
    for (size_t i = 0; i < list->count; i++) {
        const jf_measurement own = list->at(list, i);
        fprintf(stream, "%s{\"__id__\": \"Experiment\", \"identifier\": \"%s\"", i ? ",\n    " : "",
                own.identifier);
        for (part kind = BEAM; kind < PARTS; kind++)
            if (has_part(&own, kind)) {
                counts[kind] += !i || !shares_part(&own, &before, kind);
                fprintf(stream, ", \"%s\": %zu", parts[kind].key, counts[kind] - 1);
            }
        fputs("}", stream);
        before = own;
    }
    fputs("],\n", stream);
}

static void print_parts(FILE *stream, const experiment_list *list, part kind)
{
    jf_measurement before = {0};
    fprintf(stream, "  \"%s\": [", parts[kind].key);
    for (size_t i = 0, printed = 0; i < list->count; i++) {
        const jf_measurement own = list->at(list, i);
        if (has_part(&own, kind) && (!i || !shares_part(&own, &before, kind))) {
            fputs(printed++ ? ", " : "", stream);
            parts[kind].print(stream, &own);
        }
        before = own;
    }
    fputs("],\n", stream);
}

static void print_lists(FILE *stream, const experiment_list *list)
{
    print_references(stream, list);
    for (part kind = BEAM; kind < PARTS; kind++)
        print_parts(stream, list, kind);
    fputs("  \"scaling_model\": []", stream);
}

static void print_model(const jf_printer *printer, const void *subject)
{
    fputs(OPENING "\"" JF_MODEL_VERSION_KEY "\": 1,\n", printer->stream);
    print_lists(printer->stream, subject);
    jf_json_print_end(printer);
}

/* Its marks come first, since it may be too long to be read back whole. */
static void print_integrated(const jf_printer *printer, const void *subject)
{
    fputs(INTEGRATED_OPENING "  \"" JF_SEAL_KEY "\": \"" JF_BLANK_SEAL "\",\n", printer->stream);
    print_lists(printer->stream, subject);
    fputs("\n}\n", printer->stream);
}

bool jf_write_integrated_expt(const char *path, const jf_measurements *list, jf_error *error)
{
    const jf_text_format format = {jf_begins_with, INTEGRATED_OPENING, jf_sealed_edits,
                                   print_integrated};
    return jf_save_printed(path, format,
                           &(experiment_list){list->count, integrated_at, .integrated = list->each},
                           error);
}

static bool write_model(const char *path, experiment_list list, jf_error *error)
{
    char whole[PATH_MAX];
    const jf_measurement last = list.at(&list, list.count - 1);
    const uint32_t frames = last.first + last.model.scan.frames;
    if (jf_rotates(&last.model) && frames > JF_MAX_WRITTEN_SWEEP)
        return jf_fail(error, "%.200s: a sweep of %u frames is past the limit of %d", path, frames,
                       JF_MAX_WRITTEN_SWEEP);
    list.frames_path = realpath(list.frames_path, whole) ? whole : "frames.h5";
    list.has_paths = frames <= JF_MAX_VARYING_SWEEP;
    const jf_text_format format = {jf_json_is_ours, JF_MODEL_VERSION_KEY, jf_json_edits,
                                   print_model};
    return jf_save_printed(path, format, &list, error) || jf_fail_in(error, "%s", path);
}

bool jf_expt_write_wedges(const char *path, const jf_model *model, const jf_expt_wedge *wedges,
                          size_t count, const char *frames_path, jf_error *error)
{
    return write_model(
        path, (experiment_list){count, wedge_at, .model = model, wedges, frames_path}, error);
}

bool jf_expt_write_sweeps(const char *path, const jf_expt_sweep *sweeps, size_t count,
                          const char *frames_path, jf_error *error)
{
    return write_model(path, (experiment_list){count, sweep_at, .frames_path = frames_path, sweeps},
                       error);
}

bool jf_expt_write(const char *path, const jf_model *model, const char *frames_path,
                   jf_error *error)
{
    const jf_expt_wedge all = {0, model->scan, model->geometry.wavelength};
    return jf_expt_write_wedges(path, model, &all, 1, frames_path, error);
}
