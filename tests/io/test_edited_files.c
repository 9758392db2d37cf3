/* The text files that users edit, as editors and spreadsheets save them. */
#include <ctype.h>
#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "io/spot_list.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/stored.h"

typedef struct form {
    const char *name, *start, *line_end;
    int (*letter)(int);
} form;

static jf_error error;

static int unchanged(int letter)
{
    return letter;
}

static int semicolons(int letter)
{
    return letter == ',' ? ';' : letter;
}

static int decimal_commas(int letter)
{
    return letter == '.' ? ',' : semicolons(letter);
}

static const form forms[] = {{"CRLF", "", "\r\n", unchanged},
                             {"CR alone", "", "\r", unchanged},
                             {"a byte-order mark", "\xEF\xBB\xBF", "\n", unchanged},
                             {"blank lines", "\n \n", "\n\n\t\n", unchanged},
                             {"capitals", "", "\n", toupper},
                             {"small letters", "", "\n", tolower},
                             {"all of those", "\xEF\xBB\xBF\r\n", " \r\n\r\n", toupper},
                             {"semicolons", "", "\n", semicolons},
                             {"decimal commas", "\xEF\xBB\xBF", "\r\n", decimal_commas}};

static test_path rewritten(const char *text, const form *as)
{
    const test_path path = scratch_path("edited");
    FILE *file = fopen(path.text, "w");
    if (!file)
        testAbort("cannot write %s", path.text);
    for (fputs(as->start, file); *text; text++)
        if (*text == '\n')
            fputs(as->line_end, file);
        else
            fputc(as->letter((unsigned char)*text), file);
    fclose(file);
    return path;
}

static void test_forms(const stored_kind *kind, bool is_json)
{
    const test_path path = scratch_path("%s", kind->name);
    if (!kind->save(path.text, 1, &error))
        testAbort("%s", error.text);
    char *text = file_contents(path.text, NULL);
    for (const form *as = forms; as < forms + JF_COUNT(forms); as++) {
        const bool same = kind->holds(rewritten(text, as).text, 1, &error);
        if (is_json && as->letter(',') == ';')
            check_refused(same, &error, "line 2: not valid JSON (it parts values with commas",
                          as->name);
        else
            testOk(same, "%s reads the same with %s", kind->name, as->name);
    }
    free(text);
}

static bool save_spots(const char *path, int edition, jf_error *unused)
{
    static const char text[] = "frame,x,y,intensity\n3,10.5,20.25,300\n1,1e3,2.75,40\n";
    (void)edition, (void)unused;
    write_contents(path, text, strlen(text));
    return true;
}

static bool holds_spots(const char *path, int edition, jf_error *fault)
{
    (void)edition;
    jf_spot_list list;
    bool same = jf_spot_list_read(path, 0, 0, &list, fault) && list.count == 2;
    if (same) {
        const jf_peak first = jf_listed_peak(&list, 0, (jf_scan){.step = 1}),
                      second = jf_listed_peak(&list, 1, (jf_scan){.step = 1});
        same = first.x == 1000 && first.y == 2.75 && first.angle == 1.5 && first.intensity == 40 &&
               second.x == 10.5 && second.y == 20.25 && second.angle == 3.5;
    }
    jf_spot_list_free(&list);
    return same;
}

static void test_json_details(void)
{
    static const char *const cases[][2] = {
        {"{\"Bad pixels\": [{\"Pixel\": [1, 1],\n\"PIXEL\": [2, 0]}]}", "key of line 2 twice"},
        {"{\"Bad pixels\": [\r\r{\"Pixel\": [1]}]}", "line 3: \"Pixel\" must hold 2"},
        {"{\"Note\": \"1 \xC5 in Latin-1\",\r\n\"Bad pixels\": 0}",
         "line 2: \"Bad pixels\" must be"}};
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        check_refused(
            stored_kinds[PIXEL_LIST].holds(scratch_file("typed", cases[i][0]).text, 1, &error),
            &error, cases[i][1], "a wrong list");
}

MAIN(test_edited_files)
{
    testPlan(48);
    test_forms(&stored_kinds[PIXEL_LIST], true);
    test_forms(&stored_kinds[MODEL], true);
    test_forms(&stored_kinds[STRIPS], false);
    test_forms(&stored_kinds[CHANNELS], false);
    test_forms(&(stored_kind){"spots.csv", save_spots, holds_spots, NULL}, false);
    test_json_details();
    return testDone();
}
