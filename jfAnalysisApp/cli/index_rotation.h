/* What `index` does with a rotation's list: it joins the spots, indexes them and refines. */
#ifndef JF_CLI_INDEX_ROTATION_H
#define JF_CLI_INDEX_ROTATION_H

#include "io/joined_list.h"
#include "refine/whole_sweep.h"

/* Start from zeros. */
typedef struct jf_listed_rotation {
    jf_joined_list joined;
    jf_peak *peaks; /* the same in degrees */
    size_t listed;
    jf_whole_sweep refined; /* it has no spots unless there is a lattice */
} jf_listed_rotation;

/* `parts` has each listed spot at its own angle and wavelength. */
bool jf_join_rotation(jf_listed_rotation *rotation, const jf_spot_list *list, const jf_peak *parts,
                      jf_frame_order order, double step, jf_error *error);
/* The solution counts listed spots, and not joined ones. */
void jf_index_rotation(jf_listed_rotation *rotation, jf_indexer *indexer, const jf_config *config,
                       jf_solution *solution);
jf_placed_spot jf_place_of_listed(const jf_listed_rotation *rotation, size_t listed);

/* The summary's line, if there is a lattice. */
void jf_print_refinement(const jf_listed_rotation *rotation);
/* It must have segments. */
bool jf_save_rotation(const jf_listed_rotation *rotation, const char *path, const char *frames_path,
                      jf_error *error);
void jf_listed_rotation_free(jf_listed_rotation *rotation);

#endif
