/* Frames in HDF5 files: NXmx, DECTRIS master and data files, virtual data sets and areaDetector's
 * own. Errors name the file. */
#ifndef JF_IO_FRAMES_H
#define JF_IO_FRAMES_H

#include "stages/input_mode.h"

typedef struct jf_frame_file jf_frame_file;

/* How a data set's dimensions make frames. */
typedef enum jf_frame_form {
    JF_FORM_IMAGES, /* the last two are y and x */
    JF_FORM_TABLES, /* likewise, but a side may have any length */
    JF_FORM_ROWS,   /* as tables, but with under three dimensions each row is a frame */
    JF_FORM_STRIPS  /* as rows, save where PSI's detectors have a layout of their own */
} jf_frame_form;

typedef struct jf_frame_series {
    uint32_t frames, width, height;
    jf_pixel_type type;
} jf_frame_series;

/* `dataset` is the frames' path inside the file; NULL or empty finds it. */
jf_frame_file *jf_frame_file_open(jf_input_mode mode, const char *path, const char *dataset,
                                  jf_error *error);
void jf_frame_file_close(jf_frame_file *file);
jf_frame_series jf_frame_file_series(const jf_frame_file *file);
/* Where frame 0 comes in its acquisition: past 0 for one of a master's later data files. */
uint32_t jf_frame_file_first_image(const jf_frame_file *file);
/* False if the series ends before the file says, as after an abort. */
bool jf_frame_file_is_whole(const jf_frame_file *file, jf_error *shortfall);
/* False for a frame in the midst of the series whose data file is missing. */
bool jf_frame_file_has(jf_frame_file *file, uint32_t index);

/* The size of buffer that any frame of the file fits in, compressed or not. */
size_t jf_frame_file_buffer_size(const jf_frame_file *file);
/* Reads one frame into `buffer`, and sets the frame's data, bytes, codec, type, width and height.
 * With `keep_compressed`, a chunk that an NDArray could carry is handed over as it is stored. */
bool jf_frame_file_read(jf_frame_file *file, uint32_t index, bool keep_compressed, void *buffer,
                        jf_frame *frame, jf_error *error);

/* Each frame's value of an NDAttribute that NDFileHDF5 stored, in an array that the caller frees.
 */
double *jf_frame_file_attribute(jf_frame_file *file, const char *name, jf_error *error);

#endif
