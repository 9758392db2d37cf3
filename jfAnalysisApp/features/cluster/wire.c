#include "features/cluster/wire.h"

#include <stdlib.h>
#include <string.h>

#include "io/seal.h"

_Static_assert(offsetof(jf_remote_result, digest) + sizeof(jf_digest) == sizeof(jf_remote_result),
               "the lists must follow the digest");

uint64_t jf_wire_layout(const jf_param_table *table)
{
    const uint64_t sizes[] = {sizeof(jf_results_reply),  sizeof(jf_sums_reply),
                              sizeof(jf_digest),         sizeof(jf_spot),
                              jf_param_count(table),     sizeof(jf_scalars),
                              sizeof(jf_still_crystals), sizeof(jf_whole_reflection)};
    return jf_checksum(jf_checksum(0xCBF29CE484222325U, JF_VERSION, sizeof JF_VERSION), sizes,
                       sizeof sizes);
}

static size_t area_count(const jf_digest *digest)
{
    return digest->has_areas ? JF_AREAS : 0;
}

static const jf_moments *areas_of(const jf_remote_result *remote)
{
    return (const jf_moments *)(remote + 1);
}

static const jf_spot *spots_of(const jf_remote_result *remote)
{
    return (const jf_spot *)(areas_of(remote) + area_count(&remote->digest));
}

static size_t bytes_before_still(const jf_digest *digest)
{
    return area_count(digest) * sizeof(jf_moments) +
           (size_t)digest->scalars.spots *
               (sizeof(jf_spot) + (digest->has_millers ? sizeof(jf_miller) : 0));
}

static size_t list_bytes(const jf_digest *digest)
{
    const size_t still =
        sizeof(jf_still_crystals) + digest->still_reflections * sizeof(jf_whole_reflection);
    return bytes_before_still(digest) + (digest->has_still ? still : 0);
}

static jf_still_crystals *still_of(const jf_remote_result *remote)
{
    return (jf_still_crystals *)((const char *)(remote + 1) + bytes_before_still(&remote->digest));
}

static uint32_t reflections_of(const jf_still_crystals *still)
{
    const jf_measured_crystal *last = &still->crystals[still->count - 1];
    return (uint32_t)(last->first_reflection + last->reflections);
}

static void pack_still(jf_remote_result *remote, const jf_still_crystals *still)
{
    jf_still_crystals *own = still_of(remote);
    *own = *still;
    own->reflections = memcpy(own + 1, still->reflections,
                              remote->digest.still_reflections * sizeof *still->reflections);
}

static jf_remote_result *new_remote(const jf_digest *digest, jf_error *error)
{
    jf_remote_result *remote = jf_allocate(1, sizeof *remote + list_bytes(digest), error);
    if (remote) {
        remote->bytes = sizeof *digest + list_bytes(digest);
        remote->digest = *digest;
    }
    return remote;
}

/* As a worker would get it over the network, in seconds since 1990. */
static double network_stamp(const jf_frame *frame)
{
    return frame->epics_seconds ? frame->epics_seconds + 1e-9 * frame->epics_nanoseconds
                                : frame->time_stamp;
}

jf_remote_result *jf_remote_result_pack(const jf_result *result, bool with_still, jf_error *error)
{
    const jf_frame *frame = &result->frame;
    const size_t count = (size_t)result->scalars.spots;
    jf_digest digest = {.arrived = result->arrived,
                        .time_stamp = network_stamp(frame),
                        .place = frame->has_place ? frame->place : NAN,
                        .split = frame->has_split ? frame->split : NAN,
                        .collection = frame->has_collection ? frame->collection : NAN,
                        .serial = result->place.shared_serial,
                        .repeat = frame->repeat,
                        .sought_spots = result->sought_spots,
                        .has_geometry = result->has_geometry,
                        .doubts_geometry = result->doubts_geometry,
                        .background_centre = result->background_centre,
                        .has_millers = result->millers != NULL,
                        .has_areas = result->areas && result->turns,
                        .has_still = with_still && result->still,
                        .window = result->window,
                        .geometry = result->geometry,
                        .scalars = result->scalars};
    memcpy(digest.crystals, result->crystals, sizeof digest.crystals);
    digest.still_reflections = digest.has_still ? reflections_of(result->still) : 0;
    jf_remote_result *remote = new_remote(&digest, error);
    if (remote && digest.has_still)
        pack_still(remote, result->still);
    if (remote && digest.has_areas)
        memcpy(remote + 1, result->areas, JF_AREAS * sizeof(jf_moments));
    if (!remote || count == 0)
        return remote;
    jf_spot *spots = memcpy((jf_spot *)spots_of(remote), result->spots, count * sizeof *spots);
    if (result->millers)
        memcpy(spots + count, result->millers, count * sizeof *result->millers);
    return remote;
}

bool jf_bytes_take(jf_bytes *rest, void *to, size_t count, jf_error *error)
{
    if (count > rest->count)
        return jf_fail(error, "the message is cut short");
    if (count > 0)
        memcpy(to, rest->data, count);
    *rest = (jf_bytes){(const char *)rest->data + count, rest->count - count};
    return true;
}

