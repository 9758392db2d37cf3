/* jfclients attributes|ophyd: prints the attribute XML, or the ophyd class's signals, from the
 * parameter table. */
#include <ctype.h>
#include <string.h>

#include "host/served.h"

#define NOTICE "Written by `make records` from the parameter tables; change those, not this file."

/* The names and types are those that the plugin gives its own attributes. Descriptions are left
 * out, since the whole text must fit in NDAttributesFile. */
static void print_attributes(void)
{
    puts("<!-- " NOTICE " -->\n<Attributes>");
    const jf_param *param;
    for (size_t i = 0; (param = jf_param_at(&jf_analyser_table, i)); i++)
        if (param->role == JF_RESULT)
            printf("<Attribute name=\"%s%s\" type=\"PARAM\" source=\"%s%s\" datatype=\"%s\"/>\n",
                   JF_NAME_PREFIX, param->name, JF_NAME_PREFIX, param->name,
                   param->kind == JF_REAL ? "DOUBLE" : "INT");
    puts("</Attributes>");
}

/* SpotDMin is spot_d_min, and LatticeAX is lattice_ax. */
static void print_snake_case(const char *name)
{
    const unsigned char *first = (const unsigned char *)name;
    for (const unsigned char *letter = first; *letter; letter++) {
        if (letter > first && isupper(*letter) && (!isupper(letter[-1]) || islower(letter[1])))
            putchar('_');
        putchar(tolower(*letter));
    }
}

static void print_quoted(const char *text)
{
    putchar('"');
    for (; *text; text++)
        printf(strchr("\"\\", *text) ? "\\%c" : "%c", *text);
    putchar('"');
}

static void print_value_type(const jf_param *param)
{
    if (param->kind != JF_CHOICE) {
        printf("[%s]", param->kind == JF_TEXT ? "str" : param->kind == JF_REAL ? "float" : "int");
        return;
    }
    for (const jf_choice *choice = param->choices; choice->label; choice++) {
        fputs(choice == param->choices ? "[Literal[" : ", ", stdout);
        print_quoted(choice->label);
    }
    fputs("]]", stdout);
}

static void print_signal(const jf_param *param)
{
    static const struct {
        const char *type, *maker;
        bool has_value_type;
    } forms[] = {[JF_SETTING] = {"Setting", "setting", true},
                 [JF_COMMAND] = {"Command", "command", false},
                 [JF_RESULT] = {"Reading", "result", true},
                 [JF_STATE] = {"Reading", "state", true},
                 [JF_LIST] = {"Column", "column", false}};
    const bool has_value_type = forms[param->role].has_value_type;
    fputs("    ", stdout);
    print_snake_case(param->name);
    printf(": %s", forms[param->role].type);
    if (has_value_type)
        print_value_type(param);
    printf(" = %s(\"%s\", ", forms[param->role].maker, param->name);
    print_quoted(param->description);
    puts(has_value_type && (param->kind == JF_TEXT || param->kind == JF_CHOICE) ? ", text=True)"
                                                                                : ")");
}

static void print_signals(void)
{
    puts("# " NOTICE "\n"
         "# ruff: noqa: E501\n"
         "# fmt: off\n"
         "from typing import Literal\n\n"
         "from ophyd.device import Device\n\n"
         "from .signals import Column, Command, Reading, Setting, column, command, result, "
         "setting, state\n\n\n"
         "class Records(Device):\n"
         "    \"\"\"A signal for every PV of the analysis.\"\"\"");
    for (size_t g = 0; g < jf_analyser_table.count; g++) {
        const jf_param_group *group = jf_analyser_table.groups[g];
        printf("\n    # %s\n", group->title);
        for (size_t i = 0; i < group->count; i++)
            print_signal(&group->rows[i]);
    }
}

int main(int argc, char **argv)
{
    const char *wanted = argc == 2 ? argv[1] : "";
    if (strcmp(wanted, "attributes") == 0) {
        print_attributes();
    } else if (strcmp(wanted, "ophyd") == 0) {
        print_signals();
    } else {
        fputs("Usage: jfclients attributes|ophyd\n", stderr);
        return 2;
    }
    return fflush(stdout) != 0;
}
