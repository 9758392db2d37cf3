/* Lattice centring in the Hall symbols of space groups. */
#ifndef JF_IO_HALL_H
#define JF_IO_HALL_H

#include "model/geometry.h"

/* Allows for a change of basis: DIALS writes I2 as " C 2y (x,y,-x+z)". */
bool jf_hall_centring(const char *symbol, int32_t *centring, jf_error *error);

#endif
