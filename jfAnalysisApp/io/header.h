/* What an NXmx or DECTRIS master file says about its frames. Its data files need not exist. */
#ifndef JF_IO_HEADER_H
#define JF_IO_HEADER_H

#include "model/mask.h"

typedef struct jf_header {
    jf_model model; /* never with a lattice */
    jf_mask mask;   /* all zeros if the file has none */
    bool has_trusted_min, has_trusted_max;
    int32_t trusted_min, trusted_max; /* held within ±JF_MAX_COUNTS */
    /* The rest of a geometry whose distance or wavelength is 0; otherwise all zeros. */
    jf_typed_geometry partial;
} jf_header;

/* A part that is absent is no error; one that is present but cannot be right is. */
bool jf_header_read(const char *path, jf_header *header, jf_error *error);
/* Only the mask and the trusted range, which may be sound where the geometry is not. */
bool jf_header_read_without_model(const char *path, jf_header *header, jf_error *error);
void jf_header_free(jf_header *header);

#endif
