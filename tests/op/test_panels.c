/* The tracked Phoebus panels: they are what the parameter tables give today, they are laid out
 * soundly in Phoebus's terms, and their PVs are those that both IOCs serve. */
#include <cadef.h>
#include <epicsUnitTest.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <testMain.h>
#include <unistd.h>

#include "features/all.h"
#include "host/player.h"
#include "host/subscriber.h"
#include "support/ioc/ioc.h"
#include "support/xml.h"

#define FOLDER "jfAnalysisApp/op/bob"
#define PREFIX "$(P)$(R)"

enum { MOST_PANELS = 64, MOST_USES = 4096, CONNECT_SECONDS = 30 };

typedef struct panel {
    const char *name;
    xml_document xml;
    const char *part; /* its R, less the colon */
} panel;

/* A widget's mention of a PV. */
typedef struct pv_use {
    const panel *panel;
    const xml_element *widget, *element;
    chid channel;
    struct dbr_gr_double display;
} pv_use;

static panel panels[MOST_PANELS];
static pv_use uses[MOST_USES];
static size_t panel_count, use_count;

/* Each type's version, and those of its properties that may be used, as in Phoebus's *Widget.java.
 */
static const char common_properties[] = " name x y width height tooltip visible rules scripts ";
static const struct widget_type {
    const char *name, *version, *properties;
} widget_types[] = {
    {"label", "2.0.0",
     " text font foreground_color background_color transparent horizontal_alignment "
     "vertical_alignment "},
    {"textupdate", "2.0.0",
     " pv_name font foreground_color background_color format precision show_units "
     "vertical_alignment border_alarm_sensitive "},
    {"textentry", "3.0.0", " pv_name font background_color format precision show_units "},
    {"combo", "2.0.0", " pv_name font background_color "},
    {"fileselector", "2.0.0", " pv_name "},
    {"multi_state_led", "2.0.0", " pv_name font square states "},
    {"action_button", "3.0.0",
     " pv_name text font background_color border_alarm_sensitive actions "},
    {"group", "3.0.0", " style transparent widget "},
    {"table", "2.0.0", " font editable columns "},
    {"xyplot", "3.0.0", " title title_font show_toolbar show_legend x_axis y_axes traces "},
    {"stripchart", "2.1.0",
     " title title_font label_font scale_font show_toolbar show_legend start y_axes traces "},
    {"image", "2.0.0",
     " pv_name background_color autoscale minimum maximum color_map color_bar x_axis y_axis "
     "interpolation rois "}};

static bool is_type(const xml_element *widget, const char *type)
{
    return xml_has_attribute(widget, "type", type);
}

static int number_of(const xml_element *element, const char *property)
{
    return (int)strtol(xml_text(element, property), NULL, 10);
}

/* Returns 1, to be counted. */
static int complain(const panel *page, const xml_element *widget, const char *fault,
                    const char *detail)
{
    testDiag("%s, %s at %d,%d: %s %s", page->name, xml_text(widget, "name"), number_of(widget, "x"),
             number_of(widget, "y"), fault, detail);
    return 1;
}

static const xml_element *widget_around(const xml_element *element)
{
    while (element->parent && !xml_is(element, "widget"))
        element = element->parent;
    return element;
}

static void read_panel(const char *path)
{
    if (panel_count == MOST_PANELS)
        testAbort("there are too many panels");
    panel *page = &panels[panel_count++];
    *page = (panel){strrchr(path, '/') + 1, xml_read(path),
                    strstr(path, "jfReplay")      ? "cam1"
                    : strstr(path, "jfPvaSource") ? "pva1"
                                                  : "Ana1"};
    for (const xml_element *inner = page->xml.root; inner < page->xml.root->end; inner++) {
        if (!xml_is(inner, "pv_name") && !xml_is(inner, "x_pv") && !xml_is(inner, "y_pv"))
            continue;
        if (use_count == MOST_USES || strncmp(inner->text, PREFIX, strlen(PREFIX)) != 0)
            testAbort("%s: %s is one PV too many, or lacks the prefix", path, inner->text);
        uses[use_count++] = (pv_use){page, widget_around(inner), .element = inner};
    }
}

