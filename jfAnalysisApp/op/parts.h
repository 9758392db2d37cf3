/* The parts that pages are made of. Each takes the next place in the display's column. Rows are
 * named as in the parameter table, and lists of names end in NULL. */
#ifndef JF_OP_PARTS_H
#define JF_OP_PARTS_H

#include "op/bob.h"

#define JF_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* boxes.c */

/* Splits "Name=Words". Without words, they are made from the name. */
const jf_param *jf_labelled_row(jf_bob *bob, const char *name, jf_phrase *words);
/* The description and unit, over the PV's name. */
jf_phrase jf_tooltip_of(const jf_param *row);

/* The rows of one group, found by any of its members: what is written, what is read, or both. */
void jf_settings_box(jf_bob *bob, const char *title, const char *member);
void jf_results_box(jf_bob *bob, const char *title, const char *member);
void jf_group_box(jf_bob *bob, const jf_param_group *group);
const jf_param_group *jf_group_of(jf_bob *bob, const char *member);
/* Whether the boxes so far have left out any of the group's rows, lists aside. */
bool jf_group_is_missing(const jf_bob *bob, const jf_param_group *group);
/* Chosen rows. "Name=Words" gives one a label of its own. */
void jf_chosen_box(jf_bob *bob, const char *title, const char *const *names);
/* The same in the open box. */
void jf_chosen_rows(jf_bob *bob, const char *const *names);
void jf_readback_widget(jf_bob *bob, jf_rect place, const jf_param *row);
/* These two leave the widget open. The second still needs its actions. */
void jf_open_command(jf_bob *bob, jf_rect place, const jf_param *row, const char *words);
void jf_open_button(jf_bob *bob, jf_rect place, const char *text, const char *tooltip, int colour);

/* plots.c */

/* The first three are numbered as Phoebus's trace types. */
typedef enum jf_trace { JF_POINTS, JF_CURVE, JF_STEPS, JF_LOG_POINTS } jf_trace;

typedef struct jf_plot {
    const char *title;
    int height;
    const char *x, *x_title; /* no x plots against the element's number */
    const char *y_title;
    const char *const *y;
    jf_trace trace;
} jf_plot;

void jf_list_plot(jf_bob *bob, jf_plot plot);
/* Scalars against time, since the page was opened. */
void jf_time_plot(jf_bob *bob, const char *title, int height, const char *y_title,
                  const char *const *y);
/* Lists of one length side by side, each as "Name=Heading". */
void jf_list_table(jf_bob *bob, int height, const char *const *columns);

/* images.c */

void jf_preview_box(jf_bob *bob);
/* One scan's map. `axis` is the letter of the axis that runs down it. */
void jf_heat_map_box(jf_bob *bob, const char *title, const char *map, char axis, int height);
void jf_powder_box(jf_bob *bob);

/* pages.c */

typedef struct jf_page {
    const char *name; /* of its file, without ".bob"; NULL ends the list */
    const char *title, *purpose;
    void (*fill)(jf_bob *bob);
    bool starts_section; /* of the menu */
    bool plugin_only;
} jf_page;

/* To be written in this order: the engine's takes every group that those before left out. */
extern const jf_page jf_analysis_pages[];
/* Of jf_player_table and jf_subscriber_table. */
extern const jf_page jf_source_page, jf_subscriber_page;

#endif
