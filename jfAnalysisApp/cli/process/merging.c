/* The last step of `process`: its reflections, merged. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/process/job.h"
#include "io/export/measurement.h"
#include "merge/symmetry/lattice_group.h"

typedef struct feeding {
    jf_merging *merging;
    jf_buffer rows;
    jf_measurement sweeps[2]; /* the first, and the latest */
    size_t sweep_count;
} feeding;

/* On the axes of unmerged.mtz, so that merging that file indexes the crystal in the same way. */
static void set_as_exported(feeding *own, const jf_measured_crystal *measured,
                            jf_observed_crystal *crystal, size_t count)
{
    const size_t place = own->sweep_count++ > 0;
    own->sweeps[place] = jf_measurement_of(&measured->model, 0, NULL);
    jf_choose_settings(&(jf_measurements){own->sweeps, place + 1, 0});
    const jf_basis from = jf_axes_of_lattice(&crystal->model.lattice);
    const jf_basis to = jf_measurement_axes(&own->sweeps[place]);
    const jf_change change = jf_change_between(&from, &to);
    jf_observation *rows = own->rows.data;
    crystal->model.lattice = jf_lattice_of_axes(to, JF_CENTRING_P);
    for (jf_observation *row = rows; row < rows + count; row++) {
        int32_t hkl[3] = {row->hkl[0], row->hkl[1], row->hkl[2]};
        jf_reindex(&change, hkl, hkl);
        for (int i = 0; i < 3; i++)
            row->hkl[i] = (int16_t)hkl[i];
    }
}

static void name_sweep(jf_observed_crystal *crystal, const jf_process_input *input)
{
    char frames[JF_CRYSTAL_NAME_SIZE] = "";
    if (input->part.is_split || input->dataset.crystal_count > 1)
        snprintf(frames, sizeof frames, "frames %lld to %lld", (long long)crystal->first_frame,
                 (long long)crystal->first_frame + crystal->model.scan.frames - 1);
    jf_name_sweep(crystal, input->part.path, frames);
}

static bool add_crystal(feeding *own, const jf_process_input *input,
                        const jf_measured_crystal *measured, jf_error *error)
{
    jf_observed_crystal crystal = jf_observed_crystal_of(measured);
    if (measured->reflections == 0)
        return true;
    if (!jf_buffer_reserve(&own->rows, measured->reflections * sizeof(jf_observation), error))
        return false;
    const size_t count =
        jf_observe(measured, input->dataset.reflections + measured->first_reflection,
                   measured->reflections, own->rows.data);
    if (jf_rotates(&measured->model)) {
        set_as_exported(own, measured, &crystal, count);
        name_sweep(&crystal, input);
    }
    if (jf_progress_is_due(&own->merging->progress))
        jf_progress_say(&own->merging->progress, "Merging frame %d of %.50s",
                        measured->image_number, jf_last_part(input->part.path));
    return jf_merging_add(own->merging, &crystal, own->rows.data, count, error);
}

static bool merge(jf_process_job *job, jf_error *error)
{
    jf_merging *merging = &job->merging;
    const jf_process_input *end = job->inputs + job->input_count;
    feeding own = {.merging = merging};
    size_t rows = 0;
    for (const jf_process_input *each = job->inputs; job->rotates && each < end; each++)
        rows += each->dataset.reflection_count;
    bool is_sound = jf_merging_open(merging, job->call, rows, error);
    for (const jf_process_input *each = job->inputs; each < end; each++)
        for (size_t i = 0; is_sound && i < each->dataset.crystal_count; i++)
            is_sound = add_crystal(&own, each, &each->dataset.crystals[i], error);
    free(own.rows.data);
    is_sound = is_sound && jf_merging_finish(merging, &job->coverage, error);
    jf_progress_clear(&merging->progress);
    return is_sound;
}

/* The claim has cleared away our own, so any that is left is the user's. */
static bool check_names_are_free(const jf_call *call, jf_error *error)
{
    const char *name;
    for (size_t i = 0; (name = jf_merged_file_name(i)); i++)
        if (access(jf_path_in(call->out, name).text, F_OK) == 0)
            return jf_fail(error,
                           "%.200s/%s exists and jfanalyse did not write it, so it is kept; move "
                           "it or choose another --out",
                           call->out, name);
    return true;
}

static bool is_asked_for(const jf_call *call)
{
    return jf_call_sets(call, "MergeEnable") || jf_call_value(call, "SpaceGroup").text[0] ||
           jf_call_value(call, "MergeDMin").number > 0;
}

bool jf_merge_processed(jf_process_job *job, jf_exported *exported, jf_error *error)
{
    const jf_call *call = job->call;
    if (jf_call_number(call, "MergeEnable", true) == 0)
        return true;
    if (!merge(job, error)) {
        job->unmerged = *error;
    } else if (check_names_are_free(call, error)) {
        return jf_merging_save(&job->merging, exported, error);
    } else if (!is_asked_for(call)) {
        jf_complain(0, "warning: no merged files are written: %s", error->text);
    }
    return !is_asked_for(call) || jf_fail_in(error, "no merged files are written");
}
