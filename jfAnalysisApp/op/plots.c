/* Plots and tables of lists, and charts against time. */
#include <string.h>

#include "op/parts.h"

enum { RANK_WIDTH = 36, SCROLL_BAR_WIDTH = 20, NUMBER_LETTERS = 8, CIRCLES = 2 };

/* The first few differ to the colour-blind too. */
static const int trace_colours[] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9,
                                    0x000000, 0x7A3E9D, 0x808080, 0x8B5A00, 0xB00020, 0x6B8E00};

static jf_phrase tooltip_of_all(jf_bob *bob, const char *x, const char *const *names)
{
    jf_phrase tooltip = {""}, words;
    for (; *names; names++) {
        const jf_param *row = jf_labelled_row(bob, *names, &words);
        tooltip = jf_phrase_of("%s%s%s: %s", tooltip.text, tooltip.text[0] ? "\n" : "", row->name,
                               jf_bob_with_unit(row->description, row).text);
    }
    if (!x)
        return tooltip;
    const jf_param *row = jf_bob_row(bob, x);
    return jf_phrase_of("%s\nagainst %s: %s", tooltip.text, x,
                        jf_bob_with_unit(row->description, row).text);
}

static void open_plot(jf_bob *bob, const char *type, jf_plot plot)
{
    jf_bob_open(bob, type, jf_bob_place(bob, plot.height),
                tooltip_of_all(bob, plot.x, plot.y).text);
    jf_bob_text(bob, "title", plot.title);
    jf_bob_font(bob, "title_font", JF_BOB_FONT + 1, true);
    fprintf(bob->file, "<show_toolbar>false</show_toolbar><show_legend>true</show_legend>");
}

static void write_axis(jf_bob *bob, jf_phrase title, bool with_fonts)
{
    jf_bob_text(bob, "title", title.text);
    fprintf(bob->file, "<autoscale>true</autoscale><show_grid>false</show_grid>");
    if (with_fonts) {
        jf_bob_font(bob, "title_font", JF_BOB_FONT, false);
        jf_bob_font(bob, "scale_font", JF_BOB_FONT - 1, false);
    }
}

static void write_y_axis(jf_bob *bob, jf_plot plot, bool with_fonts)
{
    jf_phrase words;
    const jf_param *first = jf_labelled_row(bob, plot.y[0], &words);
    fprintf(bob->file, "<y_axes><y_axis>");
    write_axis(bob, jf_bob_with_unit(plot.y_title, first), with_fonts);
    if (plot.trace == JF_LOG_POINTS)
        fprintf(bob->file, "<log_scale>true</log_scale><minimum>1</minimum><maximum>1e4</maximum>");
    fprintf(bob->file, "</y_axis></y_axes>");
}

static void write_traces(jf_bob *bob, jf_plot plot)
{
    const bool points = plot.trace == JF_POINTS || plot.trace == JF_LOG_POINTS;
    fprintf(bob->file, "<traces>");
    for (size_t i = 0; plot.y[i]; i++) {
        jf_phrase words;
        const jf_param *row = jf_labelled_row(bob, plot.y[i], &words);
        fprintf(bob->file, "<trace>");
        jf_bob_text(bob, "name", words.text);
        if (plot.x)
            jf_bob_text(bob, "x_pv", jf_bob_readback(jf_bob_row(bob, plot.x)).text);
        jf_bob_text(bob, "y_pv", jf_bob_readback(row).text);
        jf_bob_colour(bob, "color", trace_colours[i % JF_COUNT(trace_colours)]);
        fprintf(bob->file,
                "<trace_type>%d</trace_type><line_width>2</line_width>"
                "<point_type>%d</point_type><point_size>4</point_size></trace>",
                points ? JF_POINTS : (int)plot.trace, points ? CIRCLES : 0);
    }
    fprintf(bob->file, "</traces>");
}

void jf_list_plot(jf_bob *bob, jf_plot plot)
{
    open_plot(bob, "xyplot", plot);
    fprintf(bob->file, "<x_axis>");
    write_axis(bob,
               plot.x ? jf_bob_with_unit(plot.x_title, jf_bob_row(bob, plot.x))
                      : jf_phrase_of("%s", plot.x_title),
               true);
    fprintf(bob->file, "</x_axis>");
    write_y_axis(bob, plot, true);
    write_traces(bob, plot);
    jf_bob_close(bob);
}

void jf_time_plot(jf_bob *bob, const char *title, int height, const char *y_title,
                  const char *const *y)
{
    const jf_plot plot = {title, height, .y_title = y_title, .y = y, .trace = JF_STEPS};
    open_plot(bob, "stripchart", plot);
    fprintf(bob->file, "<start>2 minutes</start>");
    jf_bob_font(bob, "label_font", JF_BOB_FONT, false);
    jf_bob_font(bob, "scale_font", JF_BOB_FONT - 1, false);
    write_y_axis(bob, plot, false);
    write_traces(bob, plot);
    jf_bob_close(bob);
}

static void write_heading(jf_bob *bob, const char *heading, int width)
{
    fprintf(bob->file, "<column>");
    jf_bob_text(bob, "name", heading);
    fprintf(bob->file, "<width>%d</width><editable>false</editable></column>", width);
}

static jf_phrase heading_of(jf_bob *bob, const char *column)
{
    jf_phrase words;
    const jf_param *row = jf_labelled_row(bob, column, &words);
    return jf_bob_with_unit(words.text, row);
}

static int letters_in(jf_bob *bob, const char *column)
{
    return JF_MAX((int)strlen(heading_of(bob, column).text), NUMBER_LETTERS);
}

/* The columns share the width by the lengths of their headings. */
static void write_headings(jf_bob *bob, const char *const *columns, int width)
{
    const int room = width - RANK_WIDTH - SCROLL_BAR_WIDTH;
    int letters = 0;
    for (size_t i = 0; columns[i]; i++)
        letters += letters_in(bob, columns[i]);
    fprintf(bob->file, "<columns>");
    write_heading(bob, "#", RANK_WIDTH);
    for (size_t i = 0; columns[i]; i++)
        write_heading(bob, heading_of(bob, columns[i]).text,
                      room * letters_in(bob, columns[i]) / letters);
    fprintf(bob->file, "</columns>");
}

/* Phoebus's table takes one structured PV, which Channel Access cannot carry. */
static const char table_script[] =
    "from org.csstudio.display.builder.runtime.script import PVUtil\n"
    "rows = zip(*[PVUtil.getDoubleArray(pv) for pv in pvs])\n"
    "widget.setValue([[str(n + 1)] + ['%.6g' % v for v in row] for n, row in enumerate(rows)])\n";

void jf_list_table(jf_bob *bob, int height, const char *const *columns)
{
    const jf_rect place = jf_bob_place(bob, height);
    jf_bob_open(bob, "table", place, tooltip_of_all(bob, NULL, columns).text);
    jf_bob_font(bob, "font", JF_BOB_FONT - 1, false);
    write_headings(bob, columns, place.width);
    fprintf(bob->file, "<editable>false</editable><scripts><script file=\"EmbeddedPy\">");
    jf_bob_text(bob, "text", table_script);
    for (jf_phrase words; *columns; columns++)
        jf_bob_text(bob, "pv_name", jf_bob_readback(jf_labelled_row(bob, *columns, &words)).text);
    fprintf(bob->file, "</script></scripts>");
    jf_bob_close(bob);
}
