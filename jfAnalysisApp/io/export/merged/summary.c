/* summary.json. What is not known is null. */
#include "io/export/merged/writers.h"
#include "io/json.h"

#define FORMAT_KEY "jfAnalysis_summary_format"

/* The object or list whose members are being printed. */
typedef struct level {
    FILE *stream;
    int depth; /* 0 keeps them on one line */
    bool has_member;
} level;

const char *jf_certainty_word(jf_certainty certainty)
{
    static const char *const words[] = {"open", "close", "certain", "given", "doubted"};
    return words[certainty];
}

const char *jf_state_word(size_t state)
{
    return state ? "on" : "off";
}

/* A list's members have no key. */
static void begin_member(level *in, const char *key)
{
    if (in->depth)
        fprintf(in->stream, "%s\n%*s", in->has_member ? "," : "", 2 * in->depth, "");
    else if (in->has_member)
        fputs(", ", in->stream);
    if (key)
        fprintf(in->stream, "\"%s\": ", key);
    in->has_member = true;
}

static level open_lines(level *in, const char *key, char bracket)
{
    begin_member(in, key);
    fputc(bracket, in->stream);
    return (level){in->stream, in->depth + 1, false};
}

static level open_line(level *in, const char *key, char bracket)
{
    return (level){open_lines(in, key, bracket).stream, 0, false};
}

static void close_level(const level *own, char bracket)
{
    if (own->depth && own->has_member)
        fprintf(own->stream, "\n%*s", 2 * own->depth - 2, "");
    fputc(bracket, own->stream);
}

static void put_word(level *in, const char *key, const char *word)
{
    begin_member(in, key);
    fputs(word, in->stream);
}

static void put_number(level *in, const char *key, double number)
{
    begin_member(in, key);
    if (isfinite(number))
        fprintf(in->stream, number == floor(number) ? "%.0f" : "%.6g", number);
    else
        fputs("null", in->stream);
}

static void put_truth(level *in, const char *key, bool is_true)
{
    put_word(in, key, is_true ? "true" : "false");
}

static void put_text(level *in, const char *key, const char *text)
{
    begin_member(in, key);
    if (*text)
        jf_json_print_text(in->stream, text);
    else
        fputs("null", in->stream);
}

static void put_shell(level *in, const jf_shell *own)
{
    put_number(in, "d_max", own->d_max);
    put_number(in, "d_min", own->d_min);
    put_number(in, "n_obs", own->observations);
    put_number(in, "n_unique", own->uniques);
    put_number(in, "completeness", own->completeness);
    put_number(in, "anomalous_completeness", own->anomalous_completeness);
    put_number(in, "multiplicity", own->multiplicity);
    put_number(in, "mean_i", own->mean_intensity);
    put_number(in, "i_over_sigma", own->i_over_sigma);
    put_number(in, "r_merge", own->r_merge);
    put_number(in, "r_meas", own->r_meas);
    put_number(in, "r_pim", own->r_pim);
    put_number(in, "r_split", own->r_split);
    put_number(in, "cc_half", own->cc_half);
    put_number(in, "cc_anom", own->cc_anomalous);
}

static void put_statistics(level *in, const jf_merge_statistics *own)
{
    put_shell(in, &own->overall);
    put_number(in, "wilson_b", own->wilson_b);
    put_number(in, "cc_half_limit", own->cc_half_limit);
    put_word(in, "diffracts_further",
             isnan(own->cc_half_limit) ? "null"
             : own->ends_before_limit  ? "true"
                                       : "false");
    level list = open_lines(in, "shells", '[');
    for (uint32_t i = 0; i < own->shell_count; i++) {
        level shell = open_line(&list, NULL, '{');
        put_shell(&shell, &own->shells[i]);
        close_level(&shell, '}');
    }
    close_level(&list, ']');
}

static void put_candidates(level *in, const char *key, const jf_candidate_group *groups,
                           uint32_t count)
{
    level list = open_lines(in, key, '[');
    for (uint32_t i = 0; i < count; i++) {
        level group = open_line(&list, NULL, '{');
        put_text(&group, "name", groups[i].name);
        put_number(&group, "likelihood", groups[i].likelihood);
        close_level(&group, '}');
    }
    close_level(&list, ']');
}

static void put_group(level *in, const jf_crystal_symmetry *own)
{
    const jf_unit_cell *cell = &own->cell;
    const double numbers[] = {cell->a, cell->b, cell->c, cell->alpha, cell->beta, cell->gamma};
    put_text(in, "space_group", own->space_group);
    put_text(in, "laue_group", own->laue_group);
    level list = open_line(in, "unit_cell", '[');
    for (size_t i = 0; i < JF_COUNT(numbers); i++)
        put_number(&list, NULL, numbers[i]);
    close_level(&list, ']');
}

