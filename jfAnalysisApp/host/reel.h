/* A series of frames from a file or the simulator, kept in memory as far as a limit allows.
 * One thread at a time may use a reel. */
#ifndef JF_HOST_REEL_H
#define JF_HOST_REEL_H

#include <stdatomic.h>

#include "host/player.h"
#include "io/frames.h"

typedef enum jf_reel_source { JF_SOURCE_AUTO, JF_SOURCE_FILE, JF_SOURCE_SIMULATOR } jf_reel_source;
typedef enum jf_reel_codec { JF_PLAY_DECODED, JF_PLAY_AS_STORED, JF_PLAY_BSLZ4 } jf_reel_codec;

typedef struct jf_reel_settings {
    int32_t source; /* jf_reel_source */
    int32_t input_mode;
    int32_t codec; /* jf_reel_codec */
    int32_t cache_megabytes;
    char file[JF_TEXT_SIZE], dataset[JF_TEXT_SIZE], simulation[JF_TEXT_SIZE];
} jf_reel_settings;

typedef struct jf_reel jf_reel;

jf_reel *jf_reel_open(const jf_reel_settings *settings, const jf_frame_store *store,
                      jf_error *error);
void jf_reel_close(jf_reel *reel);

jf_frame_series jf_reel_series(const jf_reel *reel);
bool jf_reel_is_simulated(const jf_reel *reel);
bool jf_reel_laser(const jf_reel *reel, uint32_t index);
uint32_t jf_reel_cached(const jf_reel *reel);

/* Fills the cache from frame `first` on, unless `halt` turns true meanwhile. */
bool jf_reel_load(jf_reel *reel, uint32_t first, const atomic_bool *halt, jf_error *error);
/* The frame's owner is its buffer, which the caller releases. */
bool jf_reel_fetch(jf_reel *reel, uint32_t index, jf_frame *frame, jf_error *error);

#endif
