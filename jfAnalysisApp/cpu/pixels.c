#include "cpu/cpu.h"

typedef struct conversion {
    const jf_job *job;
    const void *from;
    int32_t *to;
} conversion;

static void unwrap_row(const jf_job *job, const void *from, uint32_t row, int32_t *to)
{
    const jf_frame *frame = &job->frame;
    for (uint32_t i = row * frame->width; i < (row + 1) * frame->width; i++)
        if (to[i] == JF_ERROR_VALUE)
            to[i] = jf_unwrap(&job->rule, frame->type, from, frame->width,
                              frame->width * frame->height, i);
}

JF_VECTORISED static void convert_row(void *context, size_t row, int worker)
{
    (void)worker;
    const conversion *work = context;
    const jf_pixel_rule rule = work->job->rule;
    const jf_pixel_type type = work->job->frame.type;
    const size_t width = work->job->frame.width;
    const void *from = work->from;
    int32_t *restrict to = work->to;
    int32_t least = 0;
    for (size_t i = row * width; i < (row + 1) * width; i++) {
        to[i] = jf_convert(&rule, type, from, i);
        least = JF_MIN(least, to[i]);
    }
    if (rule.wrap && least == JF_ERROR_VALUE)
        unwrap_row(work->job, from, (uint32_t)row, to);
}

static bool convert(jf_cpu *cpu, const jf_job *job, jf_error *error)
{
    const jf_frame *frame = &job->frame;
    if (!jf_buffer_reserve(&cpu->converted, sizeof(int32_t) * frame->width * frame->height, error))
        return false;
    conversion work = {job, cpu->pixels, cpu->converted.data};
    jf_pool_run(cpu->pool, frame->height, convert_row, &work);
    cpu->pixels = work.to;
    return true;
}

jf_frame_status jf_cpu_read_frame(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome,
                                  jf_error *error)
{
    const jf_frame *input = &job->input;
    cpu->pixels = input->data;
    if (job->codec != JF_CODEC_NONE) {
        const size_t bytes = jf_pixel_size(input->type) * input->width * input->height;
        if (!jf_buffer_reserve(&cpu->decoded, bytes, error))
            return JF_FRAME_FAILED;
        if (!jf_decode(input, job->codec, cpu->decoded.data, cpu->pool, error))
            return JF_FRAME_REFUSED;
        cpu->pixels = cpu->decoded.data;
    }
    const bool ok = (!job->raw.finds_photons || jf_cpu_find_photons(cpu, job, outcome, error)) &&
                    jf_cpu_read_raw_words(cpu, job, outcome, error) &&
                    (!jf_needs_conversion(job->frame.type) || convert(cpu, job, error));
    return ok ? JF_FRAME_OK : JF_FRAME_FAILED;
}

JF_VECTORISED void jf_cpu_load_words(const jf_image *image, uint32_t y, uint32_t first_word,
                                     uint32_t end_word, int32_t *restrict values)
{
    const jf_image own = *image;
    const size_t first = (size_t)y * own.width + first_word * 32;
    const size_t count = JF_MIN(end_word * 32, own.width) - first_word * 32;
    if (own.wide)
        for (size_t x = 0; x < count; x++)
            values[x] = jf_word_value(&own, ((const uint32_t *)own.pixels)[first + x]);
    else
        for (size_t x = 0; x < count; x++)
            values[x] = jf_word_value(&own, ((const uint16_t *)own.pixels)[first + x]);
    const uint32_t *mask = own.mask + (size_t)y * own.pitch + first_word;
    for (uint32_t word = 0; word < end_word - first_word; word++) {
        int32_t *group = values + word * 32;
        if (mask[word] == UINT32_MAX)
            for (int bit = 0; bit < 32; bit++)
                group[bit] = JF_ERROR_VALUE;
        else
            for (uint32_t bits = mask[word]; bits; bits &= bits - 1)
                group[jf_lowest_bit(bits)] = JF_ERROR_VALUE;
    }
}

enum { WORDS_A_STEP = 4096 };

typedef struct ordering {
    const jf_pixel_map *map;
    uint32_t *words;
} ordering;

static void order_words(void *context, size_t step, int worker)
{
    (void)worker;
    const ordering *work = context;
    const jf_bitmap *mask = work->map->mask;
    const uint32_t *order = work->map->rings->order, width = work->map->window.width;
    const size_t first = step * WORDS_A_STEP * 32,
                 end = JF_MIN(first + WORDS_A_STEP * 32, (size_t)width * mask->height);
    for (size_t place = first; place < end; place++)
        if (jf_bit(mask->words, mask->pitch, order[place] % width, order[place] / width))
            work->words[place / 32] |= 1U << place % 32;
}

bool jf_cpu_order_mask(jf_cpu *cpu, jf_map_role role, jf_error *error)
{
    const jf_pixel_map *map = &cpu->maps[role];
    const size_t words = (size_t)map->window.width * map->window.height / 32 + 1;
    if (!jf_buffer_zero(&cpu->masked_places[role], words * sizeof(uint32_t), error))
        return false;
    ordering work = {map, cpu->masked_places[role].data};
    jf_pool_run(cpu->pool, words / WORDS_A_STEP + 1, order_words, &work);
    return true;
}

JF_VECTORISED static void classify(const jf_image *image, int32_t *values, size_t count)
{
    const jf_image own = *image;
    for (size_t i = 0; i < count; i++)
        values[i] = jf_word_value(&own, (uint32_t)values[i]);
}

/* The reads come first and alone, so that many of their cache misses overlap. */
void jf_cpu_load_ring(const jf_cpu *cpu, jf_map_role role, const jf_image *image, uint32_t ring,
                      int32_t *restrict values)
{
    const jf_image own = *image;
    const jf_rings *rings = cpu->maps[role].rings;
    const uint32_t first = rings->cell_start[ring * JF_SECTORS],
                   end = rings->cell_start[(ring + 1) * JF_SECTORS];
    const uint32_t *order = rings->order, *masked = cpu->masked_places[role].data;
    for (size_t place = first; place < end; place++)
        values[place - first] = (int32_t)jf_stored_word(&own, order[place]);
    classify(image, values, end - first);
    for (uint32_t word = first / 32; word * 32 < end; word++)
        for (uint32_t bits = masked[word]; bits; bits &= bits - 1) {
            const uint32_t place = word * 32 + jf_lowest_bit(bits);
            if (place >= first && place < end)
                values[place - first] = JF_CPU_MASKED;
        }
}
