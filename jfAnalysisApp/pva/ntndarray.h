/* Reads an NTNDArray, as NDPluginPva writes it. What it cannot read makes it throw. */
#ifndef JF_PVA_NTNDARRAY_H
#define JF_PVA_NTNDARRAY_H

#include "pva/support.h"

/* Null while the PV has never held a frame. */
pvd::PVScalarArrayPtr pixelsOf(const pvd::PVStructure &array);
/* All but its data and its attributes. */
jf_frame describeFrame(const pvd::PVStructure &array, pvd::ScalarType storedType);
/* A jf_attribute_reader for a PVStructure. */
double attributeOfUpdate(const void *array, const char *name, jf_text_reader *fromText) noexcept;

#endif
