/* A PNG of one frame, with what the analysis made of it. */
#ifndef JF_CLI_PICTURE_H
#define JF_CLI_PICTURE_H

#include "features/stages/stages.h"

/* A copy of one result's lists. Start from zeros. */
typedef struct jf_overlay {
    bool taken;
    uint32_t frame;
    jf_buffer spots, reflections;
    size_t spot_count, reflection_count;
    jf_buffer converted; /* the pixels, if they were raw */
} jf_overlay;

typedef struct jf_scene {
    const jf_frame *frame; /* plain pixels */
    const jf_overlay *overlay;
    const jf_config *config;
    const jf_defect *defects;
    size_t defect_count;
} jf_scene;

bool jf_overlay_take(jf_overlay *overlay, const jf_result *result, jf_error *error);
void jf_overlay_free(jf_overlay *overlay);

/* Refuses a path that holds a file of another kind. */
bool jf_picture_check_path(const char *path, jf_error *error);
bool jf_picture_write(const char *path, const jf_scene *scene, jf_error *error);
/* Of any picture, with a byte each of red, green and blue for a dot. */
bool jf_png_write(const char *path, const void *dots, size_t width, size_t height, jf_error *error);

#endif
