/* Pixel masks: as users store them, and as the stages read them. */
#ifndef JF_MODEL_MASK_H
#define JF_MODEL_MASK_H

#include "model/geometry.h"

/* The bits of NXmx's pixel_mask. Any word that is not zero masks its pixel. */
enum {
    JF_MASK_GAP = 1 << 0,
    JF_MASK_DEAD = 1 << 1,
    JF_MASK_UNDER_RESPONDING = 1 << 2,
    JF_MASK_OVER_RESPONDING = 1 << 3,
    JF_MASK_NOISY = 1 << 4,
    JF_MASK_USER = 1 << 8
};

/* One word a pixel, in detector coordinates. All zeros is no mask. */
typedef struct jf_mask {
    uint32_t width, height;
    uint32_t *words;
    bool open_ended; /* made from a list of pixels, so the detector may be larger */
} jf_mask;

/* One bit a pixel: pixel x of a row is bit x % 32 of its word x / 32. */
typedef struct jf_bitmap {
    uint32_t *words;
    uint32_t pitch; /* words a row */
    uint32_t height;
} jf_bitmap;

JF_BEGIN_C

/* Nothing masked. Refuses a size past the limits. */
bool jf_mask_create(jf_mask *mask, uint32_t width, uint32_t height, jf_error *error);
void jf_mask_free(jf_mask *mask);

/* All bits clear. */
bool jf_bitmap_create(jf_bitmap *bitmap, uint32_t width, uint32_t height, jf_error *error);
void jf_bitmap_free(jf_bitmap *bitmap);
/* The bits that are set. */
uint32_t jf_bitmap_count(const jf_bitmap *bitmap);
/* The masked pixels of a window; `mask` may be NULL. The bits that pad each row are set too. */
bool jf_bitmap_from_mask(jf_bitmap *bitmap, const jf_mask *mask, jf_window window, jf_error *error);

JF_END_C

JF_SHARED uint32_t jf_bitmap_pitch(uint32_t width)
{
    return (width + 31) / 32;
}

JF_SHARED size_t jf_bitmap_bytes(const jf_bitmap *bitmap)
{
    return (size_t)bitmap->pitch * bitmap->height * sizeof(uint32_t);
}

JF_SHARED bool jf_bit(const uint32_t *words, uint32_t pitch, uint32_t x, uint32_t y)
{
    return words[y * pitch + x / 32] >> x % 32 & 1;
}

JF_SHARED uint32_t jf_lowest_bit(uint32_t word)
{
#ifdef __CUDA_ARCH__
    return (uint32_t)__ffs((int)word) - 1;
#else
    return (uint32_t)__builtin_ctz(word);
#endif
}

static inline void jf_bitmap_set(jf_bitmap *bitmap, uint32_t x, uint32_t y)
{
    bitmap->words[y * bitmap->pitch + x / 32] |= 1U << x % 32;
}

#endif
