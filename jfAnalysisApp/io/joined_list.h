/* A spot list's reflections, each joined from its parts. */
#ifndef JF_IO_JOINED_LIST_H
#define JF_IO_JOINED_LIST_H

#include "io/spot_list.h"

/* Whether a frame goes on from the angle at which the one before it ended. */
typedef struct jf_frame_order {
    bool (*follows)(void *context, int32_t frame);
    void *context;
} jf_frame_order;

/* Their angles are in frames, and rise. */
typedef struct jf_joined_list {
    jf_joined *spots;
    size_t count;
    size_t *owners; /* for each listed spot, the one that it is a part of */
} jf_joined_list;

/* Spots that are joined already stay as they are. Free the result even if this fails. */
bool jf_join_list(const jf_spot_list *list, jf_frame_order order, jf_joined_list *joined,
                  jf_error *error);
void jf_joined_list_free(jf_joined_list *joined);

/* Turns a list of strong pixels into one of their spots. */
bool jf_join_pixels(jf_spot_list *list, jf_frame_order order, jf_error *error);

#endif
