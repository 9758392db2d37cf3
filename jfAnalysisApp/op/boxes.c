/* Lays out rows of the parameter table: a label, a control and a readback each. */
#include <ctype.h>
#include <string.h>

#include "op/parts.h"

enum {
    LABEL_WIDTH = 150,
    BUTTONS_ACROSS = 3,
    CHOOSER_WIDTH = 30,
    TEXT_LINE = 16,
    LETTER_WIDTH = 8
};

/* Behind text of several lines, which may be empty. */
enum { TEXT_FIELD = 0xC8C8C8 };

/* Phoebus's numbers for formats. */
enum { FORMAT_EXPONENTIAL = 2, FORMAT_STRING = 6 };

/* "SpotDMin" gives "Spot D min". */
static jf_phrase words_of(const char *name)
{
    jf_phrase words = {{name[0]}};
    for (size_t from = 1, to = 1; name[0] && name[from]; from++) {
        const bool starts_word = isupper(name[from]) && islower(name[from + 1]);
        if (starts_word || (isupper(name[from]) && !isupper(name[from - 1])))
            words.text[to++] = ' ';
        words.text[to++] = (char)(starts_word ? tolower(name[from]) : name[from]);
    }
    return words;
}

const jf_param *jf_labelled_row(jf_bob *bob, const char *name, jf_phrase *words)
{
    const int length = (int)strcspn(name, "=");
    *words = name[length] ? jf_phrase_of("%s", name + length + 1) : words_of(name);
    return jf_bob_row(bob, jf_phrase_of("%.*s", length, name).text);
}

static bool is_written(const jf_param *row)
{
    return row->role == JF_SETTING || row->role == JF_COMMAND;
}

jf_phrase jf_tooltip_of(const jf_param *row)
{
    const jf_phrase meaning = jf_bob_with_unit(row->description, row);
    const jf_phrase range = row->role == JF_SETTING && row->least < row->most
                                ? jf_phrase_of("\nFrom %.10g to %.10g", row->least, row->most)
                                : (jf_phrase){""};
    return jf_phrase_of("%s%s\n$(P)$(R)%s%s", meaning.text, range.text, row->name,
                        is_written(row) ? "" : "_RBV");
}

static void write_format(jf_bob *bob, const jf_param *row)
{
    const bool tiny = row->kind == JF_REAL && row->least > 0 && row->least < 1e-8;
    if (tiny)
        fprintf(bob->file, "<format>%d</format><precision>2</precision>", FORMAT_EXPONENTIAL);
    else if (row->kind == JF_TEXT)
        fprintf(bob->file, "<format>%d</format>", FORMAT_STRING);
    fprintf(bob->file, "<show_units>%s</show_units>", row->kind == JF_TEXT ? "false" : "true");
}

static bool raises_alarms(const jf_param *row)
{
    for (const jf_choice *choice = row->choices; choice && choice->label; choice++)
        if (choice->severity != JF_NO_ALARM)
            return true;
    return false;
}

static void write_lamp_states(jf_bob *bob, const jf_choice *choices)
{
    static const int colours[] = {JF_BOB_PALE, JF_BOB_YELLOW, JF_BOB_RED};
    fprintf(bob->file, "<square>true</square><states>");
    for (int i = 0; choices[i].label; i++) {
        const bool good = strcmp(choices[i].label, "OK") == 0;
        fprintf(bob->file, "<state><value>%d</value>", i);
        jf_bob_text(bob, "label", choices[i].label);
        jf_bob_colour(bob, "color", good ? JF_BOB_GREEN : colours[choices[i].severity]);
        fprintf(bob->file, "</state>");
    }
    fprintf(bob->file, "</states>");
}

