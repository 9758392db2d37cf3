/* The struct behind the rows of jf_player_table. */
#ifndef JF_HOST_PLAYER_TABLE_H
#define JF_HOST_PLAYER_TABLE_H

#include "host/frame_cache.h"

/* Numbered as areaDetector's ADImageMode_t and ADStatus_t. */
enum { JF_IMAGE_SINGLE, JF_IMAGE_MULTIPLE, JF_IMAGE_CONTINUOUS };
enum { JF_PLAYER_IDLE = 0, JF_PLAYER_ACQUIRE = 1, JF_PLAYER_ERROR = 6, JF_PLAYER_LOADING = 8 };

typedef struct jf_player_values {
    jf_frame_cache_settings cache; /* first, so that an offset tells whether a row is in it */
    int32_t first_frame, loop;
    double lost_share; /* per cent */
    int32_t loss_seed;
    int32_t image_mode, images;
    double period;
    int32_t acquire, array_counter;

    int32_t frames, cached, width, height;
    int32_t played, lost;
    double rate;
    int32_t state;
    char message[JF_TEXT_SIZE];
} jf_player_values;

#endif
