#include "analyser/setup.h"

#include <stdlib.h>
#include <string.h>

#include "analyser/admission.h"
#include "analyser/engine.h"
#include "io/expt.h"
#include "io/mask_file.h"

static const char *const source_names[] = {"", "the PVs", "ModelFile", "HeaderFile"};

static jf_model typed_model(const jf_setup *setup)
{
    const jf_settings *settings = &setup->settings;
    const jf_lattice *lattice = &settings->lattice;
    jf_model model = {
        .has_geometry = settings->geometry.distance > 0 && settings->geometry.wavelength > 0,
        .has_axis = jf_length(settings->axis) > 1e-9,
        .has_scan = true,
        .has_lattice = jf_length(lattice->a) + jf_length(lattice->b) + jf_length(lattice->c) > 0,
        .geometry = jf_geometry_from_typed(&settings->geometry),
        .scan = {.start = settings->scan_start, .step = settings->scan_step},
        .lattice = *lattice};
    if (model.has_axis)
        model.axis = jf_unit(settings->axis);
    if (!settings->config.input.detector_width && !settings->config.input.detector_height)
        model.geometry.width = setup->adopted_width, model.geometry.height = setup->adopted_height;
    return model;
}

static jf_source choose(int32_t source, bool in_model, bool in_header)
{
    return source != JF_FROM_AUTO ? (jf_source)source
           : in_model             ? JF_FROM_MODEL
           : in_header            ? JF_FROM_HEADER
                                  : JF_FROM_PVS;
}

static void describe_model(jf_setup *setup, jf_source geometry_from, jf_source scan_from,
                           jf_source lattice_from)
{
    const jf_model *model = &setup->config.model;
    const jf_typed_geometry typed = jf_geometry_to_typed(&model->geometry);
    char geometry[160] = "No geometry", lattice[120] = "No lattice, so nothing is predicted";
    if (model->has_geometry)
        snprintf(geometry, sizeof geometry,
                 "Geometry from %s: %.2f mm, %.5f A, centre (%.1f, %.1f)",
                 source_names[geometry_from], typed.distance, typed.wavelength, typed.beam_x,
                 typed.beam_y);
    if (setup->config.index.feeds_prediction)
        strcpy(lattice, "Lattice from the indexer");
    else if (model->has_lattice)
        snprintf(lattice, sizeof lattice, "Lattice from %s: %c %.2f %.2f %.2f A",
                 source_names[lattice_from], JF_CENTRING_LETTERS[model->lattice.centring],
                 jf_length(model->lattice.a), jf_length(model->lattice.b),
                 jf_length(model->lattice.c));
    snprintf(setup->model_message, sizeof setup->model_message,
             "%s. Scan from %s: start %g, step %g deg. %s", geometry, source_names[scan_from],
             model->scan.start, model->scan.step, lattice);
}

/* A lattice that is given can lend its cell, even where the indexer's takes its place. */
static void resolve_indexing(jf_setup *setup)
{
    const int32_t source = setup->settings.lattice_source;
    jf_index_settings *index = &setup->config.index;
    jf_model *model = &setup->config.model;
    const jf_lattice *given = &model->lattice;
    jf_error reason;
    index->centring = setup->settings.lattice.centring;
    if (model->has_lattice && index->cell.a + index->cell.b + index->cell.c == 0) {
        index->cell = jf_cell_of(&(jf_basis){{given->a, given->b, given->c}});
        index->centring = given->centring;
    }
    index->feeds_prediction =
        source == JF_FROM_INDEXER || (source == JF_FROM_AUTO && index->mode != JF_INDEX_OFF);
    model->has_lattice &= !index->feeds_prediction;
    if (index->mode != JF_INDEX_OFF && !setup->gap.text[0] &&
        jf_index_check(index, model, &reason) != JF_INDEXED)
        jf_error_set(&setup->gap, "Nothing can be indexed: %s", reason.text);
}

