/* NeXus's groups, units and chains of transformations. Lengths come out in mm, angles in degrees
 * and vectors in the laboratory frame. */
#ifndef JF_IO_NEXUS_NEXUS_H
#define JF_IO_NEXUS_NEXUS_H

#include "io/hdf5/h5_writer.h"
#include "io/header.h"
#include "io/nexus/placement.h"

/* In mm or degrees. Less is the jitter of a motor at rest. */
#define JF_LEAST_MOVE 0.05

/* A group that the file lacks is negative. */
typedef struct jf_nexus {
    hid_t file, entry, instrument, detector, sample, data;
    hid_t channel,
        specific; /* the detector's: of the channel that is analysed, and DECTRIS's own */
    char *names;  /* in the root, as jf_h5_list gives them */
} jf_nexus;

typedef enum jf_quantity { JF_LENGTH, JF_WAVELENGTH, JF_ANGLE, JF_ENERGY } jf_quantity;

/* One member of a depends_on chain, at its first value. */
typedef struct jf_transformation {
    jf_h5_text path;
    bool is_rotation;
    double value;
    double unit; /* mm in one of a translation's units; 0 if it has none */
    bool lacks_offset_units;
    jf_vec3 vector, offset;
} jf_transformation;

enum { JF_MAX_CHAIN = 32 };

/* From the object outwards. */
typedef struct jf_chain {
    jf_transformation links[JF_MAX_CHAIN];
    size_t count;
} jf_chain;

/* Runs `read` on the open file with HDF5 silent. Errors leave the path to the caller. */
typedef bool jf_nexus_reader(const jf_nexus *nexus, void *result, jf_error *error);
bool jf_nexus_read(const char *path, jf_nexus_reader *read, void *result, jf_error *error);

jf_h5_text jf_nexus_units(hid_t location, const char *name);
/* What turns a data set's numbers into mm, Å, degrees or keV. A length or an energy must state its
 * units. */
bool jf_nexus_scale(hid_t location, const char *name, jf_quantity quantity, double *scale,
                    jf_error *error);
/* A data set's first number; 0 if it is absent. */
bool jf_nexus_quantity(hid_t location, const char *name, jf_quantity quantity, double *value,
                       jf_error *error);

/* Follows depends_on from the transformation `first`, which may be "." or empty. */
bool jf_nexus_chain(hid_t group, const char *first, jf_chain *chain, jf_error *error);
/* The combined motion of the links from `first` outwards. */
jf_placement jf_chain_placement(const jf_chain *chain, size_t first);

/* The detector's masks joined, if it has any, but for those in missing files. Of a mask for each
 * frame it gives the first, and the changes to that; or with NULL `shots`, all joined. */
bool jf_nexus_mask(const jf_nexus *nexus, jf_mask *mask, jf_shots *shots, jf_error *error);
/* False if one of them is in a missing file. */
bool jf_nexus_check_masks_linked(const jf_nexus *nexus, jf_error *error);
bool jf_nexus_mask_in(hid_t location, const char *name, jf_mask *mask, jf_error *error);
/* Writes the format's version, the groups down to the detector's, and its mask if there is one. */
void jf_nexus_put_outline(jf_h5_writer *writer, const char *version_key, const jf_mask *mask);

/* Reads a JUNGFRAU's gains into jf_stage_maps. */
jf_nexus_reader jf_nexus_gains;

/* The mean of all frames', or 0 if the file gives none. */
bool jf_nexus_wavelength(const jf_nexus *nexus, double *mean, jf_shots *shots, jf_error *error);
/* Lists none for a detector that stands still. */
bool jf_nexus_stations(hid_t detector, jf_shots *shots, jf_error *error);

/* In degrees. */
typedef struct jf_axis_motion {
    jf_oscillation *frames; /* for the caller to free */
    size_t count;           /* 0 for an axis that is absent */
    double start, usual_width;
    bool has_widths;   /* the file states them */
    bool lacks_widths; /* it does not, and the frames are too far apart to show them */
} jf_axis_motion;

bool jf_nexus_axis(hid_t location, const char *axis, jf_axis_motion *motion, jf_error *error);

/* The two halves of a header's model. Given a size of 0, the geometry takes its modules'. */
bool jf_nexus_geometry(const jf_nexus *nexus, uint32_t width, uint32_t height, jf_header *header,
                       jf_error *error);
bool jf_nexus_scan(const jf_nexus *nexus, jf_header *header, jf_error *error);

/* NeXus's frame and the laboratory differ by half a turn about y, so this goes both ways. */
static inline jf_vec3 jf_nexus_flip(jf_vec3 v)
{
    return jf_vec(-v.x, v.y, -v.z);
}

#endif
