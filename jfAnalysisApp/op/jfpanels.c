/* jfpanels FOLDER: writes the Phoebus panels, which come from the parameter tables. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "features/all.h"
#include "host/player.h"
#include "host/subscriber.h"
#include "op/parts.h"

enum { TITLE = 26, STATUS = 36, MENU_WIDTH = 118, BUTTON = 26, SECTION_GAP = 10, LAMP = 90 };

static void write_menu_button(jf_bob *bob, jf_rect place, const jf_page *page, bool is_open)
{
    jf_open_button(bob, place, page->title, page->purpose, is_open ? JF_BOB_WHITE : JF_BOB_PALE);
    fprintf(bob->file,
            "<actions><action type=\"open_display\"><file>%s.bob</file>"
            "<target>replace</target>",
            page->name);
    jf_bob_text(bob, "description", page->title);
    fprintf(bob->file, "</action></actions>");
    if (page->plugin_only)
        jf_bob_plugin_only(bob);
    jf_bob_close(bob);
}

static void write_menu(jf_bob *bob, const jf_page *open_page)
{
    jf_bob_column(bob, MENU_WIDTH);
    for (const jf_page *page = jf_analysis_pages; page->name; page++) {
        bob->column.y += page->starts_section ? SECTION_GAP : 0;
        write_menu_button(bob, jf_bob_place(bob, BUTTON), page, page == open_page);
    }
}

/* On every page, since the message is where a refused setting gives its reason. */
static void write_status(jf_bob *bob)
{
    const int y = TITLE + JF_BOB_GAP, left = MENU_WIDTH + 2 * JF_BOB_GAP;
    const int right = jf_bob_width(bob) - LAMP - JF_BOB_GAP;
    jf_readback_widget(bob, (jf_rect){JF_BOB_GAP, y, MENU_WIDTH, STATUS},
                       jf_bob_row(bob, "Status"));
    jf_readback_widget(bob, (jf_rect){left, y, right - left - JF_BOB_GAP, STATUS},
                       jf_bob_row(bob, "StatusMessage"));
    jf_open_command(bob, (jf_rect){right, y, LAMP, STATUS}, jf_bob_row(bob, "ClearStatus"),
                    "Clear");
    jf_bob_close(bob);
}

static void write_display(jf_bob *bob, const jf_page *page)
{
    const bool is_analysis = bob->table == &jf_analyser_table;
    jf_bob_begin(bob, page->title, TITLE + JF_BOB_GAP + (is_analysis ? STATUS + JF_BOB_GAP : 0));
    if (is_analysis)
        write_menu(bob, page);
    page->fill(bob);
    if (is_analysis)
        write_status(bob);
    jf_bob_banner(bob, (jf_rect){0, 0, jf_bob_width(bob), TITLE},
                  jf_phrase_of("$(P)$(R)   %s", page->title).text, page->purpose, JF_BOB_PALE);
    jf_bob_end(bob);
}

static bool write_page(jf_bob *bob, const char *folder, const jf_page *page)
{
    const jf_phrase path = jf_phrase_of("%s/%s.bob", folder, page->name);
    bob->file = fopen(path.text, "w");
    if (bob->file)
        write_display(bob, page);
    if (!bob->file || fclose(bob->file) != 0)
        return jf_fail(&bob->error, "cannot write %s: %s", path.text, strerror(errno));
    return !bob->failed || jf_fail_in(&bob->error, "%s", path.text);
}

static bool write_pages(const char *folder, const jf_param_table *table, const jf_page *pages,
                        size_t most)
{
    jf_bob bob = {.table = table};
    bob.shown = jf_allocate(jf_param_count(table), sizeof *bob.shown, &bob.error);
    bool written = bob.shown != NULL;
    for (size_t i = 0; written && i < most && pages[i].name; i++)
        written = write_page(&bob, folder, &pages[i]);
    if (!written)
        fprintf(stderr, "jfpanels: %s\n", bob.error.text);
    free(bob.shown);
    return written;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: jfpanels FOLDER\n", stderr);
        return 2;
    }
    return !(write_pages(argv[1], &jf_analyser_table, jf_analysis_pages, SIZE_MAX) &&
             write_pages(argv[1], &jf_player_table, &jf_source_page, 1) &&
             write_pages(argv[1], &jf_subscriber_table, &jf_subscriber_page, 1));
}
