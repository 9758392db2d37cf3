#include "io/export/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/export/writers.h"
#include "io/expt.h"
#include "model/gemmi.h"

enum { EXPT, REFL, MTZ, STREAM, FILES };

static const struct {
    const char *name;
    jf_export_writer *write;
} files[FILES] = {{"integrated.expt", jf_write_integrated_expt},
                  {"integrated.refl", jf_write_refl},
                  {"unmerged.mtz", jf_write_unmerged_mtz},
                  {"crystals.stream", jf_write_stream}};

typedef struct gathering {
    jf_measurements sweeps, stills;
    jf_path *frames_paths; /* of each part */
} gathering;

/* In a UUID's form. DIALS combines runs only if their identifiers differ. */
static void identify(jf_measurement *own, size_t number)
{
    const jf_basis axes = jf_axes_of_lattice(&own->model.lattice);
    const uint64_t low = jf_checksum(jf_checksum(1, &axes, sizeof axes), &number, sizeof number);
    const uint64_t high =
        jf_checksum(jf_checksum(low, own->frames_path, strlen(own->frames_path)), own->reflections,
                    JF_MIN(own->crystal->reflections, 16) * sizeof *own->reflections);
    snprintf(own->identifier, sizeof own->identifier,
             "%08" PRIx64 "-%04" PRIx64 "-8%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64, high >> 32,
             high >> 16 & 0xFFFF, high & 0xFFF, low >> 52, low & 0xFFFFFFFFFFFF);
}

static bool check_crystal(const jf_measured_crystal *crystal, jf_error *error)
{
    const jf_model *model = &crystal->model;
    const uint64_t last = (uint64_t)JF_MAX(crystal->image_number, 0) + model->scan.frames;
    if (jf_rotates(model) && (!model->scan.frames || last > JF_MAX_WRITTEN_SWEEP))
        return jf_fail(error, "a sweep must have frames, and end by frame %d",
                       JF_MAX_WRITTEN_SWEEP);
    return jf_geometry_check(&model->geometry, error) && jf_lattice_check(&model->lattice, error);
}

static void add_crystal(gathering *all, const jf_dataset *dataset, size_t part, size_t number)
{
    const jf_measured_crystal *crystal = &dataset->crystals[number];
    jf_measurements *list = jf_rotates(&crystal->model) ? &all->sweeps : &all->stills;
    jf_measurement *own = &list->each[list->count++];
    *own = jf_measurement_of(&crystal->model, (uint32_t)JF_MAX(crystal->image_number, 0),
                             all->frames_paths[part].text);
    own->model.has_geometry = own->model.has_lattice = true;
    own->crystal = crystal, own->path = crystal->path, own->part = part;
    own->reflections =
        crystal->reflections ? dataset->reflections + crystal->first_reflection : NULL;
    own->peaks = crystal->peaks ? dataset->peaks + crystal->first_peak : NULL;
    list->reflections += crystal->reflections;
    identify(own, list->count);
}

/* DIALS fails on an experiment that has no rows in a table which has others'. */
static void settle(jf_measurements *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->each[i].crystal->reflections || !list->reflections)
            list->each[kept++] = list->each[i];
    list->count = kept;
    jf_choose_settings(list);
}

/* DIALS needs a name, so frames that are not known are taken to be beside the experiments. */
static void resolve(const char *given, jf_path *path)
{
    if (!given || !realpath(given, path->text))
        snprintf(path->text, sizeof path->text, "%s", given && *given ? given : "frames.h5");
}

