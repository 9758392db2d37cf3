#include "io/joined_list.h"

#include <stdlib.h>

static const jf_scan in_frames = {.step = 1};

/* A spot that is centred on its frame lies on no other. */
static bool take_as_listed(const jf_spot_list *list, jf_joined_list *joined, jf_error *error)
{
    if (!(joined->spots = jf_allocate(list->count, sizeof *joined->spots, error)))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        const jf_peak peak = jf_listed_peak(list, i, in_frames);
        joined->spots[i] = (jf_joined){peak, peak.angle == list->spots[i].frame + 0.5, .part = i};
        joined->owners[i] = i;
    }
    joined->count = list->count;
    return true;
}

static jf_part part_of(const jf_spot_list *list, size_t spot)
{
    const jf_peak peak = jf_listed_peak(list, spot, in_frames);
    if (list->form == JF_LIST_OF_PIXELS)
        return jf_part_of_pixel(peak.x, peak.y, peak.intensity);
    jf_part part = jf_part_of_spot(&(jf_spot){peak.x, peak.y, .pixels = 0});
    part.intensity = peak.intensity;
    return part;
}

static bool join_frames(const jf_spot_list *list, jf_frame_order order, jf_part *parts,
                        jf_joiner *joiner, jf_error *error)
{
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        const int32_t frame = list->spots[first].frame;
        for (; end < list->count && list->spots[end].frame == frame; end++)
            parts[end - first] = part_of(list, end);
        if (first > 0 &&
            (list->spots[first - 1].frame != frame - 1 || !order.follows(order.context, frame)))
            jf_joiner_end(joiner);
        if (!jf_joiner_add(joiner,
                           &(jf_parts){parts, end - first, frame + 0.5,
                                       .are_pixels = list->form == JF_LIST_OF_PIXELS},
                           error))
            return false;
    }
    jf_joiner_end(joiner);
    return true;
}

static bool join_parts(const jf_spot_list *list, jf_frame_order order, jf_joined_list *joined,
                       jf_error *error)
{
    jf_joiner joiner = {.links = joined->owners};
    jf_part *parts = jf_allocate(list->count, sizeof *parts, error);
    const bool is_joined = parts && join_frames(list, order, parts, &joiner, error);
    joined->spots = joiner.ended.data, joined->count = joiner.ended_count;
    joiner.ended.data = NULL;
    jf_joiner_free(&joiner);
    free(parts);
    return is_joined;
}

static int by_angle(const void *one, const void *other)
{
    const jf_joined *a = one, *b = other;
    return a->peak.angle != b->peak.angle ? (a->peak.angle > b->peak.angle ? 1 : -1)
                                          : (a->part > b->part) - (a->part < b->part);
}

/* Each owner is an earlier part or the part itself, and becomes a place among the spots. */
static bool find_owners(size_t parts, jf_joined_list *joined, jf_error *error)
{
    size_t *places = jf_allocate(parts, sizeof *places, error), *owners = joined->owners;
    if (!places)
        return false;
    if (joined->count > 0)
        qsort(joined->spots, joined->count, sizeof *joined->spots, by_angle);
    for (size_t i = 0; i < joined->count; i++)
        places[joined->spots[i].part] = i;
    for (size_t i = 0; i < parts; i++)
        owners[i] = owners[i] == i ? places[i] : owners[owners[i]];
    free(places);
    return true;
}

bool jf_join_list(const jf_spot_list *list, jf_frame_order order, jf_joined_list *joined,
                  jf_error *error)
{
    *joined = (jf_joined_list){.owners = jf_allocate(list->count, sizeof(size_t), error)};
    return joined->owners &&
           (list->form == JF_LIST_OF_WHOLE_SPOTS ? take_as_listed(list, joined, error)
                                                 : join_parts(list, order, joined, error)) &&
           find_owners(list->count, joined, error);
}

void jf_joined_list_free(jf_joined_list *joined)
{
    free(joined->spots), free(joined->owners);
}

bool jf_join_pixels(jf_spot_list *list, jf_frame_order order, jf_error *error)
{
    jf_joined_list joined;
    const bool is_joined = jf_join_list(list, order, &joined, error);
    if (is_joined)
        jf_spot_list_replace(list, joined.spots, joined.count);
    jf_joined_list_free(&joined);
    return is_joined;
}
