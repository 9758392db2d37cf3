#include "io/nexus/nexus.h"

#include <stdio.h>
#include <strings.h>

#include "io/nexus/channel.h"

/* Where the frames name no channel, the detector may still describe one. */
static bool find_channel(jf_nexus *own, jf_error *error)
{
    const jf_h5_shape shape =
        jf_h5_shape_of(own->data, jf_h5_exists(own->data, "data") ? "data" : "data_000001");
    char name[JF_TEXT_SIZE + sizeof "_channel"];
    snprintf(name, sizeof name, "%s_channel", jf_nexus_channel(own->data, &shape).name.text);
    own->specific = H5Gopen2(own->detector, "detectorSpecific", H5P_DEFAULT);
    if (strcmp(name, "_channel") == 0)
        return jf_h5_find_group(own->detector, "threshold_1_channel", "NXdetector_channel",
                                &own->channel, error);
    own->channel = H5Gopen2(own->detector, name, H5P_DEFAULT);
    return true;
}

bool jf_nexus_read(const char *path, jf_nexus_reader *read, void *result, jf_error *error)
{
    const jf_h5_reporting reporting = jf_h5_silence();
    jf_nexus own = {.file = jf_h5_open(path, error)};
    const bool done =
        own.file >= 0 && jf_h5_check_versions(own.file, error) &&
        (own.names = jf_h5_list(own.file, false, error)) &&
        jf_h5_find_group(own.file, "entry", "NXentry", &own.entry, error) &&
        jf_h5_find_group(own.entry, "instrument", "NXinstrument", &own.instrument, error) &&
        jf_h5_find_group(own.instrument, "detector", "NXdetector", &own.detector, error) &&
        jf_h5_find_group(own.entry, "sample", "NXsample", &own.sample, error) &&
        jf_h5_find_group(own.entry, "data", "NXdata", &own.data, error) &&
        find_channel(&own, error) && read(&own, result, error);
    const hid_t opened[] = {own.channel,  own.specific,   own.data,  own.sample,
                            own.detector, own.instrument, own.entry, own.file};
    for (size_t i = 0; i < JF_COUNT(opened); i++)
        jf_h5_close(opened[i]);
    jf_h5_restore(reporting);
    free(own.names);
    return done;
}

typedef struct unit {
    const char *name;
    double size; /* mm, degrees or keV */
} unit;

static const unit lengths[] = {{"m", 1e3},           {"metre", 1e3},     {"meter", 1e3},
                               {"cm", 10},           {"mm", 1},          {"millimetre", 1},
                               {"millimeter", 1},    {"um", 1e-3},       {"µm", 1e-3},
                               {"μm", 1e-3},         {"micron", 1e-3},   {"micrometre", 1e-3},
                               {"micrometer", 1e-3}, {"nm", 1e-6},       {"nanometre", 1e-6},
                               {"nanometer", 1e-6},  {"angstrom", 1e-7}, {"A", 1e-7},
                               {"Å", 1e-7},          {"Ångström", 1e-7}, {"angstroem", 1e-7},
                               {"pm", 1e-9},         {NULL, 0}};
static const unit angles[] = {{"deg", 1},
                              {"degree", 1},
                              {"°", 1},
                              {"rad", 1 / JF_DEGREE},
                              {"radian", 1 / JF_DEGREE},
                              {"mrad", 1e-3 / JF_DEGREE},
                              {NULL, 0}};
static const unit energies[] = {{"eV", 1e-3}, {"keV", 1}, {NULL, 0}};

/* In any letter case, singular or plural. */
static bool scale_of(const char *units, jf_quantity quantity, double *scale, jf_error *error)
{
    *scale = 1;
    if (!units[0])
        return quantity == JF_ANGLE || quantity == JF_WAVELENGTH ||
               jf_fail(error, "%s has no units", quantity == JF_LENGTH ? "a length" : "an energy");
    const unit *known = quantity == JF_ANGLE ? angles : quantity == JF_ENERGY ? energies : lengths;
    for (; known->name; known++) {
        const size_t length = strlen(known->name);
        if (strncasecmp(units, known->name, length) == 0 &&
            (!units[length] || (length > 2 && strcasecmp(units + length, "s") == 0))) {
            *scale = quantity == JF_WAVELENGTH ? known->size / 1e-7 : known->size;
            return true;
        }
    }
    return jf_fail(error, "its units are not a known unit of %s",
                   quantity == JF_ANGLE    ? "angle"
                   : quantity == JF_ENERGY ? "energy"
                                           : "length");
}

jf_h5_text jf_nexus_units(hid_t location, const char *name)
{
    const hid_t dataset = H5Dopen2(location, name, H5P_DEFAULT);
    const jf_h5_text units = jf_h5_text_attribute(dataset, "units");
    jf_h5_close(dataset);
    return units;
}

bool jf_nexus_scale(hid_t location, const char *name, jf_quantity quantity, double *scale,
                    jf_error *error)
{
    return scale_of(jf_nexus_units(location, name).text, quantity, scale, error) ||
           jf_fail_in(error, "%s", name);
}

