#include "index/ice_spots.h"

#include "model/ice_finder.h"

static jf_plane_point point_of(const jf_beam_plane *plane, const jf_reciprocal_spot *spot)
{
    return jf_on_beam_plane(plane, (float)spot->peak->x, (float)spot->peak->y);
}

void jf_mark_ice_spots(jf_reciprocal_spots *spots, const jf_index_request *request)
{
    const jf_beam_plane plane = jf_beam_plane_of(&request->model->geometry);
    jf_spot_pool pool = {0};
    for (size_t i = 0; i < spots->count; i += spots->count / JF_MOST_POINTS + 1)
        jf_pool_spot(&pool, point_of(&plane, &spots->all[i]));
    const jf_ice ice = jf_find_ice_among(&pool.points, &plane);
    for (jf_reciprocal_spot *spot = spots->all; ice.rings && spot < spots->all + spots->count;
         spot++) {
        const double inverse_d2 = jf_cone_through(&ice.cones, point_of(&plane, spot));
        spot->is_ice = jf_ring_miss(ice.rings, inverse_d2) <= request->ice_width;
        spots->open -= spot->is_ice;
    }
}
