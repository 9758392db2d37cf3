#include "host/reel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/codec.h"
#include "sim/source.h"

enum { MOST_CACHED_FRAMES = 1 << 20, MOST_LOADERS = 16 };

/* What one thread needs to make a frame. */
typedef struct workspace {
    jf_buffer pixels, payload;
    jf_error error;
} workspace;

struct jf_reel {
    jf_frame_store store;
    jf_reel_codec codec;
    jf_frame_file *file;
    jf_sim_source *simulator;
    jf_frame_series series;
    jf_model model;
    workspace space;

    jf_frame **cache; /* by frame index; NULL where the frame is not kept */
    uint32_t slots;
    atomic_uint cached;
    atomic_llong room; /* bytes; negative once a frame did not fit */
};

static bool open_file(jf_reel *reel, const jf_reel_settings *settings, jf_error *error)
{
    if (!settings->file[0])
        return jf_fail(error, "Source is File, but ReplayFile is empty");
    reel->file = jf_frame_file_open_for((jf_input_mode)settings->input_mode, settings->file,
                                        settings->dataset, error);
    if (!reel->file)
        return false;
    reel->series = jf_frame_file_series(reel->file);
    /* Frames under a broken header still play, without angles. */
    jf_header header;
    jf_error ignored;
    if (jf_header_read(settings->file, &header, &ignored)) {
        reel->model = header.model;
        jf_header_free(&header);
    }
    return reel->series.frames > 0 || jf_fail(error, "%s holds no frames", settings->file);
}

static bool open_simulator(jf_reel *reel, const jf_reel_settings *settings, jf_error *error)
{
    reel->simulator =
        jf_sim_source_create((jf_input_mode)settings->input_mode, settings->simulation, error);
    if (!reel->simulator)
        return jf_fail_in(error, "SimSettings");
    reel->series = jf_sim_source_series(reel->simulator);
    reel->model = jf_sim_source_header(reel->simulator)->model;
    return true;
}

jf_reel *jf_reel_open(const jf_reel_settings *settings, const jf_frame_store *store,
                      jf_error *error)
{
    jf_reel *reel = jf_allocate(1, sizeof *reel, error);
    if (!reel)
        return NULL;
    reel->store = *store;
    reel->codec = (jf_reel_codec)settings->codec;
    reel->room = settings->cache_megabytes * 1000000LL;
    const bool from_file = settings->source == JF_SOURCE_FILE ||
                           (settings->source == JF_SOURCE_AUTO && settings->file[0]);
    if (from_file ? open_file(reel, settings, error) : open_simulator(reel, settings, error)) {
        reel->slots = JF_MIN(reel->series.frames, (uint32_t)MOST_CACHED_FRAMES);
        reel->cache = jf_allocate(reel->slots, sizeof(jf_frame *), error);
    }
    if (reel->cache)
        return reel;
    jf_reel_close(reel);
    return NULL;
}

static void free_workspace(workspace *space)
{
    free(space->pixels.data);
    free(space->payload.data);
}

void jf_reel_close(jf_reel *reel)
{
    if (!reel)
        return;
    for (uint32_t i = 0; reel->cache && i < reel->slots; i++)
        if (reel->cache[i]) {
            reel->store.release(reel->cache[i]->owner);
            free(reel->cache[i]);
        }
    if (reel->store.trim)
        reel->store.trim(reel->store.context);
    if (reel->file)
        jf_frame_file_close(reel->file);
    jf_sim_source_destroy(reel->simulator);
    free_workspace(&reel->space);
    free(reel->cache);
    free(reel);
}

jf_frame_series jf_reel_series(const jf_reel *reel)
{
    return reel->series;
}

bool jf_reel_is_simulated(const jf_reel *reel)
{
    return reel->simulator != NULL;
}

bool jf_reel_laser(const jf_reel *reel, uint32_t index)
{
    const jf_simulator *scene =
        reel->simulator ? jf_sim_source_parts(reel->simulator)->diffraction : NULL;
    return scene && jf_simulator_laser(scene, index);
}

uint32_t jf_reel_cached(const jf_reel *reel)
{
    return reel->cached;
}

static bool draw(const jf_reel *reel, uint32_t index, workspace *space, jf_frame *frame)
{
    frame->type = reel->series.type;
    frame->width = reel->series.width;
    frame->height = reel->series.height;
    frame->bytes = (size_t)frame->width * frame->height * jf_pixel_size(frame->type);
    if (!jf_buffer_reserve(&space->pixels, frame->bytes, &space->error))
        return false;
    frame->data = space->pixels.data;
    return jf_sim_source_draw(reel->simulator, index, space->pixels.data, &space->error);
}

