/* The settings, the files that they name, and the configuration that the two give together. */
#ifndef JF_ANALYSER_SETUP_H
#define JF_ANALYSER_SETUP_H

#include "analyser/table.h"
#include "io/header.h"

typedef struct jf_setup {
    jf_settings settings;
    jf_header header;
    jf_mask mask;
    jf_model model;
    int32_t least_threads;
    uint32_t adopted_width, adopted_height; /* of a file's detector, which no setting holds */
    bool has_adopted_lattice;               /* so Auto no longer goes to ModelFile for it */

    /* Made from the above by jf_setup_resolve. */
    jf_config config;
    jf_error gap;           /* a source that was chosen but has nothing to give; else empty */
    jf_error contradiction; /* why every frame would be refused; else empty */
    char model_message[JF_TEXT_SIZE];

    int32_t settings_version, mask_version, model_version;
    int32_t scan_version; /* a new one starts the scan again */
} jf_setup;

void jf_setup_init(jf_setup *setup);
void jf_setup_resolve(jf_setup *setup);
/* Changes one setting, reading the file that it names. The files of the setup before are not freed:
 * change a copy, and give the one that loses to jf_setup_discard. */
bool jf_setup_change(jf_setup *setup, const jf_param *param, const jf_value *value,
                     jf_error *error);
/* Frees the files that `kept`, which may be NULL, does not share. */
void jf_setup_discard(jf_setup *setup, const jf_setup *kept);
void jf_setup_adopt_files(jf_setup *setup);

#endif
