/* Looks for one lattice among the spots that are still open. */
#ifndef JF_INDEX_LATTICE_SEARCH_H
#define JF_INDEX_LATTICE_SEARCH_H

#include "index/candidate_bases.h"
#include "index/lattice_score.h"
#include "index/vectors.h"

enum { JF_LEAST_SEARCHED = 6 };
/* The share of the spots searched with which a lattice of any cell ends the search. One that has
 * only an axis or two right can have half of them. */
#define JF_CONVINCING_SHARE_OF_ANY 0.7

/* A cell to look for. */
typedef struct jf_target {
    jf_basis axes, reduced;
    jf_centring centring;
    bool may_be_centred; /* given as primitive, which is also what users leave when in doubt */
} jf_target;

typedef enum jf_finding {
    JF_NOT_FOUND,
    JF_FOUND,
    JF_OPEN_AXIS,     /* the spots leave an axis undetermined */
    JF_OPEN_MULTIPLE, /* they are too faint to tell the target from the fit's smaller cell */
    JF_OPEN_CLASS,    /* a few lie where only a larger cell has points */
    JF_OPEN_FEW,      /* they are too few and faint to rule out a larger cell */
    JF_OTHER_CELL     /* the fit is sound, but is not the target */
} jf_finding;

typedef struct jf_lattice_search {
    const jf_index_request *request;
    jf_searcher *searcher;
    jf_reciprocal_spots *spots;
    jf_target *target;     /* NULL for any cell; the search may give it a centring */
    const jf_fit *first;   /* the first lattice, whose geometry the others keep; or NULL */
    const jf_fit *earlier; /* to try before searching; or NULL */
    jf_chosen fitted;      /* with room for JF_MOST_FITTED; the search fills it */
    bool is_brief;         /* it makes only the first pass */
    jf_finding finding;
    bool is_followed;    /* the fit is the earlier one */
    bool has_lost_class; /* it does not bear the target's */
    jf_fit fit;
    jf_fit near_miss; /* the best that had some axes right but was refused; or zeros */
} jf_lattice_search;

/* False only if memory or the GPU fails. */
bool jf_search_lattice(jf_lattice_search *search, jf_error *error);
/* passes.c: its first step, which only looks for a fit among `fitted`. */
bool jf_make_passes(jf_lattice_search *search, jf_error *error);
bool jf_is_convincing(const jf_lattice_search *search, const jf_chosen *spots);
double jf_degrees_covered(const jf_lattice_search *search);
/* tilted_search.c: its second, for a still whose fit is loose or has a large tilt. */
bool jf_search_at_tilts(jf_lattice_search *search, jf_error *error);
/* Whether a still's fit is to a few of its spots only, and shows a sign of having been bent to
 * them. */
bool jf_is_bent_part(const jf_lattice_search *search);

static inline bool jf_has_fit(const jf_lattice_search *search)
{
    return search->finding == JF_FOUND;
}

/* guesses.c: a guess becomes the search's fit if it refines, and beats that. */
void jf_try_candidate(jf_lattice_search *search, const jf_candidate *candidate,
                      const jf_chosen *searched);
void jf_try_earlier(jf_lattice_search *search);
/* Few spots that scatter over much of the gap between predictions may have the wrong indices. */
bool jf_is_well_determined(const jf_lattice_search *search);

/* target.c */
jf_target jf_target_of(const jf_basis *axes, jf_centring centring);
bool jf_read_target(const jf_index_settings *settings, jf_target *target, jf_error *error);
jf_fit_rules jf_rules_of(const jf_lattice_search *search);
/* Puts the lattice on the axes that its rules expect. */
void jf_rebase_to_target(const jf_lattice_search *search, jf_fit *fit, const jf_basis *basis);
/* Puts the search's fit on the target's axes, if it has that cell with a centring that it may. */
bool jf_fit_to_target(jf_lattice_search *search);

/* true_cell.c: gives the fit the cell that all the spots call for, or finds what is wrong with the
 * target. That is then taken away. */
void jf_find_true_cell(jf_lattice_search *search);
/* To the smallest cell that the strong spots need. False if it has that. */
bool jf_shrink_cell(const jf_lattice_search *search, jf_fit *fit);

/* standard_setting.c: gives the fit its class, its centring and its axes, or rejects it. */
void jf_choose_setting(jf_lattice_search *search);

/* wrong_cell.c: after both, may search again with no cell. False only as a search is. */
bool jf_check_known_cell(jf_lattice_search *search, jf_error *error);

#endif
