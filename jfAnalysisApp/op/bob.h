/* Writes a Phoebus display. Call jf_bob_begin, then fill columns from left to right, each from top
 * to bottom, then call jf_bob_end. */
#ifndef JF_OP_BOB_H
#define JF_OP_BOB_H

#include "base/params.h"

/* areaDetector's colours first, as 0xRRGGBB. */
enum {
    JF_BOB_GREY = 0xBBBBBB,
    JF_BOB_PALE = 0xDADADA,
    JF_BOB_BLUE = 0x0A00B8,
    JF_BOB_ENTRY = 0x73DFFF,
    JF_BOB_BLACK = 0x000000,
    JF_BOB_WHITE = 0xFFFFFF,
    JF_BOB_GREEN = 0x3CD83C,
    JF_BOB_YELLOW = 0xFBF34A,
    JF_BOB_RED = 0xFF4040
};

/* In pixels. */
enum { JF_BOB_GAP = 6, JF_BOB_LINE = 20, JF_BOB_PITCH = 23, JF_BOB_FONT = 13 };

typedef struct jf_rect {
    int x, y, width, height;
} jf_rect;

typedef struct jf_phrase {
    char text[4 * JF_TEXT_SIZE];
} jf_phrase;

typedef struct jf_bob {
    FILE *file;
    const jf_param_table *table;
    bool *shown;    /* for each of the table's rows: it is in its group's box on some page */
    jf_rect column; /* y is where the next part goes */
    int top, bottom;
    jf_rect box; /* that is open; its height grows */
    bool failed;
    jf_error error;
} jf_bob;

void jf_bob_begin(jf_bob *bob, const char *title, int top);
void jf_bob_column(jf_bob *bob, int width);
/* The next place in the column, and in the open box. */
jf_rect jf_bob_place(jf_bob *bob, int height);
jf_rect jf_bob_line(jf_bob *bob, int height);
int jf_bob_width(const jf_bob *bob);
void jf_bob_end(jf_bob *bob);

/* The row of that name. An unknown name fails the display, and gives a stand-in. */
const jf_param *jf_bob_row(jf_bob *bob, const char *name);
jf_phrase jf_phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
jf_phrase jf_bob_readback(const jf_param *row);
/* "Words [unit]" */
jf_phrase jf_bob_with_unit(const char *words, const jf_param *row);

/* A frame with a title. Widgets inside it are placed from its corner. */
void jf_bob_open_box(jf_bob *bob, const char *title);
void jf_bob_close_box(jf_bob *bob);

/* A widget, whose further properties follow. */
void jf_bob_open(jf_bob *bob, const char *type, jf_rect place, const char *tooltip);
void jf_bob_close(jf_bob *bob);
void jf_bob_text(jf_bob *bob, const char *property, const char *text);
void jf_bob_colour(jf_bob *bob, const char *property, int colour);
void jf_bob_font(jf_bob *bob, const char *property, int size, bool bold);
/* Sets a property to an expression in pv0, pv1..., the readbacks of the names that end in NULL. */
void jf_bob_rule(jf_bob *bob, const char *property, const char *expression,
                 const char *const *names);
/* Hides the open widget in the stand-alone IOC, which lacks NDPluginDriver's PVs. */
void jf_bob_plugin_only(jf_bob *bob);

void jf_bob_label(jf_bob *bob, jf_rect place, const char *text, const char *tooltip);
/* Centred, on a colour. */
void jf_bob_banner(jf_bob *bob, jf_rect place, const char *text, const char *tooltip, int colour);

#endif