static bool gather(gathering *all, const jf_export_part *parts, size_t count, jf_error *error)
{
    size_t sweeps = 0, stills = 0;
    for (size_t part = 0; part < count; part++)
        for (size_t i = 0; i < parts[part].dataset->crystal_count; i++) {
            const jf_measured_crystal *crystal = &parts[part].dataset->crystals[i];
            if (!check_crystal(crystal, error))
                return jf_fail_in(error, "crystal %zu cannot be exported", sweeps + stills);
            ++*(jf_rotates(&crystal->model) ? &sweeps : &stills);
        }
    if (!(all->frames_paths = jf_allocate(count, sizeof(jf_path), error)) ||
        !(all->sweeps.each = jf_allocate(sweeps, sizeof(jf_measurement), error)) ||
        !(all->stills.each = jf_allocate(stills, sizeof(jf_measurement), error)))
        return false;
    for (size_t part = 0; part < count; part++) {
        resolve(parts[part].frames_path, &all->frames_paths[part]);
        for (size_t i = 0; i < parts[part].dataset->crystal_count; i++)
            add_crystal(all, parts[part].dataset, part, i);
    }
    settle(&all->sweeps);
    settle(&all->stills);
    return true;
}

static void append(char *text, size_t size, const char *between, const char *first,
                   const char *second)
{
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s%s", used ? between : "", first, second);
}

static void note(jf_exported *exported, const char *first, const char *second)
{
    append(exported->note.text, sizeof exported->note.text, "; ", first, second);
}

void jf_note_exported(jf_exported *exported, const char *name)
{
    append(exported->files, sizeof exported->files, ", ", name, "");
}

/* Why there is no MTZ file of these, or NULL. */
static const char *against_mtz(const jf_measurements *sweeps)
{
    if (!jf_count_unmerged(sweeps))
        return "no reflection was recorded to half or more";
    return jf_has_gemmi() ? NULL : "this build has no gemmi, which `make setup` installs";
}

/* What each file is to hold; NULL for one that is not written. */
static void plan(const gathering *all, const jf_measurements *lists[FILES], jf_exported *exported)
{
    const jf_measurements *sweeps = &all->sweeps, *stills = &all->stills;
    const bool of_sweeps = sweeps->reflections || (sweeps->count && !stills->reflections);
    const jf_measurements *for_dials = of_sweeps ? sweeps : stills;
    const char *obstacle = sweeps->reflections ? against_mtz(sweeps) : NULL;
    lists[EXPT] = for_dials->count ? for_dials : NULL;
    lists[REFL] = for_dials->reflections ? for_dials : NULL;
    lists[MTZ] = sweeps->reflections && !obstacle ? sweeps : NULL;
    lists[STREAM] = stills->count ? stills : NULL;
    if (!for_dials->reflections)
        note(exported, "there are no reflections",
             for_dials->count ? ", so only the crystals are written" : ", so no file is written");
    if (obstacle)
        note(exported, "unmerged.mtz is not written, since ", obstacle);
    if (of_sweeps && stills->count)
        note(exported, "DIALS does not mix sweeps and stills, so the stills are only in ",
             files[STREAM].name);
}

static bool write_files(const char *folder, const gathering *all, jf_exported *exported,
                        jf_error *error)
{
    const jf_measurements *lists[FILES];
    plan(all, lists, exported);
    if (lists[EXPT] && !jf_make_folders(folder, error))
        return false;
    bool is_sound = true;
    for (int i = 0; i < FILES; i++) {
        const jf_path path = jf_path_in(folder, files[i].name);
        jf_error later;
        if (!lists[i]) {
            if (access(path.text, F_OK) == 0)
                note(exported, files[i].name, " is an earlier run's");
        } else if (files[i].write(path.text, lists[i], is_sound ? error : &later)) {
            jf_note_exported(exported, files[i].name);
        } else if (is_sound) {
            is_sound = jf_fail_in(error, "%s", path.text);
        }
    }
    return is_sound;
}

bool jf_export(const char *folder, const jf_export_part *parts, size_t count, jf_exported *exported,
               jf_error *error)
{
    gathering all = {0};
    *exported = (jf_exported){0};
    const bool written =
        gather(&all, parts, count, error) && write_files(folder, &all, exported, error);
    free(all.frames_paths);
    free(all.sweeps.each);
    free(all.stills.each);
    return written;
}
