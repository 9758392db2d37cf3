/* What each panel shows. */
#ifndef JF_OP_PAGES_H
#define JF_OP_PAGES_H

#include "op/bob.h"

typedef struct jf_page {
    const char *name; /* of its file, without ".bob"; NULL ends the list */
    const char *title, *purpose;
    void (*fill)(jf_bob *bob);
    bool starts_section; /* of the menu */
    bool plugin_only;
} jf_page;

/* To be written in this order: the engine's takes every group that those before left out. */
extern const jf_page jf_analysis_pages[];
/* Of jf_player_table. */
extern const jf_page jf_source_page, jf_subscriber_page;

#endif
