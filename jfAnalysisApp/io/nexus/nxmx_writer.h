/* Writes frames as an NXmx file that DIALS opens, one bitshuffle-LZ4 chunk a frame. */
#ifndef JF_IO_NEXUS_NXMX_WRITER_H
#define JF_IO_NEXUS_NXMX_WRITER_H

#include "io/frames.h"
#include "io/header.h"

#define JF_FRAMES_VERSION_KEY "jfAnalysis_frames_format"

typedef struct jf_nxmx_writer jf_nxmx_writer;

jf_nxmx_writer *jf_nxmx_create(const char *path, const jf_frame_series *series,
                               const jf_header *header, jf_error *error);
bool jf_nxmx_append(jf_nxmx_writer *writer, const void *pixels, jf_error *error);
/* The file appears only now, and only if it has every frame. Frees the writer even if it fails. */
bool jf_nxmx_close(jf_nxmx_writer *writer, jf_error *error);

#endif
