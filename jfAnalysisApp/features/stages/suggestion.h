/* The beam centre and the distance that many indexed frames point to. */
#ifndef JF_FEATURES_STAGES_SUGGESTION_H
#define JF_FEATURES_STAGES_SUGGESTION_H

#include "index/indexer.h"

/* Start from zeros. */
typedef struct jf_geometry_sums {
    jf_geometry geometry; /* of the settings; another one starts the sums again */
    jf_geometry_evidence evidence;
    double solutions;
} jf_geometry_sums;

typedef struct jf_suggestion {
    double solutions; /* behind it; with none the rest is 0 */
    double beam_x, beam_y, distance;
    double beam_doubt, distance_doubt; /* pixels and mm, standard errors */
    int32_t differs;                   /* from the settings, by more than the limits */
    char message[JF_TEXT_SIZE];
} jf_suggestion;

void jf_geometry_sums_add(jf_geometry_sums *sums, const jf_geometry *geometry,
                          const jf_geometry_evidence *evidence);
void jf_suggest(const jf_geometry_sums *sums, const jf_config *config, jf_suggestion *suggestion);

#endif