static void put_doubts(level *in, const jf_crystal_symmetry *own)
{
    put_text(in, "space_group_certainty", jf_certainty_word(own->certainty));
    put_text(in, "laue_group_certainty", jf_certainty_word(own->laue_certainty));
    put_text(in, "symmetry_remark", own->remark);
    put_candidates(in, "space_groups", own->space_groups, own->space_group_count);
    put_candidates(in, "laue_groups", own->laue_groups, own->laue_group_count);
    level twinning = open_line(in, "twinning", '{');
    put_word(&twinning, "twinned",
             own->is_twinned      ? "true"
             : isnan(own->l_test) ? "null"
                                  : "false");
    put_number(&twinning, "l_test", own->l_test);
    put_number(&twinning, "fraction", own->twin_fraction);
    close_level(&twinning, '}');
}

static void put_errors(level *in, const jf_merged *merged)
{
    put_number(in, "n_outliers", (double)merged->outliers);
    level model = open_line(in, "error_model", '{');
    put_number(&model, "a", merged->error_a);
    put_number(&model, "b", merged->error_b);
    close_level(&model, '}');
}

static void put_change(level *in, const char *key, const jf_change *change)
{
    level rows = open_line(in, key, '[');
    for (int i = 0; i < 3; i++) {
        level row = open_line(&rows, NULL, '[');
        for (int j = 0; j < 3; j++)
            put_number(&row, NULL, change->rows[i][j]);
        close_level(&row, ']');
    }
    close_level(&rows, ']');
}

static void put_sweeps(level *in, const jf_merged *merged)
{
    level list = open_lines(in, "sweeps", '[');
    for (size_t i = 0; i < merged->sweep_count; i++) {
        const jf_observed_crystal *own = &merged->sweeps[i];
        level sweep = open_line(&list, NULL, '{');
        put_text(&sweep, "name", own->name);
        put_number(&sweep, "first_frame", (double)own->first_frame);
        put_number(&sweep, "frames", own->model.scan.frames);
        put_number(&sweep, "start", own->model.has_scan ? own->model.scan.start : NAN);
        put_number(&sweep, "step", own->model.has_scan ? own->model.scan.step : NAN);
        put_change(&sweep, "reindexing", &merged->changes[i]);
        close_level(&sweep, '}');
    }
    close_level(&list, ']');
}

static void put_bad_frames(level *in, const jf_merged *merged)
{
    level list = open_lines(in, "bad_frames", '[');
    for (size_t i = 0; i < merged->frame_count; i++)
        if (merged->frames[i].is_bad) {
            level frame = open_line(&list, NULL, '{');
            put_number(&frame, "sweep", merged->frames[i].sweep);
            put_number(&frame, "frame", (double)merged->frames[i].number);
            close_level(&frame, '}');
        }
    close_level(&list, ']');
}

static void put_strategy(level *in, const jf_strategy *own)
{
    if (!own) {
        put_word(in, "strategy", "null");
        return;
    }
    level strategy = open_lines(in, "strategy", '{');
    put_number(&strategy, "start", own->start);
    put_number(&strategy, "range", own->range);
    put_number(&strategy, "completeness", own->completeness);
    put_number(&strategy, "multiplicity", own->multiplicity);
    put_number(&strategy, "d_min", own->d_min);
    put_truth(&strategy, "reaches_goal", own->reaches_goal);
    put_text(&strategy, "space_group", own->space_group);
    put_text(&strategy, "message", own->message);
    close_level(&strategy, '}');
}

static void put_stills(level *in, const jf_merged *merged)
{
    put_number(in, "n_crystals", (double)merged->stills.crystals);
    put_number(in, "n_crystals_merged", (double)merged->stills.merged);
    put_number(in, "n_crystals_reindexed", (double)merged->stills.reindexed);
    put_number(in, "n_crystals_other_cell", (double)merged->stills.other_cell);
    put_number(in, "n_crystals_disagreeing", (double)merged->stills.disagreed);
    put_number(in, "indexings", merged->stills.indexings);
    level states = open_lines(in, "states", '{');
    for (size_t i = 0; i < JF_MERGED_STATES; i++)
        if (merged->states[i].count) {
            level state = open_lines(&states, jf_state_word(i), '{');
            put_statistics(&state, &merged->states[i].statistics);
            close_level(&state, '}');
        }
    close_level(&states, '}');
}

static void print_summary(const jf_printer *printer, const void *context)
{
    const jf_merged_subject *subject = context;
    const jf_merged *merged = subject->merged;
    level top = {printer->stream, 1, false};
    fputc('{', top.stream);
    put_number(&top, FORMAT_KEY, 1);
    put_group(&top, &merged->symmetry);
    put_number(&top, "wavelength", merged->wavelength > 0 ? merged->wavelength : NAN);
    put_statistics(&top, &merged->uniques.statistics);
    put_doubts(&top, &merged->symmetry);
    put_errors(&top, merged);
    if (merged->sweep_count) {
        put_sweeps(&top, merged);
        put_bad_frames(&top, merged);
        put_strategy(&top, subject->strategy);
    } else {
        put_stills(&top, merged);
    }
    jf_json_print_end(printer);
}

bool jf_write_summary(const char *path, const jf_merged_subject *subject, jf_error *error)
{
    const jf_text_format format = {jf_json_is_ours, FORMAT_KEY, jf_json_edits, print_summary};
    return jf_save_printed(path, format, subject, error);
}
