/* Inside the CPU back end. It analyses one frame at a time, spread over the pool's threads. */
#ifndef JF_CPU_CPU_H
#define JF_CPU_CPU_H

#include "stages/backend.h"

typedef struct jf_cpu {
    jf_backend backend;
    jf_pool *pool;
    jf_pixel_map maps[JF_MAP_ROLES];
    jf_buffer masked_places[JF_MAP_ROLES]; /* a map's mask, in the order of its rings */
    jf_buffer scratch[JF_MAX_THREADS];     /* one for each worker, shared by all stages */
    jf_buffer decoded, converted;
    jf_buffer strong, marked; /* bitmaps */
    jf_buffer runs, spots, reflections, ranked, sorting, grid, blocks;
    const void *pixels; /* of the latest frame, as a jf_image reads them */
    jf_moments samples[JF_SAMPLES];
    float profile[JF_MAX_PROFILE_BINS];
    jf_defect_sums sums;
    uint16_t *recent;    /* see jf_learn_pixel; in the rings' order */
    jf_buffer often_lit; /* a bit for each pixel, in row order with no padding */
    jf_buffer verdicts, signs;
    jf_raw_tables tables;
    jf_buffer darks, photon_centres, photon_starts, photons;
} jf_cpu;

static inline bool jf_cpu_reserve_scratch(jf_cpu *cpu, size_t bytes, jf_error *error)
{
    for (int worker = 0; worker < jf_pool_threads(cpu->pool); worker++)
        if (!jf_buffer_reserve(&cpu->scratch[worker], bytes, error))
            return false;
    return true;
}

/* Each stage of a frame fills in its part of the outcome. */
typedef bool jf_cpu_stage(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error);

static inline jf_image jf_cpu_image(const jf_cpu *cpu, const jf_job *job, jf_map_role role)
{
    return jf_image_of(&job->frame, &job->rule, cpu->pixels, cpu->maps[role].mask->words);
}

/* pixels.c: decodes and converts as needed, runs the raw stage, and sets cpu->pixels. */
jf_frame_status jf_cpu_read_frame(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome,
                                  jf_error *error);
/* The working image under some bitmap words of one row. Past the row's end it has errors. */
void jf_cpu_load_words(const jf_image *image, uint32_t y, uint32_t first_word, uint32_t end_word,
                       int32_t *values);
static inline void jf_cpu_load_row(const jf_image *image, uint32_t y, int32_t *values)
{
    jf_cpu_load_words(image, y, 0, image->pitch, values);
}
bool jf_cpu_order_mask(jf_cpu *cpu, jf_map_role role, jf_error *error);
/* The working values of one ring's pixels, in the rings' order; masked ones are JF_CPU_MASKED. */
void jf_cpu_load_ring(const jf_cpu *cpu, jf_map_role role, const jf_image *image, uint32_t ring,
                      int32_t *values);
#define JF_CPU_MASKED (JF_ERROR_VALUE + 1)

/* raw_stage.c moves cpu->pixels on to the converted frame, so photons.c comes before it. */
jf_cpu_stage jf_cpu_find_photons, jf_cpu_read_raw_words;
bool jf_cpu_load_tables(jf_backend *backend, jf_raw_tables *tables, jf_error *error);
bool jf_cpu_clear_darks(jf_backend *backend, size_t count, jf_error *error);
bool jf_cpu_read_darks(jf_backend *backend, size_t count, jf_dark_sums *sums, jf_error *error);

/* windows.c: tests pixels against the sums over their windows. */
typedef struct jf_cpu_pass {
    const jf_spot_plan *plan;
    jf_image image;
    jf_window_test test;
    int32_t floor;            /* lower counts fail */
    const uint32_t *left_out; /* of the sums; or NULL */
    bool marks_saturated;
    uint32_t *passed;
} jf_cpu_pass;

bool jf_cpu_run_pass(jf_cpu *cpu, const jf_cpu_pass *pass, uint32_t *saturated, jf_error *error);

/* adaptive.c fills cpu->strong. */
bool jf_cpu_mark_adaptively(jf_cpu *cpu, const jf_spot_plan *plan, const jf_image *image,
                            uint32_t *saturated, jf_error *error);

/* screen.c: the dispersion tests of the usual window on some rows, behind a quick screen. Returns
 * the first row that it left, because so many pixels survive that exact sums are the faster way.
 * `scratch` holds 32 bytes for each pixel of a padded row, and 64 pixels more. */
int32_t jf_cpu_screen(const jf_cpu_pass *pass, int32_t top, int32_t bottom, void *scratch,
                      uint32_t *saturated);

/* spots.c and overflows.c fill cpu->strong; grouping.c, cpu->spots; predict.c, cpu->reflections. */
jf_cpu_stage jf_cpu_threshold, jf_cpu_find_overflows, jf_cpu_group, jf_cpu_predict;

/* profile.c and reduction.c */
jf_cpu_stage jf_cpu_profile, jf_cpu_reduce;

/* defects.c */
jf_cpu_stage jf_cpu_learn, jf_cpu_watch;
bool jf_cpu_clear_sums(jf_backend *backend, jf_error *error);
bool jf_cpu_read_sums(jf_backend *backend, jf_defect_sums *sums, jf_error *error);
bool jf_cpu_add_sums(jf_backend *backend, const jf_defect_sums *sums, jf_error *error);
bool jf_cpu_read_tiles(jf_backend *backend, jf_tile *tiles, jf_error *error);
bool jf_cpu_tally(jf_backend *backend, jf_tally *tally, jf_error *error);
const jf_verdict_word *jf_cpu_judge(jf_backend *backend, const jf_verdict_rule *rule, size_t *count,
                                    jf_error *error);
bool jf_cpu_read_pixels(jf_backend *backend, const uint32_t *indices, size_t count,
                        jf_pixel_sums *sums, jf_error *error);

/* Packs 32 flags of 0 or 1: the product gathers eight bytes' lowest bits in its top byte. */
static inline uint32_t jf_pack_flags(const uint8_t *flags)
{
    uint32_t word = 0;
    for (int part = 0; part < 4; part++) {
        uint64_t eight;
        memcpy(&eight, flags + 8 * part, sizeof eight);
        word |= (uint32_t)(eight * 0x0102040810204080U >> 56) << 8 * part;
    }
    return word;
}

static inline bool jf_cpu_is_valid(int32_t value)
{
    return value > JF_CPU_MASKED && value != JF_SATURATED_VALUE;
}

#endif
