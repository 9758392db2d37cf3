/* Finds mistakes in the features' definitions, before they can become wrong results. */
#include <string.h>
#include <strings.h>

#include "analyser/feature.h"

static bool is_name_taken(const jf_param_table *table, const jf_param *row)
{
    for (const jf_param_group *const *group = table->groups;; group++)
        for (const jf_param *other = (*group)->rows; other < (*group)->rows + (*group)->count;
             other++)
            if (strcasecmp(other->name, row->name) == 0)
                return other != row;
}

static const char *flaw_of_row(const jf_feature *feature, const jf_param *row)
{
    if (row->is_own && row->offset >= jf_own_size(feature, row->role))
        return "its feature does not give the size of its struct";
    if (row->kind == JF_CHOICE && !row->choices)
        return "it needs .choices";
    if (row->role == JF_RESULT && row->kind == JF_TEXT)
        return "a result cannot be text";
    const jf_list_format *const *listed = feature->lists;
    while (*listed && *listed != row->format)
        listed++;
    if (row->format && row->format->name && !*listed)
        return "its list is not in the feature's .lists";
    return row->format && row->offset >= row->format->column_count ? "its list has no such column"
                                                                   : NULL;
}

static bool check_row(const jf_param_table *table, const jf_feature *feature, const jf_param *row,
                      jf_error *error)
{
    const char *flaw = is_name_taken(table, row) ? "the name is taken" : flaw_of_row(feature, row);
    jf_value value = {0};
    if (flaw)
        return jf_fail(error, "%s: %s", row->name, flaw);
    return row->role != JF_SETTING ||
           (row->initial ? jf_param_parse(row, row->initial, &value, error)
                         : jf_param_check(row, &value, error)) ||
           jf_fail_in(error, "a default");
}

static bool check_list(const jf_lists *all, const jf_list_format *list, jf_error *error)
{
    size_t places = 0, namesakes = 0;
    if (!list->name || !list->row_count || !list->fill_row || !list->rows_per_array ||
        !list->family || list->column_count == 0 || list->column_count > JF_MAX_LIST_COLUMNS)
        return jf_fail(
            error, "a list needs a name, 1 to %d columns, both calls, .rows_per_array and .family",
            JF_MAX_LIST_COLUMNS);
    for (size_t i = 0; i < JF_MIN(all->count, JF_MAX_LISTS); i++) {
        places += all->at[i] == list;
        namesakes += all->at[i] && all->at[i]->name && strcmp(all->at[i]->name, list->name) == 0;
    }
    if (places == 0)
        return jf_fail(error,
                       "the list %s must have an .address of its own, with no gap before it, or "
                       "none; there is room for %d lists",
                       list->name, JF_MAX_LISTS);
    return namesakes == 1 || jf_fail(error, "two lists are named %s", list->name);
}

static bool check_feature(const jf_param_table *table, const jf_feature *feature, jf_error *error)
{
    const jf_lists all = jf_lists_of(table);
    for (const jf_list_format *const *list = feature->lists; *list; list++)
        if (!check_list(&all, *list, error))
            return false;
    for (size_t i = 0; i < feature->rows.count; i++)
        if (!check_row(table, feature, &feature->rows.rows[i], error))
            return false;
    return true;
}

bool jf_check_features(const jf_param_table *table, jf_error *error)
{
    for (size_t i = 0; i < table->count; i++) {
        if (table->groups[i]->count == 0)
            return jf_fail(error, "feature %zu of the list needs at least one row", i + 1);
        if (!check_feature(table, jf_feature_at(table, i), error))
            return jf_fail_in(error, "the feature \"%s\"", table->groups[i]->title);
    }
    const char *full =
        jf_own_offset(table, table->count, JF_SETTING) > sizeof(jf_settings)
            ? "JF_OWN_SETTING_BYTES"
        : jf_own_offset(table, table->count, JF_RESULT) > sizeof(jf_scalars) ? "JF_OWN_RESULT_BYTES"
        : jf_own_offset(table, table->count, JF_STATE) > sizeof(jf_state)    ? "JF_OWN_STATE_BYTES"
                                                                             : NULL;
    return !full || jf_fail(error, "the features' own structs need a larger %s", full);
}
