#include "io/stream/crystal.h"

#include <stdlib.h>
#include <string.h>

#include "base/number_text.h"
#include "model/like_axes.h"
#include "model/photon_energy.h"
#include "stages/predict.h"

#define NM 10.0 /* Å */
#define SPACE " \t"

enum { MOST_COLUMNS = 32, MOST_REFLECTIONS = 1 << 18 };
/* Only electrons have more, in eV of a photon of their wavelength. */
static const double most_photon_energy = 2e5;

static bool is_space(char letter)
{
    return letter == ' ' || letter == '\t';
}

/* Reads a whole word. Nearly all are plain decimals, over which strtod takes ten times as long. */
static bool read_number(const char **text, double *number)
{
    const char *at = *text + (**text == '-');
    double digits = 0, scale = 1;
    const char *first = at;
    for (; *at >= '0' && *at <= '9'; at++)
        digits = 10 * digits + (*at - '0');
    if (at > first && *at == '.')
        for (at++; *at >= '0' && *at <= '9'; at++, scale *= 10)
            digits = 10 * digits + (*at - '0');
    *number = (**text == '-' ? -digits : digits) / scale;
    if (at == first || (*at && !is_space(*at))) {
        char *end;
        *number = jf_read_number(*text, &end);
        at = end;
    }
    const bool is_whole = at > *text && (!*at || is_space(*at));
    *text = at;
    return is_whole;
}

bool jf_stream_numbers(const char *line, const char *key, double *numbers, int count)
{
    const size_t length = strlen(key);
    if (strncmp(line, key, length) != 0)
        return false;
    line += length;
    for (int i = 0; i < count; i++) {
        line += strspn(line, SPACE "=nm,");
        if (!read_number(&line, &numbers[i]) || !isfinite(numbers[i]))
            return false;
    }
    return true;
}

/* CrystFEL's z is along the beam. */
static jf_vec3 in_laboratory(const double *numbers)
{
    return jf_vec(-numbers[0], numbers[1], -numbers[2]);
}

void jf_draft_begin(jf_stream_draft *own, const jf_stream_options *options, int32_t state)
{
    *own = (jf_stream_draft){.state = state, .reflections = own->reflections, .rows = own->rows};
    const bool is_given = jf_length(options->polarisation_normal) > 0;
    own->model.geometry.beam = jf_vec(0, 0, -1);
    own->model.polarisation = is_given ? options->polarisation : JF_USUAL_POLARISATION;
    own->model.polarisation_normal =
        is_given ? jf_unit(options->polarisation_normal) : jf_vec(0, 1, 0);
}

void jf_draft_free(jf_stream_draft *own)
{
    free(own->reflections.data);
    free(own->rows.data);
}

/* CrystFEL's R is on rhombohedral axes, and its H on hexagonal ones. */
static bool read_centring(jf_stream_draft *own, const char *text, jf_error *error)
{
    static const char letters[] = "PABCIFHR";
    const char letter = text[strspn(text, SPACE "=")];
    const char *found = letter ? strchr(letters, letter) : NULL;
    if (!found)
        return jf_fail(error, "the centering is none of P, A, B, C, I, F, R and H");
    own->model.lattice.centring = letter == 'R' ? JF_CENTRING_P : (int32_t)(found - letters);
    return true;
}

static bool read_fact(jf_stream_draft *own, const char *line, jf_error *error)
{
    double n[6];
    if (strcmp(line, "Reflections measured after indexing") == 0)
        own->place = JF_AT_COLUMNS;
    else if (strncmp(line, "centering", 9) == 0)
        return read_centring(own, line + 9, error);
    else if (line[0] >= 'a' && line[0] <= 'c' && strncmp(line + 1, "star", 4) == 0) {
        if (!jf_stream_numbers(line + 1, "star", n, 3))
            return jf_fail(error, "a reciprocal axis is not three numbers");
        own->reciprocal.v[line[0] - 'a'] = jf_scale(in_laboratory(n), 1 / NM);
    } else if (jf_stream_numbers(line, "Cell parameters", n, 6))
        own->cell = (jf_unit_cell){NM * n[0], NM * n[1], NM * n[2], n[3], n[4], n[5]};
    else if (jf_stream_numbers(line, JF_STREAM_POLARISATION, n, 4))
        own->model.polarisation = n[0], own->model.polarisation_normal = in_laboratory(n + 1);
    else if (jf_stream_numbers(line, JF_STREAM_SENSOR, n, 5))
        own->sensor = n[0], own->air = n[1], own->sensor_normal = in_laboratory(n + 2);
    else if (jf_stream_numbers(line, JF_STREAM_STATE, n, 1))
        own->state = n[0] != 0;
    return true;
}

/* Versions of the format differ in their columns. */
static bool read_columns(jf_stream_draft *own, const char *line, jf_error *error)
{
    static const char *const names[JF_STREAM_FIELDS] = {"h", "k", "l", "I", "sigma(I)"};
    unsigned found = 0;
    for (int column = 0; *line && column < MOST_COLUMNS; column++) {
        const size_t length = strcspn(line, SPACE);
        for (unsigned i = 0; i < JF_STREAM_FIELDS; i++)
            if (strlen(names[i]) == length && strncmp(line, names[i], length) == 0)
                own->columns[i] = column, found |= 1U << i;
        line += length + strspn(line + length, SPACE);
    }
    own->place = JF_AMONG_ROWS;
    return found + 1 == 1U << JF_STREAM_FIELDS ||
           jf_fail(error, "the reflections' heading lacks one of h, k, l, I and sigma(I)");
}

