/* Spot lists in text files, as `jfanalyse index` reads them. */
#ifndef JF_IO_SPOT_LIST_H
#define JF_IO_SPOT_LIST_H

#include "io/text_table.h"
#include "refine/joiner.h"

enum { JF_MAX_LISTED_SPOTS = 10000000, JF_SPOT_LIST_COLUMNS = 8 };

typedef enum jf_list_form {
    JF_LIST_OF_FRAMES_SPOTS,
    JF_LIST_OF_WHOLE_SPOTS, /* some are off their frames' middles, so they have been joined */
    JF_LIST_OF_PIXELS,
    JF_LIST_OF_VECTORS
} jf_list_form;

typedef struct jf_listed_spot {
    int32_t frame;
    uint32_t row; /* of the table */
} jf_listed_spot;

typedef struct jf_spot_list {
    jf_text_table table;
    jf_list_form form;
    jf_listed_spot *spots; /* of the frames asked for; by frame, then as in the file */
    size_t count;
} jf_spot_list;

/* Keeps `count` frames from `first` on, or with 0 all the rest. Free the list even if this fails.
 */
bool jf_spot_list_read(const char *path, uint32_t first, uint32_t count, jf_spot_list *list,
                       jf_error *error);
void jf_spot_list_free(jf_spot_list *list);

/* Makes it a list of these, whose angles are in frames and rise. There are no more than it had. */
void jf_spot_list_replace(jf_spot_list *list, const jf_joined *spots, size_t count);

/* A list of vectors gives only the intensity, and one of pixels its counts as that. */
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
