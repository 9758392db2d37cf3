/* The preview, the heat maps and the powder pattern. Each is one waveform, whose size rules take
 * from PVs of its own. */
#include "features/preview/picture.h"
#include "op/parts.h"

enum { NO_RESULT = 0x909090, MARKED_CRYSTALS = 3, FIRST_MARK = 3 };

/* Phoebus runs straight from each stop's colour to the next's, over values from 0 to 255. */
typedef struct colour_stop {
    int value, colour;
    const char *name, *meaning; /* of a mark */
} colour_stop;

static const colour_stop preview_stops[] = {
    {.value = 0, .colour = JF_BOB_WHITE},
    {.value = JF_INK_FULL, .colour = JF_BOB_BLACK},
    {.value = JF_INK_OUTSIDE, .colour = JF_BOB_GREY}, /* outside the detector */
    {JF_INK_MASKED, 0xF0C800, "Masked", "A block with a masked pixel"},
    {JF_INK_PREDICTED, 0x30A0FF, "Predicted", "Corners around a predicted reflection"},
    {JF_INK_SPOT, 0x00C040, "Found", "A ring around a spot that was found"},
    {JF_INK_SATURATED, 0xFF3030, "Saturated", "A block with a saturated pixel"}};

static const colour_stop heat_stops[] = {
    {.value = 0, .colour = NO_RESULT},  {.value = 1, .colour = 0x000010},
    {.value = 64, .colour = 0x50107A},  {.value = 128, .colour = 0xB8385A},
    {.value = 192, .colour = 0xF88C10}, {.value = 255, .colour = 0xFCFCA8}};

static const colour_stop powder_stops[] = {{.value = 0, .colour = JF_BOB_WHITE},
                                           {.value = 1, .colour = 0xC0D0E8},
                                           {.value = 64, .colour = 0x2050A0},
                                           {.value = 255, .colour = JF_BOB_BLACK}};

static void write_colour_map(jf_bob *bob, const colour_stop *stops, size_t count)
{
    fprintf(bob->file, "<color_map>");
    for (const colour_stop *stop = stops; stop < stops + count; stop++)
        fprintf(bob->file, "<section value=\"%d\" red=\"%d\" green=\"%d\" blue=\"%d\"/>",
                stop->value, stop->colour >> 16, stop->colour >> 8 & 255, stop->colour & 255);
    fprintf(bob->file, "</color_map>");
}

static void open_image(jf_bob *bob, jf_rect place, const char *name, bool with_bar)
{
    const jf_param *row = jf_bob_row(bob, name);
    jf_bob_open(bob, "image", place, jf_tooltip_of(row).text);
    jf_bob_text(bob, "pv_name", jf_bob_readback(row).text);
    jf_bob_colour(bob, "background_color", JF_BOB_GREY);
    fprintf(bob->file,
            "<autoscale>false</autoscale><minimum>0</minimum><maximum>255</maximum>"
            "<color_bar><visible>%s</visible><bar_size>40</bar_size>",
            with_bar ? "true" : "false");
    jf_bob_font(bob, "scale_font", JF_BOB_FONT - 1, false);
    fprintf(bob->file, "</color_bar>");
}

/* No title hides the axis. */
static void write_axis(jf_bob *bob, char axis, const char *title)
{
    fprintf(bob->file, "<%c_axis><visible>%s</visible><minimum>%d</minimum><maximum>%d</maximum>",
            axis, title ? "true" : "false", axis == 'y', axis == 'x');
    jf_bob_text(bob, "title", title ? title : "");
    jf_bob_font(bob, "title_font", JF_BOB_FONT, false);
    jf_bob_font(bob, "scale_font", JF_BOB_FONT - 1, false);
    fprintf(bob->file, "</%c_axis>", axis);
}

/* The first row is at the top. An image with no pixels yet would be drawn as an error. */
static void write_size_rules(jf_bob *bob, const char *width, const char *height)
{
    jf_bob_rule(bob, "data_width", "pvInt0", JF_NAMES(width));
    jf_bob_rule(bob, "data_height", "pvInt0", JF_NAMES(height));
    jf_bob_rule(bob, "x_axis.maximum", "max(pv0, 1)", JF_NAMES(width));
    jf_bob_rule(bob, "y_axis.minimum", "max(pv0, 1)", JF_NAMES(height));
    jf_bob_rule(bob, "visible", "pv0 * pv1 > 0", JF_NAMES(width, height));
}

/* A detector's image shrinks within its square, so that its pixels stay square. */
static void open_detector_image(jf_bob *bob, const char *name, const char *width,
                                const char *height)
{
    const int side = bob->box.width - 2 * JF_BOB_GAP;
    open_image(bob, jf_bob_line(bob, side), name, false);
    write_axis(bob, 'x', NULL);
    write_axis(bob, 'y', NULL);
    fprintf(bob->file, "<rules>");
    write_size_rules(bob, width, height);
    const jf_phrase share = jf_phrase_of("int(%d * max(pv0, 1) / max(pv0, pv1, 1))", side);
    jf_bob_rule(bob, "width", share.text, JF_NAMES(width, height));
    jf_bob_rule(bob, "height", share.text, JF_NAMES(height, width));
}

