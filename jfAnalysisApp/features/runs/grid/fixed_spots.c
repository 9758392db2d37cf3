#include "features/runs/grid/fixed_spots.h"

enum { LEAST_FRAMES = 12, LEAST_FRAMES_IF_ABRUPT = 4, LISTED_FRAMES = 4 };
enum { PER_CENT = 100 };
enum { LEAST_SOFT_SPOTS = 3, ABRUPT_SPOTS_A_SOFT_ONE = 12 };
/* A crystal's spot may cover a hot cluster on some frames. */
static const float steady_ratio = 1.5F, least_presence = 0.8F, least_presence_under_ice = 0.5F;

/* Suspects that were there until the same frame. */
typedef struct group {
    int32_t until, least_seen;
    int32_t members, edges[JF_EDGE_ABRUPT + 1];
} group;

/* An outage or ice may hide a suspect, so such a frame says nothing against it. */
static bool is_clear(const jf_fixed_spots *fixed, jf_frame_order frames, int32_t frame)
{
    const jf_grid_cell *cell = frames.cells[frame];
    return cell->readable >= fixed->least_readable && (fixed->is_all_icy || !cell->is_icy);
}

static bool is_all_icy(jf_frame_order frames)
{
    int32_t free_of_ice = 0;
    for (int32_t frame = 0; frame < frames.count; frame++)
        free_of_ice += !frames.cells[frame]->is_icy;
    return free_of_ice < JF_MIN(LEAST_FRAMES, frames.count);
}

/* A little under what enough frames reach. */
static float least_readable(jf_frame_order frames)
{
    int32_t counts[PER_CENT + 1] = {0}, level = PER_CENT;
    for (int32_t frame = 0; frame < frames.count; frame++)
        counts[lroundf(PER_CENT * frames.cells[frame]->readable)]++;
    for (int32_t wanted = JF_MIN(LEAST_FRAMES, frames.count); wanted > counts[level]; level--)
        wanted -= counts[level];
    return (float)(level - 2) / PER_CENT;
}

/* A large soft spot is never hot, but may show that the small ones are a crystal's. */
static bool is_followed(const jf_kept_spot *spot)
{
    return spot->is_small | (spot->edge == JF_EDGE_SOFT);
}

static void list_suspects(jf_fixed_spots *fixed, const jf_grid_cell *cell)
{
    for (const jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++) {
        if (!is_followed(spot) || jf_site_at(&fixed->sites, spot->x, spot->y) != JF_NO_SITE)
            continue;
        const int32_t site = jf_add_site(&fixed->sites, spot->x, spot->y);
        if (site != JF_NO_SITE)
            fixed->suspects[site] =
                (jf_suspect){spot->counts, spot->peak, spot->edge, .all.last_seen = -1};
    }
}

static bool is_steady(float one, float other)
{
    return (one < steady_ratio * other) & (other < steady_ratio * one);
}

/* Near ice or a bright spot only the top of a cluster is seen. */
static bool is_like(const jf_kept_spot *spot, const jf_suspect *suspect)
{
    const bool has_counts = is_steady(spot->counts, suspect->counts);
    const bool has_peak = is_steady(spot->peak, suspect->peak);
    return is_followed(spot) & (has_counts | has_peak);
}

static void recognise(jf_fixed_spots *fixed, const jf_grid_cell *cell, int32_t frame, bool counts,
                      bool is_mask_new)
{
    int32_t sites[JF_MOST_KEPT_OF_A_CELL];
    jf_sites_of(&fixed->sites, cell, sites);
    for (int32_t i = 0; i < cell->kept; i++) {
        if (sites[i] == JF_NO_SITE)
            continue;
        jf_suspect *suspect = &fixed->suspects[sites[i]];
        const bool is_seen = is_like(&cell->spots[i], suspect) & (suspect->all.last_seen < frame);
        if (is_mask_new && is_seen && suspect->all.last_seen < frame - LEAST_FRAMES &&
            !suspect->unmasked.seen)
            suspect->unmasked = suspect->all;
        suspect->all.seen += is_seen & counts;
        suspect->all.last_seen += is_seen * (frame - suspect->all.last_seen);
    }
}

static bool has_new_mask(jf_frame_order frames, int32_t frame)
{
    return frame > 0 && frames.cells[frame]->mask_version != frames.cells[frame - 1]->mask_version;
}