void jf_readback_widget(jf_bob *bob, jf_rect place, const jf_param *row)
{
    const bool lamp = raises_alarms(row);
    /* Text that is too long for its field can be read in the tooltip. */
    const jf_phrase tooltip =
        jf_phrase_of("%s%s", jf_tooltip_of(row).text, row->kind == JF_TEXT ? "\n$(pv_value)" : "");
    jf_bob_open(bob, lamp ? "multi_state_led" : "textupdate", place, tooltip.text);
    jf_bob_text(bob, "pv_name", jf_bob_readback(row).text);
    jf_bob_font(bob, "font", JF_BOB_FONT, lamp);
    if (lamp) {
        write_lamp_states(bob, row->choices);
    } else {
        write_format(bob, row);
        /* EPICS calls NaN invalid, whose border looks like that of a lost connection. A state is
         * NaN while it is unknown. */
        if (strstr(row->description, "NaN if") || (row->role == JF_STATE && row->kind == JF_REAL))
            fprintf(bob->file, "<border_alarm_sensitive>false</border_alarm_sensitive>");
        fprintf(bob->file, "<vertical_alignment>1</vertical_alignment>");
        jf_bob_colour(bob, "background_color",
                      place.height > JF_BOB_LINE ? TEXT_FIELD : JF_BOB_GREY);
        jf_bob_colour(bob, "foreground_color", JF_BOB_BLUE);
    }
    jf_bob_close(bob);
}

static void open_control(jf_bob *bob, const char *type, jf_rect place, const jf_param *row)
{
    jf_bob_open(bob, type, place, jf_tooltip_of(row).text);
    fprintf(bob->file, "<pv_name>$(P)$(R)%s</pv_name>", row->name);
}

static void write_control(jf_bob *bob, jf_rect place, const jf_param *row)
{
    open_control(bob, row->kind == JF_CHOICE ? "combo" : "textentry", place, row);
    jf_bob_font(bob, "font", JF_BOB_FONT - (row->kind == JF_CHOICE), false);
    jf_bob_colour(bob, "background_color", JF_BOB_ENTRY);
    if (row->kind != JF_CHOICE)
        write_format(bob, row);
    jf_bob_close(bob);
}

/* Cuts a piece off the left of a line. */
static jf_rect take(jf_rect *line, int width)
{
    const jf_rect piece = {line->x, line->y, width, line->height};
    line->x += width + JF_BOB_GAP;
    line->width -= width + JF_BOB_GAP;
    return piece;
}

static bool ends_with(const jf_param *row, const char *ending)
{
    const size_t length = strlen(row->name), tail = strlen(ending);
    return length >= tail && strcmp(row->name + length - tail, ending) == 0;
}

/* Text needs the box's whole width, so the value in use goes below the entry. */
static void write_text_setting(jf_bob *bob, jf_rect line, const jf_param *row)
{
    const bool is_file = row->flags & JF_IS_PATH;
    write_control(bob, take(&line, line.width - (is_file ? CHOOSER_WIDTH + JF_BOB_GAP : 0)), row);
    if (is_file) {
        open_control(bob, "fileselector", line, row);
        jf_bob_close(bob);
    }
    jf_readback_widget(bob, jf_bob_line(bob, 2 * TEXT_LINE), row);
}

static void write_row(jf_bob *bob, const jf_param *row, const char *words)
{
    if (row->kind == JF_TEXT && ends_with(row, "Message")) {
        jf_readback_widget(bob, jf_bob_line(bob, 4 * TEXT_LINE), row);
        return;
    }
    jf_rect line = jf_bob_line(bob, JF_BOB_LINE);
    jf_bob_label(bob, take(&line, LABEL_WIDTH), words, jf_tooltip_of(row).text);
    if (row->role != JF_SETTING && row->kind == JF_TEXT) {
        jf_readback_widget(bob, jf_bob_line(bob, 3 * TEXT_LINE), row);
    } else if (row->role != JF_SETTING) {
        jf_readback_widget(bob, raises_alarms(row) ? take(&line, line.width / 2) : line, row);
    } else if (row->kind == JF_TEXT) {
        write_text_setting(bob, line, row);
    } else {
        write_control(bob, take(&line, line.width / 2), row);
        jf_readback_widget(bob, line, row);
    }
}