bool jf_nexus_quantity(hid_t location, const char *name, jf_quantity quantity, double *value,
                       jf_error *error)
{
    double scale;
    *value = 0;
    if (!jf_h5_check_numbers(location, name, JF_MAX_LISTED_NUMBERS, error))
        return jf_fail_in(error, "%s", name);
    if (!jf_h5_read_numbers(location, name, value, 1) || *value == 0)
        return true;
    if (!jf_nexus_scale(location, name, quantity, &scale, error))
        return false;
    *value *= scale;
    return isfinite(*value) || jf_fail(error, "%s is not finite", name);
}

static jf_vec3 vector_attribute(hid_t dataset, const char *name)
{
    double v[3];
    return jf_h5_number_attribute(dataset, name, v, 3) ? jf_nexus_flip(jf_vec(v[0], v[1], v[2]))
                                                       : jf_vec(0, 0, 0);
}

/* An offset with no units of its own has those of its translation. */
static bool read_offset(hid_t dataset, jf_transformation *link, jf_error *error)
{
    const jf_h5_text units = jf_h5_text_attribute(dataset, "offset_units");
    jf_error no_length;
    if (!scale_of(jf_h5_text_attribute(dataset, "units").text, JF_LENGTH, &link->unit, &no_length))
        link->unit = 0;
    double scale = link->unit > 0 ? link->unit : 1;
    link->offset = vector_attribute(dataset, "offset");
    link->lacks_offset_units = !units.text[0] && link->unit == 0;
    if (units.text[0] && jf_length(link->offset) != 0 &&
        !scale_of(units.text, JF_LENGTH, &scale, error))
        return jf_fail_in(error, "its offset");
    link->offset = jf_scale(link->offset, scale);
    return true;
}

/* A rotation has no unit of length to lend to its offset. The chain's translations lend theirs if
 * they agree. Otherwise it is in metres if an instrument could be that large, and else in mm. */
static void scale_bare_offsets(jf_chain *chain)
{
    static const double most_metres = 0.5;
    double least = NAN, most = NAN;
    jf_transformation *const end = chain->links + chain->count;
    for (const jf_transformation *link = chain->links; link < end; link++)
        if (link->unit > 0)
            least = fmin(least, link->unit), most = fmax(most, link->unit);
    for (jf_transformation *link = chain->links; link < end; link++)
        if (link->lacks_offset_units)
            link->offset = jf_scale(link->offset, least == most                           ? most
                                                  : jf_length(link->offset) < most_metres ? 1e3
                                                                                          : 1);
}

static bool read_link(hid_t dataset, jf_transformation *link, jf_error *error)
{
    const jf_h5_text type = jf_h5_text_attribute(dataset, "transformation_type");
    link->is_rotation = strcasecmp(type.text, "rotation") == 0;
    link->vector = vector_attribute(dataset, "vector");
    link->value = 0;
    const bool is_motion = link->is_rotation || strcasecmp(type.text, "translation") == 0;
    if (is_motion &&
        !jf_nexus_quantity(dataset, link->path.text, link->is_rotation ? JF_ANGLE : JF_LENGTH,
                           &link->value, error))
        return false;
    if (!(jf_length(link->vector) > 0) && link->value != 0)
        return jf_fail(error, "%s has no vector", link->path.text);
    if (link->is_rotation && jf_length(link->vector) > 0)
        link->vector = jf_unit(link->vector);
    return read_offset(dataset, link, error) || jf_fail_in(error, "%s", link->path.text);
}

/* A relative name starts from the group that holds it, though some files mean the root. */
static hid_t open_link(hid_t anywhere, const char *group, const char *name, jf_h5_text *path)
{
    snprintf(path->text, sizeof path->text, "%s/%s", name[0] == '/' ? "" : group,
             name + (name[0] == '/'));
    if (!jf_h5_exists(anywhere, path->text))
        snprintf(path->text, sizeof path->text, "/%s", name + (name[0] == '/'));
    return H5Dopen2(anywhere, path->text, H5P_DEFAULT);
}

bool jf_nexus_chain(hid_t group, const char *first, jf_chain *chain, jf_error *error)
{
    jf_h5_text folder = jf_h5_path(group), next;
    snprintf(next.text, sizeof next.text, "%s", first);
    for (chain->count = 0; next.text[0] && strcmp(next.text, ".") != 0; chain->count++) {
        if (chain->count == JF_MAX_CHAIN)
            return jf_fail(error, "the depends_on chain through %s is a loop, or longer than %d",
                           chain->links[0].path.text, JF_MAX_CHAIN);
        jf_transformation *link = &chain->links[chain->count];
        const hid_t dataset = open_link(group, folder.text, next.text, &link->path);
        if (dataset < 0)
            return jf_fail(error, "the transformation that %s depends on is missing",
                           chain->count ? link[-1].path.text : folder.text);
        const bool read = read_link(dataset, link, error);
        next = jf_h5_text_attribute(dataset, "depends_on");
        jf_h5_close(dataset);
        if (!read)
            return false;
        folder = link->path;
        *strrchr(folder.text, '/') = '\0';
    }
    scale_bare_offsets(chain);
    return true;
}

jf_placement jf_chain_placement(const jf_chain *chain, size_t first)
{
    jf_placement total = jf_unmoved;
    for (const jf_transformation *link = chain->links + first; link < chain->links + chain->count;
         link++) {
        jf_placement motion = link->is_rotation ? jf_turn(link->vector, link->value) : jf_unmoved;
        motion.origin =
            jf_add_scaled(link->offset, link->vector, link->is_rotation ? 0 : link->value);
        total = jf_place_within(&motion, &total);
    }
    return total;
}
