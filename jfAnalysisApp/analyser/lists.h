/* The lists that a frame's result gives to the hosts. One more row in lists.c adds a CSV file, an
 * address of the plugin and a group of the results file. */
#ifndef JF_ANALYSER_LISTS_H
#define JF_ANALYSER_LISTS_H

#include "analyser/analyser.h"

enum { JF_MAX_LISTS = 16, JF_MAX_LIST_COLUMNS = 32 };

typedef struct jf_list_use {
    const jf_list_format *format;
    size_t rows_per_array; /* of the plugin's */
    jf_list_family family;
    bool needs_pixels;
    bool recorded; /* in the results file */
    bool precise;  /* there, as 64-bit floats */
} jf_list_use;

JF_BEGIN_C

/* The plugin sends list n on address n + 1, so a released list keeps its place. */
extern const jf_list_use jf_lists[];
extern const size_t jf_list_count;

/* The families that these settings make. A frame's result has them in `families`, less the merged
 * hits, which go to the hit listener. */
unsigned jf_list_families(const jf_config *config);

JF_END_C

#endif
