#include "pipeline/intensities/harvest.h"

#include <stdlib.h>
#include <string.h>

void jf_harvest_open(jf_harvest *own, const jf_integrator_plan *plan)
{
    *own = (jf_harvest){.plan = plan};
    pthread_mutex_init(&own->lock, NULL);
}

void jf_harvest_close(jf_harvest *own)
{
    jf_dataset left;
    jf_harvest_hand_over(own, &left);
    jf_dataset_free(&left);
    pthread_mutex_destroy(&own->lock);
}

static void unlock_and_announce(jf_harvest *own)
{
    pthread_mutex_unlock(&own->lock);
    if (own->plan->announce)
        own->plan->announce(own->plan->context);
}

static void fail(jf_harvest *own, const jf_error *cause)
{
    if (!own->state.failure.text[0])
        own->state.failure = *cause;
}

static bool make_room(jf_harvest *own, size_t crystals, size_t reflections, size_t peaks)
{
    jf_integrator_state *state = &own->state;
    const double bytes =
        (double)(crystals * sizeof(jf_measured_crystal) +
                 reflections * sizeof(jf_whole_reflection) + peaks * sizeof(jf_still_peak));
    jf_error cause;
    state->is_full |= own->bytes + bytes > own->plan->dataset_bytes;
    if (state->is_full)
        return false;
    if (!jf_buffer_reserve(&own->crystals,
                           (state->crystals + crystals) * sizeof(jf_measured_crystal), &cause) ||
        !jf_buffer_reserve(&own->reflections,
                           (state->reflections + reflections + 1) * sizeof(jf_whole_reflection),
                           &cause) ||
        !jf_buffer_reserve(&own->peaks, (own->peak_count + peaks + 1) * sizeof(jf_still_peak),
                           &cause))
        return fail(own, &cause), false;
    own->bytes += bytes;
    return true;
}

static jf_measured_crystal *last_crystal(const jf_harvest *own)
{
    return (jf_measured_crystal *)own->crystals.data + own->state.crystals - 1;
}

/* They are the last crystal's. */
static void append(jf_harvest *own, const jf_whole_reflection *wholes, size_t count)
{
    jf_integrator_state *state = &own->state;
    jf_measured_crystal *crystal = last_crystal(own);
    jf_whole_reflection *to = (jf_whole_reflection *)own->reflections.data + state->reflections;
    for (size_t i = 0; i < count; i++)
        to[i] = wholes[i], to[i].crystal = (uint32_t)(state->crystals - 1);
    state->reflections += count;
    crystal->reflections = state->reflections - crystal->first_reflection;
    state->d_min = crystal->d_min, state->mosaicity = crystal->mosaicity;
}

static void add_still(jf_harvest *own, int64_t place, const jf_result *result)
{
    const jf_still_crystals *still = result->still;
    const size_t peaks = (size_t)result->scalars.spots;
    jf_still_peak *to = (jf_still_peak *)own->peaks.data + own->peak_count;
    for (const jf_spot *spot = result->spots; spot < result->spots + peaks; spot++)
        *to++ = (jf_still_peak){(float)spot->x, (float)spot->y, spot->d, (float)spot->intensity};
    for (const jf_measured_crystal *from = still->crystals; from < still->crystals + still->count;
         from++) {
        own->state.crystals++;
        jf_measured_crystal *crystal = last_crystal(own);
        *crystal = *from;
        crystal->place = place, crystal->collection = result->scalars.collection;
        crystal->image_number = result->scalars.image_number;
        crystal->first_peak = own->peak_count, crystal->peaks = peaks;
        crystal->first_reflection = own->state.reflections;
        append(own, still->reflections + from->first_reflection, from->reflections);
    }
    own->peak_count += peaks;
    own->state.frames++;
    own->state.spot_width = still->spot_width, own->state.rmsd = result->scalars.index.residual;
}

void jf_harvest_still(jf_harvest *own, int64_t place, const jf_result *result)
{
    const jf_measured_crystal *last = &result->still->crystals[result->still->count - 1];
    pthread_mutex_lock(&own->lock);
    if (make_room(own, (size_t)result->still->count, last->first_reflection + last->reflections,
                  (size_t)result->scalars.spots))
        add_still(own, place, result);
    unlock_and_announce(own);
}

