/* jfanalyse merge: from unmerged MTZ files or CrystFEL streams to merged data. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/merge/merging.h"
#include "cli/session.h"
#include "io/seal.h"
#include "io/stream/reader.h"
#include "io/unmerged/unmerged.h"

static const char help[] =
    "Usage: jfanalyse merge FILE ... [Name=Value ...] --out DIR\n\n"
    "Finds the space group of unmerged reflections, and scales and merges them. The files are\n"
    "unmerged MTZ files with sweeps of one crystal, or CrystFEL streams of stills, from any\n"
    "program. It writes merged.mtz, merge_shells.csv, summary.json, and a table by frame or\n"
    "by crystal.\n\n"
    "  --out DIR  the folder for the results; it is made if need be, and may hold the files\n";

static const char *const settings[] = {"SpaceGroup",
                                       "MergeDMin",
                                       "MergeMemory",
                                       "GoalCompleteness",
                                       "GoalMultiplicity",
                                       "GoalResolution",
                                       "MinZeta",
                                       "SerialSplitAttribute",
                                       "Polarisation",
                                       "PolarisationNormalX",
                                       "PolarisationNormalY",
                                       "PolarisationNormalZ",
                                       "CpuThreads",
                                       "Backend",
                                       "Devices",
                                       NULL};

enum { BYTES_A_ROW = 64 }; /* of a usual MTZ file */

typedef struct merge_job {
    const jf_call *call;
    jf_merging merging;
    bool has_streams;
    size_t bytes, rows, left_out, crystals, split_crystals, damages;
    jf_error damage; /* the first in a stream */
} merge_job;

/* A file that is neither is refused. */
static bool tell_kind(const char *path, bool *is_stream, size_t *bytes, jf_error *error)
{
    char start[8];
    const int descriptor = jf_open_regular(path, bytes, error);
    if (descriptor < 0)
        return false;
    close(descriptor);
    jf_read_start(path, start, sizeof start);
    *is_stream = strncmp(start, "MTZ ", 4) != 0;
    if (*bytes == 0)
        return jf_fail(error, "the file is empty");
    if (strncmp(start, "\x89HDF", 4) == 0)
        return jf_fail(error, "it is an HDF5 file, not an MTZ file or a stream; jfanalyse process "
                              "takes frames, and dials.export makes an MTZ file of reflections");
    jf_stream_reader *reader = *is_stream ? jf_stream_open(path, NULL, error) : NULL;
    jf_stream_close(reader);
    if (!*is_stream || reader)
        return true;
    return strstr(error->text, "no CrystFEL stream") &&
           jf_fail(error, "it is not an MTZ file, nor a CrystFEL stream");
}

static bool is_copy(const char *one, const char *other)
{
    uint64_t a, b;
    return jf_file_checksum(one, &a) && jf_file_checksum(other, &b) && a == b;
}

static bool check_file(merge_job *job, size_t which, size_t *sizes, jf_error *error)
{
    const char *const *paths = job->call->inputs, *path = paths[which];
    bool is_stream;
    if (!tell_kind(path, &is_stream, &sizes[which], error))
        return jf_fail_in(error, "%s", path);
    if (which > 0 && is_stream != job->has_streams)
        return jf_fail(error, "%.200s is an MTZ file and %.200s is a stream: merge them apart",
                       is_stream ? paths[0] : path, is_stream ? path : paths[0]);
    for (size_t i = 0; i < which; i++)
        if (sizes[i] == sizes[which] && is_copy(paths[i], path))
            return jf_fail(error, "%.200s is a copy of %.200s, so its reflections are given twice",
                           path, paths[i]);
    job->has_streams = is_stream, job->bytes += sizes[which];
    return true;
}

static bool survey(merge_job *job, jf_error *error)
{
    size_t *sizes = jf_allocate(job->call->input_count, sizeof *sizes, error);
    bool is_sound = sizes && jf_call_check_repeats(job->call, error);
    for (size_t i = 0; is_sound && i < job->call->input_count; i++)
        is_sound = check_file(job, i, sizes, error);
    free(sizes);
    return is_sound;
}

static bool add_crystal(merge_job *job, const jf_observed_crystal *crystal,
                        const jf_observation *rows, size_t count, jf_error *error)
{
    job->crystals++, job->split_crystals += crystal->state >= 0, job->rows += count;
    return jf_merging_add(&job->merging, crystal, rows, count, error);
}

static bool add_mtz(merge_job *job, const char *path, jf_error *error)
{
    jf_unmerged file;
    jf_progress_say(&job->merging.progress, "Reading %.60s", jf_last_part(path));
    bool is_sound = jf_unmerged_read(path, &file, error);
    for (size_t i = 0, first = 0; is_sound && i < file.count; first = file.ends[i++]) {
        jf_observed_crystal crystal = file.crystals[i];
        jf_name_sweep(&crystal, path, file.count > 1 ? file.crystals[i].name : "");
        is_sound = add_crystal(job, &crystal, file.rows + first, file.ends[i] - first, error);
    }
    job->left_out += file.left_out;
    jf_unmerged_free(&file);
    return is_sound;
}