void jf_open_button(jf_bob *bob, jf_rect place, const char *text, const char *tooltip, int colour)
{
    jf_bob_open(bob, "action_button", place, tooltip);
    jf_bob_text(bob, "text", text);
    jf_bob_font(bob, "font", JF_BOB_FONT, false);
    jf_bob_colour(bob, "background_color", colour);
}

void jf_open_command(jf_bob *bob, jf_rect place, const jf_param *row, const char *words)
{
    jf_open_button(bob, place, words, jf_tooltip_of(row).text, JF_BOB_ENTRY);
    fprintf(bob->file,
            "<pv_name>$(P)$(R)%s</pv_name><border_alarm_sensitive>true"
            "</border_alarm_sensitive><actions><action type=\"write_pv\">"
            "<pv_name>$(P)$(R)%s</pv_name><value>1</value>",
            row->name, row->name);
    jf_bob_text(bob, "description", words);
    fprintf(bob->file, "</action></actions>");
}

/* Commands that follow each other share a line, of which `spare` is the rest. */
static void write_any_row(jf_bob *bob, const jf_param *row, const char *words, jf_rect *spare)
{
    if (row->role != JF_COMMAND) {
        *spare = (jf_rect){0};
        write_row(bob, row, words);
        return;
    }
    const int width =
        JF_MAX(bob->box.width / BUTTONS_ACROSS - JF_BOB_GAP - 3, LETTER_WIDTH * (int)strlen(words));
    if (spare->width < width)
        *spare = jf_bob_line(bob, JF_BOB_PITCH);
    jf_open_command(bob, take(spare, width), row, words);
    jf_bob_close(bob);
}

void jf_chosen_rows(jf_bob *bob, const char *const *names)
{
    jf_rect spare = {0};
    for (jf_phrase words; *names; names++) {
        const jf_param *row = jf_labelled_row(bob, *names, &words);
        write_any_row(bob, row, words.text, &spare);
    }
}

void jf_chosen_box(jf_bob *bob, const char *title, const char *const *names)
{
    jf_bob_open_box(bob, title);
    jf_chosen_rows(bob, names);
    jf_bob_close_box(bob);
}

/* NULL for a row from outside the table. */
static bool *shown_flag(const jf_bob *bob, const jf_param *row)
{
    for (size_t i = 0; jf_param_at(bob->table, i); i++)
        if (jf_param_at(bob->table, i) == row)
            return &bob->shown[i];
    return NULL;
}

static void write_group(jf_bob *bob, const char *title, const jf_param_group *group, bool written,
                        bool read)
{
    jf_rect spare = {0};
    jf_bob_open_box(bob, title);
    for (const jf_param *row = group->rows; row < group->rows + group->count; row++) {
        if (row->role == JF_LIST || !(is_written(row) ? written : read))
            continue;
        write_any_row(bob, row, words_of(row->name).text, &spare);
        bool *shown = shown_flag(bob, row);
        if (shown)
            *shown = true;
    }
    jf_bob_close_box(bob);
}

const jf_param_group *jf_group_of(jf_bob *bob, const char *member)
{
    static const jf_param_group stand_in = {.title = ""};
    const jf_param *row = jf_bob_row(bob, member);
    for (size_t g = 0; g < bob->table->count; g++)
        for (size_t i = 0; i < bob->table->groups[g]->count; i++)
            if (row == &bob->table->groups[g]->rows[i])
                return bob->table->groups[g];
    return &stand_in;
}

void jf_settings_box(jf_bob *bob, const char *title, const char *member)
{
    write_group(bob, title, jf_group_of(bob, member), true, false);
}

void jf_results_box(jf_bob *bob, const char *title, const char *member)
{
    write_group(bob, title, jf_group_of(bob, member), false, true);
}

void jf_group_box(jf_bob *bob, const jf_param_group *group)
{
    write_group(bob, group->title, group, true, true);
}

bool jf_group_is_missing(const jf_bob *bob, const jf_param_group *group)
{
    for (const jf_param *row = group->rows; row < group->rows + group->count; row++) {
        const bool *shown = shown_flag(bob, row);
        if (row->role != JF_LIST && shown && !*shown)
            return true;
    }
    return false;
}
