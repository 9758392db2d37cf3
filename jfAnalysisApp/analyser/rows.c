/* Finds the rows' values among the features' structs. */
#include "analyser/feature.h"

const jf_feature *jf_feature_at(const jf_param_table *table, size_t index)
{
    return (const jf_feature *)table->groups[index];
}

size_t jf_feature_of(const jf_param_table *table, const jf_param *row)
{
    size_t index = 0;
    while ((uintptr_t)row - (uintptr_t)table->groups[index]->rows >=
           table->groups[index]->count * sizeof *row)
        index++;
    return index;
}

size_t jf_own_size(const jf_feature *feature, jf_role role)
{
    return role == JF_SETTING  ? feature->settings_size
           : role == JF_RESULT ? feature->results_size
                               : feature->state_size;
}

size_t jf_own_offset(const jf_param_table *table, size_t feature, jf_role role)
{
    size_t offset = role == JF_SETTING  ? offsetof(jf_settings, own)
                    : role == JF_RESULT ? offsetof(jf_scalars, own)
                                        : offsetof(jf_state, own);
    for (size_t i = 0; i < feature; i++)
        offset += jf_aligned(jf_own_size(jf_feature_at(table, i), role));
    return offset;
}

void *jf_own_results(const jf_feature *feature, const jf_result *result)
{
    const jf_param_table *table = result->table;
    if (!table) /* no feature has seen it, so they are all zeros */
        return (void *)result->scalars.own;
    return (char *)&result->scalars +
           jf_own_offset(table, jf_feature_of(table, feature->rows.rows), JF_RESULT);
}

/* Where the struct begins that the row's offset is into. */
static size_t struct_offset(const jf_param_table *table, const jf_param *row)
{
    return row->is_own ? jf_own_offset(table, jf_feature_of(table, row), row->role) : 0;
}

size_t jf_row_offset(const jf_param_table *table, const jf_param *row)
{
    return struct_offset(table, row) + row->offset;
}

double jf_row_number(const jf_param_table *table, const jf_param *row, const void *values)
{
    return jf_param_number(row, (const char *)values + struct_offset(table, row));
}

void jf_row_load(const jf_param_table *table, const jf_param *row, const void *values,
                 jf_value *value)
{
    jf_param_load(row, (const char *)values + struct_offset(table, row), value);
}

void jf_row_store(const jf_param_table *table, const jf_param *row, void *values,
                  const jf_value *value)
{
    jf_param_store(row, (char *)values + struct_offset(table, row), value);
}

void jf_default_settings(const jf_param_table *table, jf_settings *settings)
{
    const jf_param *row;
    *settings = (jf_settings){0};
    for (size_t i = 0; (row = jf_param_at(table, i)); i++) {
        const jf_value value = jf_param_default(row);
        if (row->role == JF_SETTING)
            jf_row_store(table, row, settings, &value);
    }
}

jf_lists jf_lists_of(const jf_param_table *table)
{
    jf_lists all = {0};
    for (int unaddressed = 0; unaddressed < 2; unaddressed++)
        for (size_t i = 0; i < table->count; i++)
            for (const jf_list_format *const *list = jf_feature_at(table, i)->lists; *list;
                 list++) {
                if (((*list)->address == 0) != unaddressed)
                    continue;
                const size_t address = unaddressed ? all.count + 1 : (*list)->address;
                all.count++;
                if (address <= JF_MAX_LISTS && !all.at[address - 1])
                    all.at[address - 1] = *list;
            }
    return all;
}
