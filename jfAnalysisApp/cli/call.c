#include "cli/call.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/out_folder.h"

static const struct option options[] = {
    {"out", required_argument, NULL, 'o'},           {"frames", required_argument, NULL, 'f'},
    {"dataset", required_argument, NULL, 'd'},       {"picture", required_argument, NULL, 'p'},
    {"picture-frame", required_argument, NULL, 'n'}, {0}};

/* Returns what follows the number, or NULL if there is none. */
static const char *parse_count(const char *text, uint32_t *number)
{
    char *end;
    const unsigned long value = strtoul(text, &end, 10);
    *number = (uint32_t)value;
    return isdigit((unsigned char)text[0]) && value <= INT32_MAX ? end : NULL;
}

static bool parse_frames(const char *text, jf_call *call, jf_error *error)
{
    const char *rest = parse_count(text, &call->first);
    call->count = 1;
    if (rest && strcmp(rest, ":") == 0) {
        call->count = 0;
        return true;
    }
    if (rest && *rest == ':')
        rest = parse_count(rest + 1, &call->count);
    return (rest && !*rest && call->count > 0) ||
           jf_fail(error, "--frames takes N, FIRST: or FIRST:COUNT, not \"%.60s\"", text);
}

static bool parse_picture_frame(const char *text, jf_call *call, jf_error *error)
{
    const char *rest = parse_count(text, &call->picture_frame);
    call->has_picture_frame = true;
    return (rest && !*rest) ||
           jf_fail(error, "--picture-frame takes a frame number, not \"%.60s\"", text);
}

static const jf_param_table *settings_of(const jf_command *command)
{
    return command->own_settings ? command->own_settings : &jf_analyser_table;
}

/* A setting's value is parsed later, since a wrong one is bad input and not a wrong call. */
static bool take_word(const jf_command *command, const char *word, jf_call *call, jf_error *error)
{
    const char *equals = strchr(word, '=');
    if ((!call->input || command->takes_several) && !command->own_settings &&
        (!equals || strcspn(word, "/.") < (size_t)(equals - word) || access(word, F_OK) == 0)) {
        call->inputs[call->input_count++] = word;
        call->input = call->inputs[0];
        return true;
    }
    if (!equals)
        return jf_fail(error, "\"%.60s\" is %sa setting without its =Value", word,
                       call->input ? "a second file, or " : "");
    char name[JF_TEXT_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)(equals - word), word);
    call->assignments[call->assignment_count++].word = word;
    return jf_param_find(settings_of(command), name, error) != NULL;
}

static bool take_option(int option, const char *typed, jf_call *call, jf_error *error)
{
    switch (option) {
    case 'o':
        call->out = optarg;
        return true;
    case 'd':
        call->dataset = optarg;
        return true;
    case 'p':
        call->picture = optarg;
        return true;
    case 'f':
        return parse_frames(optarg, call, error);
    case 'n':
        return parse_picture_frame(optarg, call, error);
    case ':':
        return jf_fail(error, "%.60s needs a value", typed);
    default:
        return jf_fail(error, "%.60s is not an option", typed);
    }
}

static bool check_call(const jf_command *command, const jf_call *call, jf_error *error)
{
    if (!command->reads_frames && (call->dataset || call->picture))
        return jf_fail(error, "--dataset and --picture are for recorded frames");
    if (command->takes_several && call->picture)
        return jf_fail(error, "--picture is for jfanalyse run");
    if (call->has_picture_frame && !call->picture)
        return jf_fail(error, "--picture-frame needs --picture");
    if (command->own_settings && (call->first || call->count))
        return jf_fail(error, "--frames picks frames of a file; here, set Frames=N");
    if (command->relevant && (call->first || call->count))
        return jf_fail(error, "--frames picks frames of a file, and these files have none");
    if (!call->input && !command->own_settings)
        return jf_fail(error, "a file to read is needed");
    return (call->out && call->out[0]) || jf_fail(error, "--out DIR is needed");
}

static bool parse_words(const jf_command *command, int argc, char **argv, jf_call *call,
                        jf_error *error)
{
    enum { PLAIN_WORD = 1 };
    for (int at = 1, option; (option = getopt_long(argc, argv, "-:", options, NULL)) != -1;
         at = optind)
        if (!(option == PLAIN_WORD ? take_word(command, optarg, call, error)
                                   : take_option(option, argv[at], call, error)))
            return false;
    for (; optind < argc; optind++)
        if (!take_word(command, argv[optind], call, error))
            return false;
    return true;
}

static bool is_relevant(const jf_command *command, const jf_param *param)
{
    const char *const *name = command->relevant;
    while (name && *name && strcmp(*name, param->name) != 0)
        name++;
    return !name || *name;
}