static bool run(char *const *arguments)
{
    pid_t child;
    int status;
    return posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static void test_up_to_date(void)
{
    test_path program = program_path("jfpanels"), fresh = scratch_path(".");
    testOk(run((char *[]){program.text, fresh.text, NULL}) &&
               run((char *[]){"diff", "-rq", fresh.text, FOLDER, NULL}),
           "the panels are up to date (`make records` rewrites them)");
}

static bool overlap_along(const xml_element *a, const xml_element *b, const char *start,
                          const char *size)
{
    return number_of(a, start) < number_of(b, start) + number_of(b, size) &&
           number_of(b, start) < number_of(a, start) + number_of(a, size);
}

/* A group's line takes a pixel on each side. */
static bool fits_along(const xml_element *widget, const char *start, const char *size)
{
    const int room = number_of(widget->parent, size) - (xml_is(widget->parent, "widget") ? 2 : 0);
    return number_of(widget, start) >= 0 && number_of(widget, size) > 0 &&
           number_of(widget, start) + number_of(widget, size) <= room;
}

static int count_misplaced(const panel *page, const xml_element *widget)
{
    int faults = 0;
    if (!fits_along(widget, "x", "width") || !fits_along(widget, "y", "height"))
        faults += complain(page, widget, "leaves its", widget->parent->name);
    for (const xml_element *other = widget->end; other < widget->parent->end; other = other->end)
        if (xml_is(other, "widget") && overlap_along(widget, other, "x", "width") &&
            overlap_along(widget, other, "y", "height"))
            faults += complain(page, widget, "overlaps a", xml_text(other, "name"));
    return faults;
}

static int count_unknown(const panel *page, const xml_element *widget)
{
    const struct widget_type *type = widget_types;
    while (type < widget_types + JF_COUNT(widget_types) && !is_type(widget, type->name))
        type++;
    if (type == widget_types + JF_COUNT(widget_types) ||
        !xml_has_attribute(widget, "version", type->version))
        return complain(page, widget, "is an unknown", widget->attributes);
    int faults = 0;
    for (const xml_element *property = widget + 1; property < widget->end;
         property = property->end) {
        char word[JF_TEXT_SIZE];
        snprintf(word, sizeof word, " %s ", property->name);
        if (!strstr(common_properties, word) && !strstr(type->properties, word))
            faults += complain(page, widget, "has no property", property->name);
    }
    return faults;
}

static int count_without_tooltip(const panel *page, const xml_element *widget)
{
    return *xml_text(widget, "tooltip") ? 0 : complain(page, widget, "has no", "tooltip");
}

static void test_widgets(int (*count_faults)(const panel *, const xml_element *), const char *claim)
{
    int faults = 0, widgets = 0;
    for (const panel *page = panels; page < panels + panel_count; page++)
        for (const xml_element *inner = page->xml.root; inner < page->xml.root->end; inner++)
            if (xml_is(inner, "widget")) {
                faults += count_faults(page, inner);
                widgets++;
            }
    testOk(widgets > 0 && faults == 0, "%d widgets: %s", widgets, claim);
}

static bool links_to(const panel *page, const panel *target)
{
    for (const xml_element *inner = page->xml.root; inner < page->xml.root->end; inner++)
        if (xml_is(inner, "file") && strcmp(inner->text, target->name) == 0)
            return true;
    return false;
}

static void test_pages(void)
{
    bool linked = true, small = true;
    for (const panel *page = panels; page < panels + panel_count; page++) {
        for (const panel *target = panels; target < panels + panel_count; target++)
            linked &= strcmp(page->part, "Ana1") != 0 || strcmp(target->part, "Ana1") != 0 ||
                      links_to(page, target);
        const int width = number_of(page->xml.root, "width");
        const int height = number_of(page->xml.root, "height");
        if (width > 1800 || height > 950) {
            testDiag("%s is %d x %d", page->name, width, height);
            small = false;
        }
    }
    testOk(linked, "every page of the analysis leads to every other");
    testOk(small, "all %zu panels fit in a window on a screen of 1920 x 1080", panel_count);
}

static const char *name_of(const pv_use *use)
{
    return use->element->text + strlen(PREFIX);
}

static bool writes(const pv_use *use)
{
    return is_type(use->widget, "textentry") || is_type(use->widget, "combo") ||
           xml_is(use->element->parent, "action");
}

static bool is_on_a_panel(const jf_param *row, const char *part, bool written)
{
    char name[JF_TEXT_SIZE];
    snprintf(name, sizeof name, "%s%s", row->name, written ? "" : "_RBV");
    for (const pv_use *use = uses; use < uses + use_count; use++)
        if (strcmp(use->panel->part, part) == 0 && strcmp(name_of(use), name) == 0 &&
            writes(use) == written && !xml_is(use->element->parent, "rule"))
            return true;
    testDiag("%s is on no panel", name);
    return false;
}

static void test_coverage(const jf_param_table *table, const char *part)
{
    int missing = 0;
    for (size_t i = 0; i < jf_param_count(table); i++) {
        const jf_param *row = jf_param_at(table, i);
        if (row->role == JF_SETTING || row->role == JF_COMMAND)
            missing += !is_on_a_panel(row, part, true);
        if (row->role != JF_COMMAND && row->role != JF_LIST)
            missing += !is_on_a_panel(row, part, false);
    }
    testOk(missing == 0, "every setting, command, result and state of %s is on a panel", part);
}

/* The plugin's own page, and the buttons that show only once the plugin answers. */
static bool needs_plugin(const pv_use *use)
{
    return strcmp(use->panel->name, "NDJFAnalysisPlugin.bob") == 0 ||
           strcmp(xml_text(use->widget, "visible"), "false") == 0;
}

static bool is_connected(const pv_use *use)
{
    return use->channel && ca_state(use->channel) == cs_conn;
}

static void test_connections(ioc_kind kind)
{
    for (pv_use *use = uses; use < uses + use_count; use++) {
        char name[JF_TEXT_SIZE];
        snprintf(name, sizeof name, "JF:%s:%s", use->panel->part, name_of(use));
        use->channel = NULL;
        if ((kind == PLUGIN_IOC ? strcmp(use->panel->part, "pva1") != 0 : !needs_plugin(use)) &&
            ca_create_channel(name, NULL, NULL, 0, &use->channel) != ECA_NORMAL)
            testAbort("cannot ask for %s", name);
    }
    ca_pend_io(CONNECT_SECONDS);
    int asked = 0, faults = 0;
    for (const pv_use *use = uses; use < uses + use_count; use++) {
        asked += use->channel != NULL;
        if (use->channel && !is_connected(use))
            faults += complain(use->panel, use->widget, "cannot connect to", name_of(use));
    }
    testOk(asked > 0 && faults == 0, "all %d PVs that widgets name connect", asked);
}

static bool suits_its_widget(const pv_use *use)
{
    const xml_element *widget = use->widget;
    const short type = ca_field_type(use->channel);
    const bool is_array = ca_element_count(use->channel) > 1,
               is_text = is_array && type == DBF_CHAR;
    if (xml_is(use->element->parent, "rule") || is_type(widget, "action_button"))
        return !is_array;
    if (is_type(widget, "combo") || is_type(widget, "multi_state_led"))
        return type == DBF_ENUM;
    if (is_type(widget, "textentry") || is_type(widget, "textupdate"))
        return is_text ? number_of(widget, "format") == 6 : !is_array;
    if (is_type(widget, "fileselector"))
        return is_text;
    return !is_text && is_array != is_type(widget, "stripchart");
}

/* In brackets, in the title of an axis or the heading of a column. */
static bool has_caption(const xml_element *widget, const char *part, const char *unit)
{
    for (const xml_element *inner = widget + 1; inner < widget->end; inner++)
        if (xml_is(inner->parent, part) && strstr(inner->text, unit))
            return true;
    return false;
}

static bool shows_unit(const pv_use *use)
{
    char unit[MAX_UNITS_SIZE + 3];
    /* Channel Access cuts a unit at seven letters. */
    snprintf(unit, sizeof unit, "[%s", use->display.units);
    if (!use->display.units[0] || xml_is(use->element->parent, "rule"))
        return true;
    if (xml_is(use->element, "x_pv") || xml_is(use->element, "y_pv"))
        return has_caption(use->widget, xml_is(use->element, "x_pv") ? "x_axis" : "y_axis", unit);
    if (is_type(use->widget, "table"))
        return has_caption(use->widget, "column", unit);
    if (is_type(use->widget, "image"))
        return xml_is(use->element->parent, "script") ||
               strstr(xml_text(use->widget, "tooltip"), unit);
    return strcmp(xml_text(use->widget, "show_units"), "true") == 0;
}

static void test_served_forms(void)
{
    for (pv_use *use = uses; use < uses + use_count; use++) {
        use->display = (struct dbr_gr_double){0};
        if (is_connected(use) && ca_field_type(use->channel) != DBF_STRING)
            ca_get(DBR_GR_DOUBLE, use->channel, &use->display);
    }
    const bool answered = ca_pend_io(CONNECT_SECONDS) == ECA_NORMAL;
    int unsuited = 0, with_unit = 0, bare = 0;
    for (const pv_use *use = uses; use < uses + use_count; use++) {
        with_unit += use->display.units[0] != '\0';
        if (is_connected(use) && !suits_its_widget(use))
            unsuited += complain(use->panel, use->widget, "cannot show", name_of(use));
        if (!shows_unit(use))
            bare += complain(use->panel, use->widget, "lacks the unit of", name_of(use));
    }
    testOk(unsuited == 0, "choices, long strings and arrays each have a widget of their kind");
    testOk(answered && with_unit > 0 && bare == 0, "all %d that have a unit show it", with_unit);
}

static void test_against(ioc_kind kind)
{
    if (!have_ioc(kind))
        return;
    testDiag("the %s IOC", kind == PLUGIN_IOC ? "plugin's" : "stand-alone");
    ioc_start(kind, "");
    test_connections(kind);
    test_served_forms();
    for (const pv_use *use = uses; use < uses + use_count; use++)
        if (use->channel)
            ca_clear_channel(use->channel);
    testOk(ioc_stop(), "the IOC exits cleanly");
}

MAIN(test_panels)
{
    testPlan(13 + with_plugin(4));
    test_up_to_date();
    glob_t files;
    if (glob(FOLDER "/*.bob", 0, NULL, &files) != 0)
        testAbort("there are no panels in " FOLDER);
    for (size_t i = 0; i < files.gl_pathc; i++)
        read_panel(files.gl_pathv[i]);
    test_widgets(count_misplaced, "none overlaps another, or leaves its group or display");
    test_widgets(count_unknown, "each has a type, a version and properties that Phoebus knows");
    test_widgets(count_without_tooltip, "each has a tooltip");
    test_pages();
    test_coverage(&jf_analyser_table, "Ana1");
    test_coverage(&jf_player_table, "cam1");
    test_coverage(&jf_subscriber_table, "pva1");
    test_against(STANDALONE_IOC);
    test_against(PLUGIN_IOC);
    for (size_t i = 0; i < panel_count; i++)
        xml_free(&panels[i].xml);
    globfree(&files);
    return testDone();
}
