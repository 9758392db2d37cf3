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

typedef struct jf_lattice_search {
    const jf_index_request *request;
    jf_searcher *searcher;
    jf_reciprocal_spots *spots;
    const jf_target *target; /* NULL for any cell */
    const jf_fit *first;     /* the first lattice, whose geometry the others keep; or NULL */
    const jf_fit *earlier;   /* to try before searching; or NULL */
    jf_chosen fitted;        /* with room for JF_MOST_FITTED; the search fills it */
    bool has_fit;
    jf_fit fit;
} jf_lattice_search;

jf_target jf_target_of(const jf_basis *axes, jf_centring centring);
/* False only if memory or the GPU fails. */
bool jf_search_lattice(jf_lattice_search *search, jf_error *error);

/* standard_setting.c: gives the fit its class, its centring and its axes, or rejects it. */
void jf_choose_setting(jf_lattice_search *search);

jf_fit_rules jf_rules_of(const jf_lattice_search *search);
/* Puts the lattice on the axes that its rules expect. */
void jf_rebase_to_target(const jf_lattice_search *search, jf_fit *fit, const jf_basis *basis);
/* Few spots that scatter over much of the gap between predictions may have the wrong indices. */
bool jf_is_well_determined(const jf_lattice_search *search);

#endif