static void resolve_model(jf_setup *setup)
{
    const jf_settings *settings = &setup->settings;
    const jf_model typed = typed_model(setup), *file = &setup->model,
                   *header = &setup->header.model;
    const jf_model *const from[] = {NULL, &typed, file, header};
    const jf_source geometry =
        choose(settings->geometry_source, file->has_geometry, header->has_geometry);
    /* A crystal with no scan is a still, oriented as the model has it. */
    const jf_source scan =
        choose(settings->scan_source, file->has_scan || file->has_lattice, header->has_scan);
    const bool asks_indexer = settings->lattice_source == JF_FROM_INDEXER;
    const jf_source lattice = choose(asks_indexer ? JF_FROM_AUTO : settings->lattice_source,
                                     file->has_lattice && !setup->has_adopted_lattice, false);
    const jf_source first_axis = choose(JF_FROM_AUTO, file->has_axis, header->has_axis);
    const jf_source axis = from[geometry]->has_axis ? geometry : first_axis;
    setup->config.model = (jf_model){.has_geometry = from[geometry]->has_geometry,
                                     .has_axis = from[axis]->has_axis,
                                     .has_scan = true,
                                     .has_lattice = from[lattice]->has_lattice,
                                     .geometry = from[geometry]->geometry,
                                     .axis = from[axis]->axis,
                                     .scan = from[scan]->has_scan ? from[scan]->scan : (jf_scan){0},
                                     .lattice = from[lattice]->lattice};
    setup->gap.text[0] = '\0';
    if (geometry != JF_FROM_PVS && !from[geometry]->has_geometry)
        jf_error_set(&setup->gap, "GeometrySource is %s, which gives no geometry",
                     source_names[geometry]);
    else if (settings->scan_source > JF_FROM_PVS && !from[scan]->has_scan)
        jf_error_set(&setup->gap, "ScanSource is %s, which gives no scan", source_names[scan]);
    else if (lattice != JF_FROM_PVS && !from[lattice]->has_lattice)
        jf_error_set(&setup->gap, "LatticeSource is ModelFile, which gives no crystal");
    else if (asks_indexer && settings->config.index.mode == JF_INDEX_OFF)
        jf_error_set(&setup->gap, "LatticeSource is Indexer, but IndexMode is Off");
    resolve_indexing(setup);
    describe_model(setup, geometry, scan, lattice);
}

static void resolve_input(jf_setup *setup)
{
    const jf_settings *settings = &setup->settings;
    const jf_header *header = &setup->header;
    jf_config *config = &setup->config;
    if (settings->trusted_source == JF_FROM_AUTO) {
        if (config->input.trusted_min == 0 && header->has_trusted_min)
            config->input.trusted_min = header->trusted_min;
        if (config->input.trusted_max == 0 && header->has_trusted_max)
            config->input.trusted_max = JF_MAX(header->trusted_max, 0);
    }
    const jf_mask *mask = settings->mask_file[0] ? &setup->mask : &header->mask;
    config->mask = settings->mask_enable && mask->words ? mask : NULL;
    config->mask_version = setup->mask_version;
}

/* What HeaderFile tells of a geometry that lacks its distance or its wavelength; else NULL. */
static const jf_typed_geometry *partial_geometry(const jf_setup *setup)
{
    const int32_t source = setup->settings.geometry_source;
    const bool is_wanted = source == JF_FROM_AUTO || source == JF_FROM_HEADER;
    return is_wanted && setup->header.partial.pixel_x > 0 ? &setup->header.partial : NULL;
}

static void resolve_centre(jf_setup *setup)
{
    const jf_typed_geometry *typed = &setup->settings.geometry, *partial = partial_geometry(setup);
    const jf_typed_geometry *from =
        typed->beam_x == 0 && typed->beam_y == 0 && partial ? partial : typed;
    setup->config.centre_x = from->beam_x;
    setup->config.centre_y = from->beam_y;
    setup->config.has_centre = from->beam_x != 0 || from->beam_y != 0;
    setup->config.wavelength = (typed->wavelength == 0 && partial ? partial : typed)->wavelength;
}

void jf_setup_resolve(jf_setup *setup)
{
    const jf_settings *settings = &setup->settings;
    jf_config *config = &setup->config;
    *config = settings->config;
    if (config->engine.threads == 0 && setup->least_threads > jf_default_threads())
        config->engine.threads = JF_MIN(setup->least_threads, JF_MAX_THREADS);
    resolve_centre(setup);
    resolve_input(setup);
    resolve_model(setup);
    if (!jf_takes_images(config))
        setup->gap.text[0] = '\0';
    if (!jf_takes_images(config) || jf_check_settings(config, &setup->contradiction))
        setup->contradiction.text[0] = '\0';
}

void jf_setup_init(jf_setup *setup)
{
    *setup = (jf_setup){0};
    jf_param_defaults(&jf_analyser_table, &setup->settings);
    jf_setup_resolve(setup);
}

