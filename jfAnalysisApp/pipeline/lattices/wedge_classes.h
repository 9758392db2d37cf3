/* Weak classes in a rotation, whose indexer has no pixels. It is given what was read on earlier
 * frames, and leaves word of the lattice that the next ones are to be read for. */
#ifndef JF_PIPELINE_LATTICES_WEDGE_CLASSES_H
#define JF_PIPELINE_LATTICES_WEDGE_CLASSES_H

#include "pipeline/lattices/weak_classes.h"

/* Start from zeros. */
typedef struct jf_wedge_classes {
    jf_fit fit;
    bool is_wanted;
    int frames;   /* that have been read */
    double angle; /* of the latest */
    jf_class_sums sums;
} jf_wedge_classes;

/* For one request, on any thread. */
typedef struct jf_wedge_reader {
    jf_class_reader reader;
    jf_wedge_classes known;
    jf_fit asked; /* the first lattice that was asked about; or zeros */
} jf_wedge_reader;

jf_wedge_reader jf_wedge_reader_of(const jf_wedge_classes *classes);
/* Once that request has been answered. */
void jf_heed_wedge_reader(jf_wedge_classes *classes, const jf_wedge_reader *reader);
/* Reads the gauge's frame, if one is due. False if the gauge fails. */
bool jf_read_wedge_classes(jf_wedge_classes *classes, jf_class_gauge *gauge);

#endif