static bool begin_sweep(jf_harvest *own)
{
    jf_error cause;
    if (!make_room(own, 1, 0, 0))
        return false;
    jf_crystal_path *path = jf_allocate(1, sizeof *path, &cause);
    if (!path)
        return fail(own, &cause), false;
    own->bytes += sizeof *path;
    own->state.crystals++;
    *last_crystal(own) =
        (jf_measured_crystal){.path = path, .first_reflection = own->state.reflections};
    return true;
}

static void renew_sweep(jf_measured_crystal *kept, const jf_measured_crystal *fresh)
{
    const jf_measured_crystal before = *kept;
    *kept = *fresh;
    kept->first_reflection = before.first_reflection, kept->reflections = before.reflections;
    kept->path = memcpy(before.path, fresh->path, sizeof *fresh->path);
}

void jf_harvest_sweep(jf_harvest *own, const jf_measured_crystal *crystal,
                      const jf_whole_reflection *wholes, size_t count,
                      const jf_integrator_state *figures)
{
    jf_integrator_state *state = &own->state;
    pthread_mutex_lock(&own->lock);
    if ((state->crystals > 0 && last_crystal(own)->place == crystal->place) || begin_sweep(own)) {
        renew_sweep(last_crystal(own), crystal);
        if (make_room(own, 0, count, 0)) {
            append(own, wholes, count);
            state->frames += figures->frames;
            state->spot_width = figures->spot_width, state->rmsd = figures->rmsd;
        }
    }
    unlock_and_announce(own);
}

void jf_count_frames_left_out(jf_harvest *own, uint64_t without_lattice, uint64_t not_kept)
{
    pthread_mutex_lock(&own->lock);
    own->state.without_lattice += without_lattice, own->state.not_kept += not_kept;
    pthread_mutex_unlock(&own->lock);
}

void jf_note_failure(jf_harvest *own, const jf_error *cause)
{
    pthread_mutex_lock(&own->lock);
    fail(own, cause);
    pthread_mutex_unlock(&own->lock);
}

void jf_note_complete(jf_harvest *own)
{
    pthread_mutex_lock(&own->lock);
    own->state.is_complete = true;
    unlock_and_announce(own);
}

jf_integrator_state jf_harvest_state(jf_harvest *own)
{
    pthread_mutex_lock(&own->lock);
    const jf_integrator_state state = own->state;
    pthread_mutex_unlock(&own->lock);
    return state;
}

size_t jf_harvest_read(jf_harvest *own, size_t from, jf_whole_reflection *rows, size_t capacity)
{
    pthread_mutex_lock(&own->lock);
    const jf_whole_reflection *all = own->reflections.data;
    const size_t count =
        all && from < own->state.reflections ? JF_MIN(own->state.reflections - from, capacity) : 0;
    if (count > 0)
        memcpy(rows, all + from, count * sizeof *rows);
    pthread_mutex_unlock(&own->lock);
    return count;
}

jf_measured_crystal jf_harvest_crystal(jf_harvest *own, size_t number)
{
    jf_measured_crystal crystal = {0};
    pthread_mutex_lock(&own->lock);
    if (own->crystals.data && number < own->state.crystals)
        crystal = ((const jf_measured_crystal *)own->crystals.data)[number];
    pthread_mutex_unlock(&own->lock);
    crystal.path = NULL;
    return crystal;
}

void jf_harvest_hand_over(jf_harvest *own, jf_dataset *dataset)
{
    pthread_mutex_lock(&own->lock);
    *dataset = (jf_dataset){own->crystals.data, own->reflections.data, own->peaks.data, 0, 0, 0};
    if (own->crystals.data) {
        dataset->crystal_count = own->state.crystals;
        dataset->reflection_count = own->state.reflections;
        dataset->peak_count = own->peak_count;
    }
    own->crystals = own->reflections = own->peaks = (jf_buffer){0};
    pthread_mutex_unlock(&own->lock);
}