static jf_stream_reader *open_stream(const jf_call *call, const char *path,
                                     const jf_value *split_by, jf_error *error)
{
    const jf_stream_options options = {split_by->text, jf_call_value(call, "Polarisation").number,
                                       jf_vec(jf_call_value(call, "PolarisationNormalX").number,
                                              jf_call_value(call, "PolarisationNormalY").number,
                                              jf_call_value(call, "PolarisationNormalZ").number)};
    return jf_stream_open(path, &options, error);
}

/* Damage costs only the chunks that have it. */
static bool add_stream(merge_job *job, const char *path, jf_error *error)
{
    const jf_value split_by = jf_call_value(job->call, "SerialSplitAttribute");
    jf_stream_reader *reader = open_stream(job->call, path, &split_by, error);
    jf_stream_crystal next;
    jf_error damage;
    bool is_sound = reader != NULL;
    for (jf_stream_step step;
         is_sound && (step = jf_stream_next(reader, &next, &damage)) != JF_STREAM_END;) {
        if (step == JF_STREAM_CRYSTAL)
            is_sound = add_crystal(job, &next.crystal, next.rows, next.count, error);
        else if (job->damages++ == 0)
            jf_error_set(&job->damage, "%s: %s", path, damage.text);
        if (jf_progress_is_due(&job->merging.progress))
            jf_progress_say(&job->merging.progress, "Crystal %zu, %.0f%% of %.40s", job->crystals,
                            100 * jf_stream_progress(reader), jf_last_part(path));
    }
    if (is_sound && jf_stream_chunks(reader) == 0 && job->damages++ == 0)
        jf_error_set(&job->damage, "%s: the stream ends before its first chunk, as if cut off",
                     path);
    jf_stream_close(reader);
    return is_sound;
}

static bool add_files(merge_job *job, jf_error *error)
{
    const jf_call *call = job->call;
    for (size_t i = 0; i < call->input_count; i++)
        if (!(job->has_streams ? add_stream : add_mtz)(job, call->inputs[i], error))
            return jf_fail_in(error, "%s", call->inputs[i]);
    jf_progress_clear(&job->merging.progress);
    return true;
}

static bool finish(merge_job *job, jf_error *error)
{
    if (job->crystals == 0)
        return jf_fail(error, "the stream has no crystal with reflections");
    if (jf_call_value(job->call, "SerialSplitAttribute").text[0] && !job->split_crystals)
        jf_warn_once(job->call, "no crystal has the header that SerialSplitAttribute names");
    return jf_merging_finish(&job->merging, NULL, error);
}

static bool explain_damage(const merge_job *job, const char *outcome, jf_error *error)
{
    char others[64] = "";
    if (job->damages > 1)
        snprintf(others, sizeof others, "; %zu more places are damaged", job->damages - 1);
    return jf_fail(error, "%s%s; %s", job->damage.text, others, outcome);
}

static void print_summary(const merge_job *job, const char *files)
{
    const size_t count = job->call->input_count;
    printf("Read:        %zu reflections from %zu file%s", job->rows, count, count > 1 ? "s" : "");
    printf(job->left_out ? "; %zu more are flagged, incomplete or without an intensity\n" : "\n",
           job->left_out);
    jf_print_merged(&job->merging);
    printf("Results in:  %s (%s)\n", job->call->out, files);
}

/* Earlier results stay until there are new ones. */
static bool merge(merge_job *job, jf_error *error)
{
    jf_merging *merging = &job->merging;
    jf_exported exported = {0};
    if (!survey(job, error) ||
        !jf_merging_open(merging, job->call, job->has_streams ? 0 : job->bytes / BYTES_A_ROW,
                         error) ||
        !add_files(job, error))
        return false;
    if (!finish(job, error)) {
        const jf_error cause = *error;
        return job->damages > 0 && explain_damage(job, cause.text, error);
    }
    if (!jf_claim_merged(job->call, error) || !jf_merging_save(merging, &exported, error))
        return false;
    print_summary(job, exported.files);
    return job->damages == 0 || explain_damage(job, "the whole crystals are merged", error);
}

static bool perform(const jf_call *call, jf_error *error)
{
    merge_job job = {.call = call};
    const bool done = merge(&job, error);
    jf_merging_close(&job.merging);
    return done;
}

int jf_merge_command(int argc, char **argv)
{
    return jf_command_main(
        &(jf_command){
            .help = help, .takes_several = true, .perform = perform, .relevant = settings},
        argc, argv);
}