static void write_preview_legend(jf_bob *bob)
{
    const int marks = (int)JF_COUNT(preview_stops) - FIRST_MARK;
    jf_rect key = jf_bob_line(bob, JF_BOB_LINE);
    key.width = (key.width + JF_BOB_GAP) / marks - JF_BOB_GAP;
    for (const colour_stop *stop = preview_stops + FIRST_MARK;
         stop < preview_stops + JF_COUNT(preview_stops); stop++) {
        jf_bob_banner(bob, key, stop->name, stop->meaning, stop->colour);
        key.x += key.width + JF_BOB_GAP;
    }
}

void jf_preview_box(jf_bob *bob)
{
    static const jf_param process = {
        .name = "ProcessPlugin",
        .role = JF_COMMAND,
        .description = "Analyse the last frame again, to see the effect of a changed setting"};
    jf_bob_open_box(bob, "Preview of the latest frame");
    open_detector_image(bob, "PreviewImage", "PreviewWidth", "PreviewHeight");
    fprintf(bob->file, "</rules>");
    write_colour_map(bob, preview_stops, JF_COUNT(preview_stops));
    jf_bob_close(bob);
    write_preview_legend(bob);
    jf_chosen_rows(bob, JF_NAMES("PreviewEnable=Preview", "PreviewWhite=Full-scale counts",
                                 "PreviewFrameId=Frame shown"));
    jf_open_command(bob, jf_bob_line(bob, JF_BOB_PITCH), &process, "Analyse the last frame again");
    jf_bob_plugin_only(bob);
    jf_bob_close(bob);
    jf_bob_close_box(bob);
}

void jf_powder_box(jf_bob *bob)
{
    jf_bob_open_box(bob, "Virtual powder pattern");
    open_detector_image(bob, "PowderImage", "PowderWidth", "PowderHeight");
    jf_bob_rule(bob, "maximum", "max(pv0, 1)", JF_NAMES("PowderMax"));
    fprintf(bob->file, "</rules>");
    write_colour_map(bob, powder_stops, JF_COUNT(powder_stops));
    jf_bob_close(bob);
    jf_bob_close_box(bob);
}

static const char crystal_script[] =
    "from org.csstudio.display.builder.runtime.script import PVUtil\n"
    "boxes = zip(*[PVUtil.getDoubleArray(pv) for pv in pvs])\n"
    "for n, roi in enumerate(widget.propROIs().getValue()):\n"
    "    left, right, top, bottom = boxes[n] if n < len(boxes) else (0.0, 0.0, 0.0, 0.0)\n"
    "    roi.x_value().setValue(left)\n"
    "    roi.y_value().setValue(top)\n"
    "    roi.width_value().setValue(right - left)\n"
    "    roi.height_value().setValue(bottom - top)\n"
    "    roi.visible().setValue(bottom > top)\n";

/* Boxes around the best crystals, numbered by rank. */
static void write_crystal_marks(jf_bob *bob, char axis)
{
    fprintf(bob->file, "<rois>");
    for (int rank = 1; rank <= MARKED_CRYSTALS; rank++) {
        fprintf(bob->file, "<roi><name>%d</name><visible>false</visible>", rank);
        jf_bob_colour(bob, "color", rank == 1 ? JF_BOB_GREEN : JF_BOB_ENTRY);
        fprintf(bob->file, "<interactive>false</interactive></roi>");
    }
    fprintf(bob->file, "</rois><scripts><script file=\"EmbeddedPy\">");
    jf_bob_text(bob, "text", crystal_script);
    for (int edge = 0; edge < 4; edge++) {
        const jf_phrase name =
            jf_phrase_of("CrystalCell%s%c", edge % 2 ? "Max" : "Min", edge < 2 ? 'X' : axis);
        jf_bob_text(bob, "pv_name", jf_bob_readback(jf_bob_row(bob, name.text)).text);
    }
    fprintf(bob->file, "</script></scripts>");
}

void jf_heat_map_box(jf_bob *bob, const char *title, const char *map, char axis, int height)
{
    jf_bob_open_box(bob, title);
    open_image(bob, jf_bob_line(bob, height), map, true);
    write_axis(bob, 'x', "X [cells]");
    write_axis(bob, 'y', jf_phrase_of("%c [cells]", axis).text);
    write_colour_map(bob, heat_stops, JF_COUNT(heat_stops));
    fprintf(bob->file, "<interpolation>0</interpolation><rules>");
    write_size_rules(bob, "GridMapWidth", jf_phrase_of("%sHeight", map).text);
    jf_bob_rule(bob, "maximum", "pv0", JF_NAMES("GridMapMax"));
    /* Puts a score of 0 just past the rounding to colour 1, so only negative cells get colour 0. */
    jf_bob_rule(bob, "minimum", "-pv0 / 508.999", JF_NAMES("GridMapMax"));
    fprintf(bob->file, "</rules>");
    write_crystal_marks(bob, axis);
    jf_bob_close(bob);
    jf_bob_close_box(bob);
}