static bool is_sound(const jf_digest *digest, size_t bytes_left)
{
    const jf_scalars *scalars = &digest->scalars;
    const jf_window window = digest->window;
    const bool has_window = window.width > 0 && window.width <= JF_MAX_SIDE && window.height > 0 &&
                            window.height <= JF_MAX_SIDE;
    return jf_is_within_reach(digest->background_centre) && isfinite(digest->arrived) &&
           isfinite(digest->time_stamp) && scalars->status >= 0 &&
           scalars->status <= JF_FRAME_SKIPPED && scalars->spots >= 0 &&
           list_bytes(digest) <= bytes_left && scalars->index.lattices >= 0 &&
           scalars->index.lattices <= JF_MAX_LATTICES && (has_window || !digest->sought_spots);
}

/* Sums of intensities, and the places of spots in images, rely on these bounds. */
static bool are_sound(const jf_spot *spots, int32_t count)
{
    const int64_t brightest = (int64_t)JF_MAX_PIXELS * INT32_MAX;
    for (const jf_spot *spot = spots; count-- > 0; spot++)
        if (!(spot->x >= 0 && spot->x <= JF_MAX_SIDE && spot->y >= 0 && spot->y <= JF_MAX_SIDE &&
              spot->d >= 0 && spot->intensity >= -brightest && spot->intensity <= brightest))
            return false;
    return true;
}

static bool has_sound_areas(const jf_remote_result *remote)
{
    const jf_moments *areas = areas_of(remote);
    for (size_t i = 0; i < area_count(&remote->digest); i++)
        if (areas[i].count < 0 || areas[i].count > 1 << 16 ||
            fabs((double)areas[i].sum) > (double)areas[i].count * JF_MAX_COUNTS)
            return false;
    return true;
}

static bool is_sound_crystal(const jf_measured_crystal *crystal)
{
    const jf_model *model = &crystal->model;
    jf_error cause;
    return model->scan.step == 0 && model->lattice.centring >= 0 &&
           model->lattice.centring <= JF_CENTRING_R && crystal->bravais >= 0 &&
           crystal->bravais <= JF_CUBIC_F && crystal->split >= 0 && crystal->split <= 2 &&
           jf_geometry_check(&model->geometry, &cause) && jf_lattice_check(&model->lattice, &cause);
}

/* Its pointers were the sender's. */
static bool adopt_still(jf_remote_result *remote)
{
    jf_still_crystals *still = still_of(remote);
    const size_t all = remote->digest.still_reflections;
    size_t count = 0;
    if (still->count < 1 || still->count > JF_MAX_LATTICES)
        return false;
    still->reflections = (const jf_whole_reflection *)(still + 1);
    for (jf_measured_crystal *each = still->crystals; each < still->crystals + still->count;
         each++) {
        if (each->first_reflection != count || each->reflections > all || !is_sound_crystal(each))
            return false;
        each->path = NULL;
        count += each->reflections;
    }
    return count == all;
}

jf_remote_result *jf_remote_result_take(jf_bytes *rest, jf_error *error)
{
    jf_digest digest;
    if (!jf_bytes_take(rest, &digest, sizeof digest, error))
        return NULL;
    jf_error_set(error, "the message is damaged");
    jf_remote_result *remote = is_sound(&digest, rest->count) ? new_remote(&digest, error) : NULL;
    if (remote && jf_bytes_take(rest, remote + 1, list_bytes(&digest), error) &&
        has_sound_areas(remote) && are_sound(spots_of(remote), digest.scalars.spots) &&
        (!digest.has_still || adopt_still(remote)))
        return remote;
    free(remote);
    return NULL;
}

void jf_remote_result_unpack(const jf_remote_result *remote, jf_result *result)
{
    const jf_digest *digest = &remote->digest;
    const jf_spot *spots = spots_of(remote);
    const jf_miller *millers = (const jf_miller *)(spots + digest->scalars.spots);
    *result = (jf_result){.frame = {.id = digest->scalars.frame_id,
                                    .time_stamp = digest->time_stamp,
                                    .width = digest->window.width,
                                    .height = digest->window.height,
                                    .repeat = digest->repeat != 0,
                                    .has_place = isfinite(digest->place),
                                    .has_split = isfinite(digest->split),
                                    .has_collection = isfinite(digest->collection),
                                    .collection = digest->collection,
                                    .place = digest->place,
                                    .split = digest->split},
                          .scalars = digest->scalars,
                          .areas = digest->has_areas ? areas_of(remote) : NULL,
                          .spots = spots,
                          .millers = digest->has_millers ? millers : NULL,
                          .still = digest->has_still ? still_of(remote) : NULL,
                          .device = JF_ON_CPU,
                          .families = JF_IMAGE_LISTS,
                          .sought_spots = digest->sought_spots != 0,
                          .has_geometry = digest->has_geometry != 0,
                          .doubts_geometry = digest->doubts_geometry != 0,
                          .background_centre = digest->background_centre,
                          .geometry = digest->geometry,
                          .window = digest->window};
    memcpy(result->crystals, digest->crystals, sizeof result->crystals);
    for (jf_crystal *crystal = result->crystals; crystal < result->crystals + JF_MAX_LATTICES;)
        crystal++->bravais[2] = '\0';
}

void jf_remote_results_free(jf_remote_result *first)
{
    for (jf_remote_result *next; first; first = next) {
        next = first->next;
        free(first);
    }
}