/* The emptiest frame shows hot clusters best, and the first shows those that are masked later. */
static void follow_suspects(jf_fixed_spots *fixed, jf_frame_order frames)
{
    const jf_grid_cell *emptiest = NULL;
    for (int32_t frame = 0; frame < frames.count; frame++)
        if (is_clear(fixed, frames, frame) &&
            (!emptiest || frames.cells[frame]->kept < emptiest->kept))
            emptiest = frames.cells[frame];
    fixed->sites.count = 0;
    if (emptiest)
        list_suspects(fixed, emptiest);
    for (int32_t frame = 0, listed = 0; frame < frames.count && listed < LISTED_FRAMES; frame++)
        if (is_clear(fixed, frames, frame))
            list_suspects(fixed, frames.cells[frame]), listed++;
    for (int32_t frame = 0; frame < frames.count; frame++)
        recognise(fixed, frames.cells[frame], frame, is_clear(fixed, frames, frame),
                  has_new_mask(frames, frame));
}

/* A negative `until` is the end of the scan. */
static bool is_in_group(const jf_suspect *suspect, const group *own)
{
    const jf_presence presence =
        own->until >= 0 && suspect->unmasked.seen && suspect->unmasked.last_seen < own->until
            ? suspect->unmasked
            : suspect->all;
    return !suspect->is_hot && presence.seen >= own->least_seen &&
           (own->until < 0 || presence.last_seen < own->until);
}

static group gather(const jf_fixed_spots *fixed, int32_t until, int32_t clear_frames)
{
    const float presence = fixed->is_all_icy ? least_presence_under_ice : least_presence;
    group own = {until, .least_seen = (int32_t)ceilf(presence * (float)clear_frames)};
    for (int32_t i = 0; i < fixed->sites.count; i++)
        if (is_in_group(&fixed->suspects[i], &own))
            own.members++, own.edges[fixed->suspects[i].edge]++;
    return own;
}

/* Returns how many it calls hot: none, if the group is a crystal's. */
static int32_t condemn(jf_fixed_spots *fixed, const group *own)
{
    if (own->edges[JF_EDGE_SOFT] >=
        LEAST_SOFT_SPOTS + own->edges[JF_EDGE_ABRUPT] / ABRUPT_SPOTS_A_SOFT_ONE)
        return 0;
    for (jf_suspect *each = fixed->suspects; each < fixed->suspects + fixed->sites.count; each++)
        each->is_hot |= is_in_group(each, own) && each->edge != JF_EDGE_SOFT;
    fixed->hot += own->members - own->edges[JF_EDGE_SOFT];
    return own->members - own->edges[JF_EDGE_SOFT];
}

static bool has_lasted(const group *own, int32_t clear_frames)
{
    const bool are_abrupt = 2 * own->edges[JF_EDGE_ABRUPT] > own->members;
    return clear_frames >= (are_abrupt ? LEAST_FRAMES_IF_ABRUPT : LEAST_FRAMES);
}

/* A crystal in the first cells may fade just as the mask changes elsewhere. The count of hot pixels
 * rises with the last frame under the old mask. */
static void condemn_masked(jf_fixed_spots *fixed, jf_frame_order frames, int32_t frame,
                           int32_t clear_frames)
{
    const group gone = gather(fixed, frame, clear_frames);
    const int32_t learnt =
        frames.cells[frame]->hot_pixels - frames.cells[JF_MAX(frame - 2, 0)]->hot_pixels;
    if (has_lasted(&gone, clear_frames) || learnt >= 2 * gone.members)
        condemn(fixed, &gone);
}

void jf_find_fixed_spots(jf_fixed_spots *fixed, jf_frame_order frames)
{
    int32_t clear_frames = 0;
    fixed->hot = fixed->lasting = 0;
    fixed->is_all_icy = is_all_icy(frames);
    fixed->least_readable = least_readable(frames);
    follow_suspects(fixed, frames);
    for (int32_t frame = 0; frame < frames.count; clear_frames += is_clear(fixed, frames, frame++))
        if (clear_frames > 0 && has_new_mask(frames, frame))
            condemn_masked(fixed, frames, frame, clear_frames);
    const group lasting = gather(fixed, -1, clear_frames);
    if (has_lasted(&lasting, clear_frames))
        fixed->lasting = condemn(fixed, &lasting);
}

void jf_mark_fixed_spots(const jf_fixed_spots *fixed, jf_grid_cell *cell)
{
    for (jf_kept_spot *spot = cell->spots; spot < cell->spots + cell->kept; spot++) {
        const int32_t site = fixed->hot && spot->is_small && spot->lattice < 0
                                 ? jf_site_at(&fixed->sites, spot->x, spot->y)
                                 : JF_NO_SITE;
        spot->is_hot = site != JF_NO_SITE && fixed->suspects[site].is_hot &&
                       is_like(spot, &fixed->suspects[site]);
    }
}
