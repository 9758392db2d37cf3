/* Stills are indexed with no cell until enough have a lattice. The cell that most of those share is
 * then the known one for all, which gives them one setting and indexes weaker ones. */
#include <stdatomic.h>
#include <string.h>

#include "cli/process/job.h"

/* Each pass takes frames from all over the files, so many times as many as the one before. */
enum { FIRST_FRAMES = 64, GROWTH = 8, ENOUGH_LATTICES = 16, MOST_LATTICES = 128 };
static const double alike = 3; /* per cent and degrees */

typedef struct vote {
    jf_crystal crystal;
    jf_basis axes, reduced;
} vote;

typedef struct search {
    jf_process_job *job;
    jf_frames_seen seen;
    jf_error unread; /* why the first frame that was not analysed was not */
    atomic_size_t count;
    vote votes[MOST_LATTICES];
} search;

typedef bool likeness(const vote *one, const vote *other);

static void observe(void *context, const jf_result *result)
{
    search *own = context;
    jf_see_frame(&own->seen, result);
    if (!result->scalars.index.indexed || own->count == MOST_LATTICES)
        return;
    const jf_lattice *lattice = &result->found.lattice;
    own->votes[own->count] =
        (vote){result->crystals[0], jf_axes_of_lattice(lattice), jf_reduced_axes(lattice)};
    own->count++;
}

static bool sample_frames(search *own, jf_pass *pass, uint32_t first, uint32_t stride,
                          jf_error *error)
{
    jf_playback *playback = &pass->playback;
    playback->session.observe = observe, playback->session.observer = own;
    if (!jf_pass_begin(pass, own->job, error))
        return false;
    for (uint64_t i = first; i < playback->count && own->count < MOST_LATTICES &&
                             jf_session_wait_for_room(&playback->session);
         i += stride)
        jf_playback_submit(playback, (uint32_t)i);
    if (!jf_pass_end(pass, own->job, error))
        return false;
    if (!own->unread.text[0])
        jf_playback_check_frames(playback, &own->unread);
    return true;
}

static bool sample_files(search *own, uint32_t stride, jf_error *error)
{
    jf_process_job *job = own->job;
    bool is_sound = true;
    uint64_t before = 0;
    own->count = 0;
    own->seen = (jf_frames_seen){0};
    job->progress = jf_progress_start((job->frames - 1) / stride + 1);
    job->progress.step = "Finding the cell: frame";
    for (size_t i = 0; is_sound && i < job->input_count && own->count < MOST_LATTICES; i++) {
        const uint32_t first = (uint32_t)((stride - before % stride) % stride);
        jf_pass pass;
        before += job->inputs[i].part.frames;
        if (first >= job->inputs[i].part.frames)
            continue;
        is_sound = jf_pass_open(&pass, job, job->inputs[i].part, JF_SEARCH, error) &&
                   sample_frames(own, &pass, first, stride, error);
        jf_pass_close(&pass);
    }
    return is_sound;
}

static bool has_same_lattice(const vote *one, const vote *other)
{
    const jf_basis axes = jf_axes_like(&one->reduced, &other->reduced);
    return jf_cell_difference(&axes, &other->reduced) <= alike;
}

static bool has_same_setting(const vote *one, const vote *other)
{
    return strcmp(one->crystal.bravais, other->crystal.bravais) == 0 &&
           one->crystal.centring == other->crystal.centring &&
           jf_cell_difference(&one->axes, &other->axes) <= alike;
}

/* A rich still is surer of its cell, but one must not outvote many. */
static double weight_of(const vote *own)
{
    return sqrt(own->crystal.spots);
}

static double support_for(const search *own, const vote *candidate, likeness *is_alike)
{
    double support = 0;
    for (const vote *each = own->votes; each < own->votes + own->count; each++)
        support += is_alike(each, candidate) ? weight_of(each) : 0;
    return support;
}

/* Keeps the largest group of those that are alike. */
static void keep_majority(search *own, likeness *is_alike)
{
    vote best = own->votes[0];
    double most = 0;
    for (const vote *each = own->votes; each < own->votes + own->count; each++) {
        const double support = support_for(own, each, is_alike);
        if (support > most)
            most = support, best = *each;
    }
    size_t kept = 0;
    for (size_t i = 0; i < own->count; i++)
        if (is_alike(&own->votes[i], &best))
            own->votes[kept++] = own->votes[i];
    own->count = kept;
}

static jf_known_cell mean_cell(const search *own)
{
    jf_cell_mean mean = {0};
    for (const vote *each = own->votes; each < own->votes + own->count; each++)
        jf_add_cell(&mean, each->crystal.cell, weight_of(each));
    return (jf_known_cell){mean.cell,
                           (int32_t)jf_centring_of_letter(own->votes[0].crystal.centring)};
}

static void agree_on_cell(search *own)
{
    jf_process_job *job = own->job;
    const size_t all = own->count;
    keep_majority(own, has_same_lattice);
    if (10 * own->count < 9 * all)
        jf_warn_once(job->call,
                     "%zu of %zu stills that were tried have another cell than the most; such "
                     "stills are left out, unless CellA and so on choose theirs",
                     all - own->count, all);
    keep_majority(own, has_same_setting);
    job->found = mean_cell(own);
    job->has_found_cell = true, job->needs_cell = false;
}

static bool explain_no_cell(const search *own, jf_error *error)
{
    const jf_call *call = own->job->call;
    *error = own->seen.analysed ? jf_explain_no_lattice(own->job, &own->seen) : own->unread;
    return jf_fail_in(error, "%s%s", call->input, call->input_count > 1 ? " and the others" : "");
}

bool jf_find_cell_of_stills(jf_process_job *job, jf_error *error)
{
    search own = {.job = job};
    uint32_t stride = JF_MAX(job->frames / FIRST_FRAMES, 1);
    for (bool is_last = false; !is_last; stride = JF_MAX(stride / GROWTH, 1)) {
        if (!sample_files(&own, stride, error))
            return false;
        is_last = stride == 1 || own.count >= ENOUGH_LATTICES;
    }
    if (own.count == 0)
        return explain_no_cell(&own, error);
    agree_on_cell(&own);
    return true;
}
