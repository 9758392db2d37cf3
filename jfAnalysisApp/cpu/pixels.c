#include "cpu/cpu.h"

typedef struct conversion {
    const jf_job *job;
    const void *from;
    int32_t *to;
} conversion;

JF_VECTORISED static void convert_row(void *context, size_t row, int worker)
{
    (void)worker;
    const conversion *work = context;
    const jf_pixel_rule rule = work->job->rule;
    const jf_pixel_type type = work->job->frame.type;
    const size_t width = work->job->frame.width;
    const void *from = work->from;
    int32_t *restrict to = work->to;
    for (size_t i = row * width; i < (row + 1) * width; i++)
        to[i] = jf_convert(&rule, type, from, i);
}

jf_frame_status jf_cpu_read_frame(jf_cpu *cpu, const jf_job *job, const void **pixels,
                                  jf_error *error)
{
    const jf_frame *frame = &job->frame;
    const size_t count = (size_t)frame->width * frame->height;
    *pixels = frame->data;
    if (job->codec != JF_CODEC_NONE) {
        if (!jf_buffer_reserve(&cpu->decoded, count * jf_pixel_size(frame->type), error))
            return JF_FRAME_FAILED;
        if (!jf_decode(frame, job->codec, cpu->decoded.data, cpu->pool, error))
            return JF_FRAME_REFUSED;
        *pixels = cpu->decoded.data;
    }
    if (jf_needs_conversion(frame->type)) {
        if (!jf_buffer_reserve(&cpu->converted, count * sizeof(int32_t), error))
            return JF_FRAME_FAILED;
        conversion work = {job, *pixels, cpu->converted.data};
        jf_pool_run(cpu->pool, frame->height, convert_row, &work);
        *pixels = work.to;
    }
    return JF_FRAME_OK;
}

JF_VECTORISED void jf_cpu_load_row(const jf_image *image, uint32_t y, int32_t *restrict values)
{
    const jf_image own = *image;
    const size_t first = (size_t)y * own.width;
    if (own.wide)
        for (size_t x = 0; x < own.width; x++)
            values[x] = jf_word_value(&own, ((const uint32_t *)own.pixels)[first + x]);
    else
        for (size_t x = 0; x < own.width; x++)
            values[x] = jf_word_value(&own, ((const uint16_t *)own.pixels)[first + x]);
    const uint32_t *mask = own.mask + (size_t)y * own.pitch;
    for (uint32_t word = 0; word < own.pitch; word++) {
        int32_t *group = values + word * 32;
        if (mask[word] == UINT32_MAX)
            for (int bit = 0; bit < 32; bit++)
                group[bit] = JF_ERROR_VALUE;
        else
            for (uint32_t bits = mask[word]; bits; bits &= bits - 1)
                group[jf_lowest_bit(bits)] = JF_ERROR_VALUE;
    }
}

void jf_cpu_load_ring(const jf_image *image, const jf_rings *rings, uint32_t ring,
                      int32_t *restrict values)
{
    enum { AHEAD = 24 };
    const jf_image own = *image;
    const uint32_t *start = rings->cell_start + ring * JF_SECTORS;
    const uint32_t *order = rings->order + start[0];
    const uint32_t count = start[JF_SECTORS] - start[0], padding = own.pitch * 32 - own.width;
    /* Multiplying by this and shifting divides any pixel index by the width, exactly. */
    const uint64_t inverse_width = ((uint64_t)1 << 43) / own.width + 1;
    for (uint32_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            __builtin_prefetch((const char *)own.pixels +
                               ((size_t)order[i + AHEAD] << (1 + own.wide)));
        const uint32_t y = (uint32_t)((jf_uint128)order[i] * inverse_width >> 43);
        const uint32_t bit = order[i] + y * padding;
        const int32_t value = jf_word_value(&own, jf_stored_word(&own, order[i]));
        values[i] = own.mask[bit / 32] >> bit % 32 & 1 ? JF_CPU_MASKED : value;
    }
}
