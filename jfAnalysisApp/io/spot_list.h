/* Spot lists in text files, as `jfanalyse index` reads them. */
#ifndef JF_IO_SPOT_LIST_H
#define JF_IO_SPOT_LIST_H

#include "index/indexer.h"
#include "io/text_table.h"

enum { JF_MAX_LISTED_SPOTS = 10000000, JF_SPOT_LIST_COLUMNS = 8 };

typedef struct jf_listed_spot {
    int32_t frame;
    uint32_t row; /* of the table */
} jf_listed_spot;

typedef struct jf_spot_list {
    jf_text_table table;
    bool has_vectors;      /* and not positions */
    jf_listed_spot *spots; /* of the frames asked for; by frame, then as in the file */
    size_t count;
} jf_spot_list;

/* Keeps `count` frames from `first` on, or with 0 all the rest. Free the list even if this fails.
 */
bool jf_spot_list_read(const char *path, uint32_t first, uint32_t count, jf_spot_list *list,
                       jf_error *error);
void jf_spot_list_free(jf_spot_list *list);

/* A list of vectors gives only the intensity. */
jf_peak jf_listed_peak(const jf_spot_list *list, size_t spot, jf_scan scan);
jf_vec3 jf_listed_vector(const jf_spot_list *list, size_t spot);

/* The file's columns besides `frame`, and a spot's values in them. Both return how many. */
size_t jf_listed_columns(const jf_spot_list *list, const char **names);
size_t jf_listed_values(const jf_spot_list *list, size_t spot, double *values);

/* For lists of reciprocal vectors in 1/Å, from one still with the beam along z or -z: finds the
 * wavelength that puts them on an Ewald sphere, and makes up a detector on which they are peaks. */
bool jf_peaks_from_vectors(const jf_vec3 *vectors, size_t count, jf_model *model, jf_peak *peaks,
                           jf_error *error);

#endif