static bool parse_values(const jf_command *command, jf_call *call, jf_error *error)
{
    for (size_t i = 0; i < call->assignment_count; i++) {
        jf_assignment *assignment = &call->assignments[i];
        assignment->param = jf_param_parse_assignment(settings_of(command), assignment->word,
                                                      &assignment->value, error);
        if (!assignment->param)
            return false;
        if (!is_relevant(command, assignment->param))
            jf_warn_once(call, "%s has no effect on this command", assignment->param->name);
    }
    return true;
}

static bool asks_for_help(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

static void print_help(const jf_command *command)
{
    enum { MOST_RELEVANT = 32 };
    jf_param rows[MOST_RELEVANT];
    jf_param_group group = {"Settings", rows, 0};
    jf_error unused;
    for (const char *const *name = command->relevant; name && *name && group.count < MOST_RELEVANT;
         name++)
        rows[group.count++] = *jf_param_find(&jf_analyser_table, *name, &unused);
    const jf_param_table some = {&(const jf_param_group *){&group}, 1};
    fputs(command->help, stdout);
    jf_param_print_settings(command->relevant ? &some : settings_of(command), stdout);
}

/* The first failure is the one reported. */
static bool perform(const jf_command *command, const jf_call *call, jf_error *error)
{
    jf_error later;
    const bool done = command->perform(call, error);
    return jf_out_folder_release(call, done ? error : &later) && done;
}

int jf_command_main(const jf_command *command, int argc, char **argv)
{
    if (asks_for_help(argc, argv)) {
        print_help(command);
        return JF_EXIT_SUCCESS;
    }
    jf_call call = {.folder = &(jf_out_folder){0}, .warnings = &(jf_warnings){0}};
    jf_error error;
    int status = JF_EXIT_SUCCESS;
    call.assignments = jf_allocate((size_t)argc, sizeof *call.assignments, &error);
    call.inputs = (const char **)jf_allocate((size_t)argc, sizeof *call.inputs, &error);
    const bool has_room = call.assignments && call.inputs;
    if (has_room &&
        !(parse_words(command, argc, argv, &call, &error) && check_call(command, &call, &error)))
        status =
            jf_complain(JF_EXIT_WRONG_CALL, "%s (see jfanalyse %s --help)", error.text, argv[0]);
    else if (!has_room || !parse_values(command, &call, &error) || !perform(command, &call, &error))
        status = jf_complain(JF_EXIT_BAD_INPUT, "%s", error.text);
    free(call.assignments);
    free((void *)call.inputs);
    return status;
}

static bool same_words(const char *a, const char *b)
{
    static const char numerals[] = "0123456789.-";
    for (;; a++, b++) {
        a += strspn(a, numerals), b += strspn(b, numerals);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

bool jf_is_new_warning(const jf_call *call, const jf_error *warning)
{
    jf_warnings *warnings = call->warnings;
    for (size_t i = 0; i < warnings->count; i++)
        if (same_words(warnings->given[i].text, warning->text))
            return false;
    if (warnings->count == JF_MAX_WARNINGS)
        return false;
    warnings->given[warnings->count++] = *warning;
    return true;
}

void jf_warn_once(const jf_call *call, const char *format, ...)
{
    jf_error warning;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    if (jf_is_new_warning(call, &warning))
        jf_complain(0, "warning: %s", warning.text);
}

bool jf_call_sets(const jf_call *call, const char *name)
{
    return !isnan(jf_call_number(call, name, NAN));
}

static const jf_value *last_value(const jf_call *call, const char *name)
{
    for (size_t i = call->assignment_count; i-- > 0;)
        if (strcmp(call->assignments[i].param->name, name) == 0)
            return &call->assignments[i].value;
    return NULL;
}

double jf_call_number(const jf_call *call, const char *name, double otherwise)
{
    const jf_value *given = last_value(call, name);
    return given ? given->number : otherwise;
}

jf_value jf_call_value(const jf_call *call, const char *name)
{
    jf_error unused;
    const jf_value *given = last_value(call, name);
    return given ? *given : jf_param_default(jf_param_find(&jf_analyser_table, name, &unused));
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

bool jf_call_check_repeats(const jf_call *call, jf_error *error)
{
    struct stat *files = jf_allocate(call->input_count, sizeof *files, error);
    const char *repeated = NULL;
    if (!files)
        return false;
    for (size_t i = 0; i < call->input_count && !repeated; i++)
        for (size_t j = stat(call->inputs[i], &files[i]) == 0 ? 0 : i; j < i; j++)
            repeated = is_same_file(&files[i], &files[j]) ? call->inputs[i] : repeated;
    free(files);
    return !repeated || jf_fail(error, "%s is given twice", repeated);
}

bool jf_call_frame_count(const jf_call *call, uint32_t available, uint32_t *count, jf_error *error)
{
    if (call->first >= available || call->count > available - call->first)
        return jf_fail(error, "%s has only frames 0 to %u", call->input, available - 1);
    *count = call->count ? call->count : available - call->first;
    return !call->has_picture_frame || call->picture_frame - call->first < *count ||
           jf_fail(error, "frame %u for the picture is not among frames %u to %u",
                   call->picture_frame, call->first, call->first + *count - 1);
}
