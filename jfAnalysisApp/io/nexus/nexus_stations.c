/* Where the detector stands at each frame, if its chain moves. */
#include "io/nexus/nexus.h"

enum { MOST_STATIONS = 1 << 20 };

/* In mm or degrees. It is left empty for a link that only jitters, or has no units. */
static bool read_track(hid_t anywhere, const jf_transformation *link, jf_number_list *track,
                       jf_error *error)
{
    double scale;
    jf_error no_units;
    bool moves = false;
    if (!jf_nexus_scale(anywhere, link->path.text, link->is_rotation ? JF_ANGLE : JF_LENGTH, &scale,
                        &no_units))
        return true;
    if (!jf_h5_read_list(anywhere, link->path.text, track, error))
        return false;
    for (size_t i = 0; i < track->count; i++) {
        track->values[i] *= scale;
        moves |= fabs(track->values[i] - track->values[0]) > JF_LEAST_MOVE;
    }
    track->count = moves ? track->count : 0;
    return track->count <= MOST_STATIONS ||
           jf_fail(error, "%s moves the detector over more than the limit of %d frames",
                   link->path.text, MOST_STATIONS);
}

/* A link stays where it was until it has clearly moved, so that jitter makes no new geometry. */
static jf_station move_on(jf_chain *chain, const jf_number_list *tracks, size_t frame)
{
    for (size_t i = 0; i < chain->count; i++) {
        const double value = frame < tracks[i].count ? tracks[i].values[frame] : NAN;
        if (isfinite(value) && fabs(value - chain->links[i].value) > JF_LEAST_MOVE)
            chain->links[i].value = value;
    }
    const jf_placement placed = jf_chain_placement(chain, 0);
    return (jf_station){{{placed.x, placed.y, placed.z}}, placed.origin};
}

bool jf_nexus_stations(hid_t detector, jf_shots *shots, jf_error *error)
{
    jf_chain chain;
    jf_number_list tracks[JF_MAX_CHAIN] = {0};
    jf_error unused; /* the modules need not depend on this chain */
    size_t frames = 0;
    bool read = true;
    if (!jf_nexus_chain(detector, jf_h5_read_text(detector, "depends_on").text, &chain, &unused))
        return true;
    for (size_t i = 0; read && i < chain.count; i++) {
        read = read_track(detector, &chain.links[i], &tracks[i], error);
        frames = JF_MAX(frames, tracks[i].count);
    }
    read = read && (!frames || (shots->stations = jf_allocate(frames, sizeof(jf_station), error)));
    for (; read && shots->station_count < frames; shots->station_count++)
        shots->stations[shots->station_count] = move_on(&chain, tracks, shots->station_count);
    for (size_t i = 0; i < chain.count; i++)
        free(tracks[i].values);
    return read;
}
