/* Runs the tasks of integration where a frame's pixels are: on a pool, or on a stream of a GPU. It
 * stands apart from the back ends, and serves any frame whose pixels they hold or have held. */
#ifndef JF_INTEGRATE_MEASURER_H
#define JF_INTEGRATE_MEASURER_H

#include "base/pool.h"

typedef struct jf_measurer jf_measurer;
typedef struct jf_measurer_task jf_measurer_task;

/* The host can read and write only the second. */
typedef enum jf_memory_kind { JF_OWN_MEMORY, JF_HOST_MEMORY } jf_memory_kind;

/* One thread may make the first three calls while another makes the next three. */
typedef struct jf_measurer_calls {
    /* These two take effect in order, by the next `wait`, which also reports their failure. */
    void (*start)(jf_measurer *measurer, const jf_measurer_task *task);
    void (*send)(jf_measurer *measurer, uint64_t *to, const uint64_t *from, size_t words);
    bool (*wait)(jf_measurer *measurer, jf_error *error);
    /* Own memory comes as zeros. */
    void *(*allocate)(jf_measurer *measurer, jf_memory_kind kind, size_t bytes, jf_error *error);
    /* What has been started may still be using it. */
    void (*release)(jf_measurer *measurer, jf_memory_kind kind, void *memory);
    /* From any device of its kind. It is complete when it returns. */
    bool (*copy)(jf_measurer *measurer, void *to, const void *from, size_t bytes, jf_error *error);
    void (*destroy)(jf_measurer *measurer);
} jf_measurer_calls;

/* The first member of each kind's own struct. */
struct jf_measurer {
    const jf_measurer_calls *calls;
    double spare_bytes; /* of its memory, that may be taken for frames */
};

/* Room in a measurer's own memory, and as much for the host. Start from zeros. */
typedef struct jf_mirror {
    void *own, *host;
    size_t bytes;
} jf_mirror;

/* Rows that a task makes for the host, one a step. They go as they are made, since a launch costs
 * more than they do. */
typedef struct jf_delivery {
    const uint32_t *from;
    uint32_t *to;
    uint32_t words_a_row; /* 0 for none */
} jf_delivery;

JF_BEGIN_C

/* The pool may be NULL, and must outlive the measurer. */
jf_measurer *jf_cpu_measurer_create(jf_pool *pool, jf_error *error);
jf_measurer *jf_cuda_measurer_create(int device, jf_error *error);

/* These two only grow, and lose their contents when they do. */
bool jf_reserve_own(jf_buffer *buffer, jf_measurer *measurer, size_t bytes, jf_error *error);
bool jf_mirror_reserve(jf_mirror *mirror, jf_measurer *measurer, size_t bytes, jf_error *error);
/* The first so many bytes. The host's are not free until a `wait`. */
void jf_mirror_send(const jf_mirror *mirror, jf_measurer *measurer, size_t bytes);
/* Where the measurer has what the host has there. */
void *jf_mirrored(const jf_mirror *mirror, const void *in_host);
jf_delivery jf_delivery_to(const jf_mirror *mirror, void *rows, size_t bytes_a_row);
void jf_release_own(jf_buffer *buffer, jf_measurer *measurer);
void jf_mirror_release(jf_mirror *mirror, jf_measurer *measurer);

JF_END_C

#endif