static bool read_stored(const jf_reel *reel, uint32_t index, workspace *space, jf_frame *frame)
{
    if (!jf_buffer_reserve(&space->pixels, jf_frame_file_buffer_size(reel->file), &space->error))
        return false;
    const bool keep_compressed = reel->codec != JF_PLAY_DECODED;
    if (!jf_frame_file_read(reel->file, index, keep_compressed, space->pixels.data, frame,
                            &space->error))
        return false;
    const bool other_codec = frame->codec[0] && strcmp(frame->codec, "bslz4") != 0;
    if (reel->codec != JF_PLAY_BSLZ4 || !other_codec)
        return true;
    return jf_frame_file_read(reel->file, index, false, space->pixels.data, frame, &space->error);
}

static bool encode(workspace *space, jf_frame *frame)
{
    const size_t count = (size_t)frame->width * frame->height, size = jf_pixel_size(frame->type);
    if (!jf_buffer_reserve(&space->payload, jf_bslz4_bound(count, size), &space->error))
        return false;
    frame->bytes = jf_bslz4_encode(frame->data, count, size, space->payload.data);
    frame->data = space->payload.data;
    strcpy(frame->codec, "bslz4");
    return true;
}

/* Leaves the frame in a new buffer of the store's, of just its size. */
static bool make_frame(const jf_reel *reel, uint32_t index, workspace *space, jf_frame *frame)
{
    const jf_scan *scan = &reel->model.scan;
    *frame = (jf_frame){0};
    if (!(reel->file ? read_stored(reel, index, space, frame) : draw(reel, index, space, frame)))
        return false;
    if (reel->codec == JF_PLAY_BSLZ4 && !frame->codec[0] && !encode(space, frame))
        return false;
    frame->detector_width = frame->width;
    frame->detector_height = frame->height;
    frame->has_angle = reel->model.has_scan;
    frame->angle = frame->has_angle ? scan->start + index * scan->step : NAN;
    void *data;
    frame->owner = reel->store.allocate(reel->store.context, frame, &data);
    if (!frame->owner)
        return jf_fail(&space->error, "no buffer is left for frame %u; lower CacheMemory", index);
    frame->data = memcpy(data, frame->data, frame->bytes);
    return true;
}

static void keep_if_room(jf_reel *reel, uint32_t index, const jf_frame *frame)
{
    const long long bytes = (long long)frame->bytes;
    if (index >= reel->slots || reel->room < 0 || atomic_fetch_sub(&reel->room, bytes) < bytes)
        return;
    jf_frame *kept = malloc(sizeof *kept);
    if (!kept)
        return;
    *kept = *frame;
    reel->store.hold(frame->owner);
    reel->cache[index] = kept;
    reel->cached++;
}

static bool fetch(jf_reel *reel, uint32_t index, workspace *space, jf_frame *frame)
{
    if (index < reel->slots && reel->cache[index]) {
        *frame = *reel->cache[index];
        reel->store.hold(frame->owner);
        return true;
    }
    if (!make_frame(reel, index, space, frame))
        return false;
    keep_if_room(reel, index, frame);
    return true;
}

bool jf_reel_fetch(jf_reel *reel, uint32_t index, jf_frame *frame, jf_error *error)
{
    return fetch(reel, index, &reel->space, frame) || jf_fail(error, "%s", reel->space.error.text);
}

typedef struct loading {
    jf_reel *reel;
    uint32_t first;
    const atomic_bool *halt;
    atomic_int failed_worker; /* -1 while all is well */
    workspace spaces[MOST_LOADERS];
} loading;

static void load_frame(void *context, size_t step, int worker)
{
    loading *load = context;
    jf_reel *reel = load->reel;
    if (*load->halt || load->failed_worker >= 0 || reel->room < 0)
        return;
    jf_frame frame;
    if (fetch(reel, (uint32_t)((load->first + step) % reel->slots), &load->spaces[worker], &frame))
        reel->store.release(frame.owner);
    else
        load->failed_worker = worker;
}

bool jf_reel_load(jf_reel *reel, uint32_t first, const atomic_bool *halt, jf_error *error)
{
    /* Only the simulator makes several frames at once. */
    jf_pool *pool =
        jf_pool_create(reel->file ? 1 : JF_MIN(jf_processor_count(), MOST_LOADERS), error);
    if (!pool)
        return false;
    loading load = {.reel = reel, .first = first, .halt = halt, .failed_worker = -1};
    jf_pool_run(pool, reel->slots, load_frame, &load);
    jf_pool_destroy(pool);
    for (int i = 0; i < MOST_LOADERS; i++)
        free_workspace(&load.spaces[i]);
    const int failed = load.failed_worker;
    return failed < 0 || jf_fail(error, "%s", load.spaces[failed].error.text);
}