static bool parse_devices(const char *text, jf_engine_settings *engine, jf_error *error)
{
    const char *const separators = " ,;";
    engine->device_count = 0;
    memset(engine->devices, 0, sizeof engine->devices);
    for (const char *next = text + strspn(text, separators); *next;
         next += strspn(next, separators)) {
        char *end;
        const long device = strtol(next, &end, 10);
        if (end == next || device < 0 || device > 255 || engine->device_count == JF_MAX_DEVICES)
            return jf_fail(error, "\"%.60s\" is not a list of up to %d GPU numbers, such as 0,1",
                           text, JF_MAX_DEVICES);
        engine->devices[engine->device_count++] = (int32_t)device;
        next = end;
    }
    return true;
}

#define IS(param, field) ((param)->offset == offsetof(jf_settings, field))

/* What a setting needs beyond its own range. */
static bool take_effect(jf_setup *setup, const jf_param *param, const char *text, jf_error *error)
{
    if (IS(param, header_file)) {
        setup->header = (jf_header){0};
        setup->mask_version++;
        return !text[0] || jf_header_read(text, &setup->header, error);
    }
    if (IS(param, mask_file)) {
        setup->mask = (jf_mask){0};
        setup->mask_version++;
        return !text[0] || jf_mask_read(text, &setup->mask, error);
    }
    if (IS(param, model_file)) {
        setup->model = (jf_model){0};
        setup->has_adopted_lattice = false;
        return !text[0] || jf_expt_read(text, &setup->model, error);
    }
    if (IS(param, devices))
        return parse_devices(text, &setup->settings.config.engine, error);
    if (IS(param, config.spots.box_width) && setup->settings.config.spots.box_width % 2 == 0)
        return jf_fail(error, "%d is not an odd number", setup->settings.config.spots.box_width);
    return true;
}

static bool is_in_group(const jf_param *param, const jf_param_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (param == &group->rows[i])
            return true;
    return false;
}

bool jf_setup_change(jf_setup *setup, const jf_param *param, const jf_value *value, jf_error *error)
{
    const jf_scan scan = setup->config.model.scan;
    const bool changes =
        param->kind == JF_TEXT || jf_param_number(param, &setup->settings) != value->number;
    jf_param_store(param, &setup->settings, value);
    if (!take_effect(setup, param, value->text, error))
        return jf_fail_in(error, "%s", param->name);
    jf_setup_resolve(setup);
    const bool model_file = IS(param, model_file) || IS(param, header_file);
    setup->settings_version += changes;
    setup->model_version += changes && (model_file || is_in_group(param, &jf_geometry_rows));
    /* A linked PV may write the same value again mid-scan, and a new crystal keeps the scan. */
    setup->scan_version += scan.start != setup->config.model.scan.start ||
                           scan.step != setup->config.model.scan.step ||
                           (changes && (IS(param, scan_first_id) || IS(param, header_file)));
    return true;
}

void jf_setup_discard(jf_setup *setup, const jf_setup *kept)
{
    if (!kept || setup->header.mask.words != kept->header.mask.words)
        jf_header_free(&setup->header);
    if (!kept || setup->mask.words != kept->mask.words)
        jf_mask_free(&setup->mask);
}

void jf_setup_adopt_files(jf_setup *setup)
{
    jf_settings *settings = &setup->settings;
    const jf_model *model = &setup->config.model;
    const jf_typed_geometry *partial = partial_geometry(setup);
    if (model->has_geometry) {
        settings->geometry = jf_geometry_to_typed(&model->geometry);
        setup->adopted_width = model->geometry.width;
        setup->adopted_height = model->geometry.height;
    } else if (partial) {
        settings->geometry = *partial;
    }
    if (settings->geometry.pixel_y == settings->geometry.pixel_x)
        settings->geometry.pixel_y = 0;
    settings->axis = model->axis;
    settings->scan_start = model->scan.start;
    settings->scan_step = model->scan.step;
    if (model->has_lattice)
        settings->lattice = model->lattice;
    settings->config.input = setup->config.input;
    settings->geometry_source = settings->scan_source = JF_FROM_PVS;
    setup->has_adopted_lattice = model->has_lattice;
    if (settings->lattice_source == JF_FROM_MODEL)
        settings->lattice_source = JF_FROM_PVS;
    settings->trusted_source = JF_FROM_PVS;
    setup->settings_version++;
    jf_setup_resolve(setup);
}
