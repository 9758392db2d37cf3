/* Looks for one lattice among the spots that are still open. */
#ifndef JF_INDEX_LATTICE_SEARCH_H
#define JF_INDEX_LATTICE_SEARCH_H

#include "index/lattice_score.h"
#include "index/vectors.h"

/* A cell to look for. */
typedef struct jf_target {
    jf_basis axes, reduced;
    jf_centring centring;
    bool may_be_centred; /* given as primitive, which is also what users leave when in doubt */
} jf_target;

typedef struct jf_hunt {
    const jf_index_request *request;
    jf_searcher *searcher;
    jf_sightings *sightings;
    const jf_target *target; /* NULL for any cell */
    const jf_fit *first;     /* the first lattice, whose geometry the others keep; or NULL */
    const jf_fit *earlier;   /* to try before searching; or NULL */
    jf_chosen fitted;        /* with room for JF_MOST_FITTED; the hunt fills it */
    bool has_fit;
    jf_fit fit;
} jf_hunt;

jf_target jf_target_of(const jf_basis *axes, jf_centring centring);
/* False only if memory or the GPU fails. */
bool jf_hunt_lattice(jf_hunt *hunt, jf_error *error);

/* The hunt's last step (settle.c), and what it shares with the earlier ones. */
void jf_settle(jf_hunt *hunt);
jf_fit_rules jf_rules_of(const jf_hunt *hunt);
/* Puts the lattice on the axes that its rules expect. */
void jf_hunt_rebase(const jf_hunt *hunt, jf_fit *fit, const jf_basis *basis);
/* Few spots that scatter over much of the gap between predictions may have the wrong indices. */
bool jf_is_firm(const jf_hunt *hunt);

#endif
