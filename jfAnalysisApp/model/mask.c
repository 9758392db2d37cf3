#include "model/mask.h"

#include <stdlib.h>

bool jf_mask_create(jf_mask *mask, uint32_t width, uint32_t height, jf_error *error)
{
    *mask = (jf_mask){0};
    if (width > JF_MAX_SIDE || height > JF_MAX_SIDE || (size_t)width * height > JF_MAX_PIXELS)
        return jf_fail(error, "a mask of %u x %u pixels is past the limit of %d a side, %d in all",
                       width, height, JF_MAX_SIDE, JF_MAX_PIXELS);
    uint32_t *words = jf_allocate((size_t)width * height, sizeof *words, error);
    if (words)
        *mask = (jf_mask){.width = width, .height = height, .words = words};
    return words != NULL;
}

void jf_mask_free(jf_mask *mask)
{
    free(mask->words);
    *mask = (jf_mask){0};
}

bool jf_bitmap_create(jf_bitmap *bitmap, uint32_t width, uint32_t height, jf_error *error)
{
    *bitmap = (jf_bitmap){.pitch = jf_bitmap_pitch(width), .height = height};
    bitmap->words = jf_allocate((size_t)bitmap->pitch * height, sizeof *bitmap->words, error);
    return bitmap->words != NULL;
}

void jf_bitmap_free(jf_bitmap *bitmap)
{
    free(bitmap->words);
    *bitmap = (jf_bitmap){0};
}

JF_VECTORISED uint32_t jf_bitmap_count(const jf_bitmap *bitmap)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < (size_t)bitmap->pitch * bitmap->height; i++)
        bits += (uint32_t)__builtin_popcount(bitmap->words[i]);
    return bits;
}

bool jf_bitmap_from_mask(jf_bitmap *bitmap, const jf_mask *mask, jf_window window, jf_error *error)
{
    if (!jf_bitmap_create(bitmap, window.width, window.height, error))
        return false;
    for (uint32_t y = 0; y < window.height; y++) {
        for (uint32_t x = window.width; x < bitmap->pitch * 32; x++)
            jf_bitmap_set(bitmap, x, y);
        if (!mask || window.y + y >= mask->height)
            continue;
        const uint32_t *row = mask->words + (size_t)(window.y + y) * mask->width;
        for (uint32_t x = 0; x < window.width && window.x + x < mask->width; x++)
            if (row[window.x + x])
                jf_bitmap_set(bitmap, x, y);
    }
    return true;
}
