/* What ADEiger and ADPilatus say about the experiment, in our units, and since when. */
#ifndef JF_HOST_DRIVER_GEOMETRY_H
#define JF_HOST_DRIVER_GEOMETRY_H

#include "host/driver_params.h"
#include "model/statement.h"

typedef struct jf_driver_geometry {
    jf_statement statement;
    double since; /* what the detector is made of was so from the start */
    bool has_header_cutoff;
} jf_driver_geometry;

JF_BEGIN_C

jf_driver_geometry jf_driver_geometry_start(void);
/* Call it whenever a parameter has changed. */
void jf_read_driver_geometry(jf_driver_geometry *geometry, const jf_driver_state *driver);
/* camserver names the sensor only in an image's header. That goes into `armed` too. */
void jf_read_pilatus_header(jf_driver_geometry *geometry, const char *header, jf_statement *armed);

JF_END_C

#endif
