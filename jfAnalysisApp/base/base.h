/* What every file needs: errors, limits, and the marks for headers that C, C++ and CUDA share. */
#ifndef JF_BASE_BASE_H
#define JF_BASE_BASE_H

#include "jfAnalysis.h"

#ifdef __cplusplus
#define JF_BEGIN_C extern "C" {
#define JF_END_C }
#else
#define JF_BEGIN_C
#define JF_END_C
#endif

/* Arithmetic that is written once and runs on both back ends. */
#ifdef __CUDACC__
#define JF_SHARED static inline __host__ __device__
#else
#define JF_SHARED static inline
#endif

/* A loop that is compiled twice; the loader picks AVX2 where the processor has it. */
#if defined(__x86_64__) && !defined(JF_PORTABLE) && !defined(__clang__)
#define JF_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define JF_VECTORISED
#endif

#define JF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define JF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define JF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define JF_PI 3.14159265358979323846
#define JF_DEGREE (JF_PI / 180)

enum {
    JF_MAX_SIDE = 32768,     /* pixels along x or y, offset included */
    JF_MAX_PIXELS = 1 << 27, /* in one frame or mask */
    JF_MAX_COUNTS = (1 << 24) - 1
};

JF_BEGIN_C

/* Replaces the message, or puts "context: " in front of it. */
void jf_error_set(jf_error *error, const char *format, ...)
    __attribute__((format(__printf__, 2, 3)));
void jf_error_prefix(jf_error *error, const char *format, ...)
    __attribute__((format(__printf__, 2, 3)));

/* For `return jf_fail(...)`. Macros, so that compilers and analysers see the false. */
#define jf_fail(...) (jf_error_set(__VA_ARGS__), false)
#define jf_fail_in(...) (jf_error_prefix(__VA_ARGS__), false)

/* Every CUDA error holds these words, by which it is told from a lack of the host's memory. */
#define JF_CUDA_SAYS "CUDA says"
bool jf_blames_gpu(const jf_error *error);
bool jf_blames_memory(const jf_error *error);

/* calloc that explains its failure. A count of 0 still gives a pointer. */
void *jf_allocate(size_t count, size_t size, jf_error *error);

/* Memory that only grows. Start from zeros; free `data` when done. */
typedef struct jf_buffer {
    void *data;
    size_t bytes;
} jf_buffer;

/* Makes room for `bytes`, keeping the contents. */
bool jf_buffer_reserve(jf_buffer *buffer, size_t bytes, jf_error *error);
/* Makes room for `bytes`, and clears them. */
bool jf_buffer_zero(jf_buffer *buffer, size_t bytes, jf_error *error);

/* In rising order. */
void jf_sort_numbers(double *numbers, size_t count);

/* Seconds on the monotonic clock. */
double jf_now(void);

size_t jf_pixel_size(jf_pixel_type type);
const char *jf_pixel_type_name(jf_pixel_type type); /* "UInt16", as areaDetector spells it */

JF_END_C

#endif
