#include "op/bob.h"

#include <stdarg.h>
#include <string.h>

enum { BOX_MARGIN = 5 };

jf_phrase jf_phrase_of(const char *format, ...)
{
    jf_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

void jf_bob_text(jf_bob *bob, const char *property, const char *text)
{
    fprintf(bob->file, "<%s>", property);
    for (; *text; text++)
        fprintf(bob->file, strchr("<>&\n", *text) ? "&#%d;" : "%c", *text);
    fprintf(bob->file, "</%s>", property);
}

void jf_bob_colour(jf_bob *bob, const char *property, int colour)
{
    fprintf(bob->file, "<%s><color red=\"%d\" green=\"%d\" blue=\"%d\"/></%s>", property,
            colour >> 16, colour >> 8 & 255, colour & 255, property);
}

void jf_bob_font(jf_bob *bob, const char *property, int size, bool bold)
{
    fprintf(bob->file, "<%s><font family=\"Liberation Sans\" style=\"%s\" size=\"%d\"/></%s>",
            property, bold ? "BOLD" : "REGULAR", size, property);
}

const jf_param *jf_bob_row(jf_bob *bob, const char *name)
{
    static const jf_param stand_in = {.name = "", .role = JF_STATE, .description = ""};
    const jf_param *row = jf_param_find(bob->table, name, &bob->error);
    bob->failed |= !row;
    return row ? row : &stand_in;
}

jf_phrase jf_bob_readback(const jf_param *row)
{
    return jf_phrase_of("$(P)$(R)%s_RBV", row->name);
}

jf_phrase jf_bob_with_unit(const char *words, const jf_param *row)
{
    return row->unit ? jf_phrase_of("%s [%s]", words, row->unit) : jf_phrase_of("%s", words);
}

void jf_bob_begin(jf_bob *bob, const char *title, int top)
{
    bob->top = bob->bottom = top;
    bob->column = (jf_rect){.y = top};
    fprintf(bob->file, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                       "<!-- Written by `make records`; change jfAnalysisApp/op/*.c or the "
                       "parameter tables, not this file. -->\n<display version=\"2.0.0\">");
    jf_bob_text(bob, "name", jf_phrase_of("$(P)$(R) %s", title).text);
    jf_bob_colour(bob, "background_color", JF_BOB_GREY);
    fprintf(bob->file, "\n");
}

void jf_bob_column(jf_bob *bob, int width)
{
    bob->column = (jf_rect){.x = jf_bob_width(bob), .y = bob->top, .width = width};
}

int jf_bob_width(const jf_bob *bob)
{
    return bob->column.x + bob->column.width + JF_BOB_GAP;
}

jf_rect jf_bob_place(jf_bob *bob, int height)
{
    const jf_rect place = {bob->column.x, bob->column.y, bob->column.width, height};
    bob->column.y += height + JF_BOB_GAP;
    bob->bottom = JF_MAX(bob->bottom, bob->column.y);
    return place;
}

jf_rect jf_bob_line(jf_bob *bob, int height)
{
    const jf_rect line = {BOX_MARGIN, bob->box.height, bob->box.width - 2 * BOX_MARGIN - 2, height};
    bob->box.height += height + JF_BOB_PITCH - JF_BOB_LINE;
    return line;
}

void jf_bob_end(jf_bob *bob)
{
    fprintf(bob->file, "<width>%d</width><height>%d</height></display>\n", jf_bob_width(bob),
            bob->bottom);
}

/* Phoebus takes a version below its own for an older format, and converts it. */
static void begin_widget(jf_bob *bob, const char *type, const char *tooltip)
{
    static const char *const versions[][2] = {{"textentry", "3.0.0"},
                                              {"action_button", "3.0.0"},
                                              {"xyplot", "3.0.0"},
                                              {"group", "3.0.0"},
                                              {"stripchart", "2.1.0"}};
    const char *version = "2.0.0";
    for (size_t i = 0; i < JF_COUNT(versions); i++)
        if (strcmp(type, versions[i][0]) == 0)
            version = versions[i][1];
    fprintf(bob->file, "<widget type=\"%s\" version=\"%s\"><name>%s</name>", type, version, type);
    jf_bob_text(bob, "tooltip", tooltip);
}

static void write_place(jf_bob *bob, jf_rect place)
{
    fprintf(bob->file, "<x>%d</x><y>%d</y><width>%d</width><height>%d</height>", place.x, place.y,
            place.width, place.height);
}

void jf_bob_open(jf_bob *bob, const char *type, jf_rect place, const char *tooltip)
{
    begin_widget(bob, type, tooltip);
    write_place(bob, place);
}

void jf_bob_close(jf_bob *bob)
{
    fprintf(bob->file, "</widget>\n");
}

void jf_bob_open_box(jf_bob *bob, const char *title)
{
    bob->box = (jf_rect){.width = bob->column.width, .height = JF_BOB_LINE + BOX_MARGIN};
    begin_widget(bob, "group", title);
    fprintf(bob->file, "<style>2</style><transparent>true</transparent>\n");
    jf_bob_banner(bob, (jf_rect){0, 0, bob->box.width - 2, JF_BOB_LINE}, title, title, JF_BOB_PALE);
}

void jf_bob_close_box(jf_bob *bob)
{
    write_place(bob, jf_bob_place(bob, bob->box.height + BOX_MARGIN));
    jf_bob_close(bob);
}

void jf_bob_rule(jf_bob *bob, const char *property, const char *expression,
                 const char *const *names)
{
    fprintf(bob->file, "<rule name=\"%s\" prop_id=\"%s\" out_exp=\"true\"><exp bool_exp=\"true\">",
            property, property);
    jf_bob_text(bob, "expression", expression);
    fprintf(bob->file, "</exp>");
    for (; *names; names++)
        jf_bob_text(bob, "pv_name", jf_bob_readback(jf_bob_row(bob, *names)).text);
    fprintf(bob->file, "</rule>");
}

/* A rule runs only once its PV has connected. */
void jf_bob_plugin_only(jf_bob *bob)
{
    fprintf(bob->file, "<visible>false</visible><rules><rule name=\"In the plugin\" "
                       "prop_id=\"visible\" out_exp=\"false\"><exp bool_exp=\"true\"><value>true"
                       "</value></exp><pv_name>$(P)$(R)PluginType_RBV</pv_name></rule></rules>");
}

static void open_label(jf_bob *bob, jf_rect place, const char *text, const char *tooltip)
{
    jf_bob_open(bob, "label", place, tooltip);
    jf_bob_text(bob, "text", text);
    fprintf(bob->file, "<vertical_alignment>1</vertical_alignment>");
}

void jf_bob_label(jf_bob *bob, jf_rect place, const char *text, const char *tooltip)
{
    open_label(bob, place, text, tooltip);
    fprintf(bob->file, "<horizontal_alignment>2</horizontal_alignment>");
    jf_bob_font(bob, "font", JF_BOB_FONT, false);
    jf_bob_close(bob);
}

void jf_bob_banner(jf_bob *bob, jf_rect place, const char *text, const char *tooltip, int colour)
{
    open_label(bob, place, text, tooltip);
    fprintf(bob->file, "<horizontal_alignment>1</horizontal_alignment>"
                       "<transparent>false</transparent>");
    jf_bob_font(bob, "font", JF_BOB_FONT + 1, true);
    jf_bob_colour(bob, "foreground_color", colour == JF_BOB_PALE ? JF_BOB_BLUE : JF_BOB_BLACK);
    jf_bob_colour(bob, "background_color", colour);
    jf_bob_close(bob);
}
