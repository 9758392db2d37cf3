#include "features/runs/sparse_hits.h"

#include <string.h>

void jf_note_hit(jf_sparse_hits *kept, int64_t place, int64_t turn, const jf_result *hit)
{
    const jf_scalars *scalars = &hit->scalars;
    if (scalars->spots > JF_MOST_SPARSE_SPOTS || scalars->spots == 0 || scalars->spots_cut ||
        scalars->index.lattices > 0)
        return;
    jf_sparse_hit *own = &kept->hits[kept->added++ % JF_KEPT_HITS];
    own->place = place, own->turn = turn;
    own->has_split = hit->frame.has_split, own->split = hit->frame.split;
    own->background = scalars->background;
    own->count = scalars->spots;
    memcpy(own->spots, hit->spots, (size_t)own->count * sizeof *own->spots);
}

bool jf_proves_ice(const jf_sparse_hit *hit, const jf_bragg_settings *rule, const jf_ice *known)
{
    if (hit->count == 0)
        return false;
    const jf_ice ice = jf_confirm_ice(known, hit->spots, hit->count);
    return jf_bragg_score(rule, &ice, hit->spots, hit->count) < rule->min_spots;
}
