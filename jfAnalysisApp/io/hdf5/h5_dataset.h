/* A data set as a series of images: its last two dimensions are y and x, and the others count the
 * images in row order. Chunks of bitshuffle-LZ4, LZ4 and Blosc are decoded by our bounded decoders,
 * outside HDF5's lock; the library's own filters are left to it. */
#ifndef JF_IO_HDF5_H5_DATASET_H
#define JF_IO_HDF5_H5_DATASET_H

#include "codec/codec.h"
#include "io/frames.h"
#include "io/hdf5/h5.h"

typedef struct jf_h5_dataset {
    hid_t id, creation;
    hid_t type; /* as stored */
    H5D_layout_t layout;
    jf_frame_form form;
    bool flat; /* each image is one row, and the fields below have a y of 1 that the file lacks */
    int rank;
    hsize_t dimensions[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    size_t chunk_pixels;
    jf_frame_series series;
    jf_codec codec;
    bool byte_shuffled; /* by HDF5's shuffle filter, before our codec */
    bool has_checksum;  /* Fletcher's, after it */
    bool may_be_sparse; /* the caller's: chunks that were never written hold the fill value */
    jf_buffer packed, unpacked, unshuffled;
    jf_buffer slab; /* the images that share their chunks with the last one read */
    uint32_t slab_first, slab_count;
} jf_h5_dataset;

hid_t jf_h5_native_type(jf_pixel_type type);

/* Close it even if this fails. Errors leave its name to the caller. */
bool jf_h5_dataset_open(jf_h5_dataset *dataset, hid_t location, const char *name,
                        jf_frame_form form, jf_error *error);
void jf_h5_dataset_close(jf_h5_dataset *dataset);

/* The coordinates of an image's first element. */
void jf_h5_dataset_corner(const jf_h5_dataset *dataset, uint32_t image,
                          hsize_t corner[H5S_MAX_RANK]);
/* Turns coordinates or counts into the file's, and returns how many those are. */
int jf_h5_dataset_as_stored(const jf_h5_dataset *dataset, const hsize_t *ours,
                            hsize_t stored[H5S_MAX_RANK]);
/* Sets `count` pixels to the fill value. */
void jf_h5_dataset_fill(const jf_h5_dataset *dataset, hid_t type, void *pixels, size_t count);

/* The next three are not for virtual data sets. The first is false only if the image was never
 * written. */
bool jf_h5_dataset_has(const jf_h5_dataset *dataset, uint32_t image, jf_error *cause);
bool jf_h5_dataset_read(jf_h5_dataset *dataset, uint32_t image, jf_pixel_type type, void *pixels,
                        jf_error *error);
/* If the image is one chunk that an NDArray could carry and that fits, reads it as it is stored
 * and sets the frame's bytes and codec. Otherwise returns false, and jf_h5_dataset_read tells why.
 */
bool jf_h5_dataset_read_packed(jf_h5_dataset *dataset, uint32_t image, void *buffer,
                               size_t capacity, jf_frame *frame);

#endif