static bool read_fields(const jf_stream_draft *own, const char *line, double *fields)
{
    for (int column = 0, left = JF_STREAM_FIELDS; left > 0; column++) {
        int field = 0;
        while (field < JF_STREAM_FIELDS && own->columns[field] != column)
            field++;
        while (is_space(*line))
            line++;
        if (field == JF_STREAM_FIELDS)
            line += strcspn(line, SPACE);
        else if (read_number(&line, &fields[field]))
            left--;
        else
            return false;
    }
    return true;
}

static bool read_row(jf_stream_draft *own, const char *line, jf_error *error)
{
    double n[JF_STREAM_FIELDS] = {0};
    if (!read_fields(own, line, n))
        return jf_fail(error, "a reflection lacks a number for h, k, l, I or sigma(I)");
    for (int i = 0; i < 3; i++)
        if (!(fabs(n[i]) <= JF_MOST_INDEX) || n[i] != (int32_t)n[i])
            return jf_fail(error, "an index is no whole number of at most %d", JF_MOST_INDEX);
    if (own->count == MOST_REFLECTIONS)
        return jf_fail(error, "a crystal has over %d reflections", MOST_REFLECTIONS);
    if (!jf_buffer_reserve(&own->reflections, (own->count + 1) * sizeof(jf_whole_reflection),
                           error))
        return false;
    ((jf_whole_reflection *)own->reflections.data)[own->count++] =
        (jf_whole_reflection){(int32_t)n[0],
                              (int32_t)n[1],
                              (int32_t)n[2],
                              .flags = JF_WHOLE_SUMMED,
                              .summed = {(float)n[3], (float)n[4]},
                              .partiality = 1,
                              .lorentz = 1,
                              .polarisation = 1,
                              .sensor = 1,
                              .air = 1};
    return true;
}

bool jf_draft_read(jf_stream_draft *own, const char *line, jf_error *error)
{
    if (own->place == JF_AMONG_FACTS)
        return read_fact(own, line, error);
    if (line[0] == 'E' && strcmp(line, "End of reflections") == 0) {
        own->place = JF_AMONG_FACTS;
        return true;
    }
    return own->place == JF_AT_COLUMNS ? read_columns(own, line, error)
                                       : read_row(own, line, error);
}

static void set_corrections(const jf_stream_draft *own, jf_whole_reflection *row)
{
    const jf_model *model = &own->model;
    const jf_vec3 point = jf_combine(&own->reciprocal, jf_vec(row->h, row->k, row->l));
    const jf_vec3 ray =
        jf_unit(jf_add_scaled(model->geometry.beam, point, model->geometry.wavelength));
    row->polarisation = (float)jf_polarisation_factor(&model->geometry, ray, model->polarisation,
                                                      model->polarisation_normal);
    const double cosine = jf_dot(ray, own->sensor_normal);
    if (cosine > 0 && own->sensor > 0)
        row->sensor = (float)(expm1(-own->sensor) / expm1(-own->sensor / cosine));
    if (cosine > 0 && own->air > 0)
        row->air = (float)exp(own->air * (1 / cosine - 1));
}

/* Leaves out what the centring forbids, which has no indices on primitive axes. */
static size_t correct_rows(const jf_stream_draft *own, bool has_rays)
{
    jf_whole_reflection *all = own->reflections.data;
    size_t kept = 0;
    for (size_t i = 0; i < own->count; i++) {
        if (!jf_centring_allows(own->model.lattice.centring, all[i].h, all[i].k, all[i].l))
            continue;
        if (has_rays)
            set_corrections(own, &all[i]);
        all[kept++] = all[i];
    }
    return kept;
}

static bool find_lattice(jf_stream_draft *own, bool has_axes, jf_error *error)
{
    jf_basis axes;
    if (has_axes)
        axes = jf_reciprocal(&own->reciprocal);
    else if (!jf_axes_of(&own->cell, &axes, error))
        return false;
    own->model.lattice = jf_lattice_of_axes(axes, own->model.lattice.centring);
    own->model.has_lattice = true;
    return jf_lattice_check(&own->model.lattice, error);
}

bool jf_draft_finish(jf_stream_draft *own, double energy, jf_stream_crystal *done, jf_error *error)
{
    const bool has_axes = jf_volume(&own->reciprocal) != 0, has_rays = has_axes && energy > 0;
    if (!find_lattice(own, has_axes, error))
        return jf_fail(error, "a crystal has no cell, or one that cannot exist");
    if (!jf_buffer_reserve(&own->rows, own->count * sizeof(jf_observation), error))
        return false;
    own->model.geometry.wavelength = energy > 0 ? 1000 * JF_KEV_ANGSTROMS / energy : 0;
    const jf_measured_crystal measured = {.model = own->model};
    const size_t count = correct_rows(own, has_rays && energy < most_photon_energy);
    done->crystal = jf_observed_crystal_of(&measured);
    done->crystal.has_orientation = has_rays;
    done->crystal.state = own->state;
    done->rows = own->rows.data;
    done->count = count ? jf_observe(&measured, own->reflections.data, count, own->rows.data) : 0;
    return true;
}
