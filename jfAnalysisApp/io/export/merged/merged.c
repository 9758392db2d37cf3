#include "io/disk.h"
#include "io/export/merged/writers.h"

typedef enum holding { ALL, OFF_STATE, ON_STATE, SWEEPS, STILLS } holding;

/* The summary is last, so that a script which sees it finds the rest. */
static const struct {
    const char *name;
    jf_merged_writer *write;
    holding holds;
} files[] = {{"merged.mtz", jf_write_merged_mtz, ALL},
             {"merged_off.mtz", jf_write_merged_mtz, OFF_STATE},
             {"merged_on.mtz", jf_write_merged_mtz, ON_STATE},
             {"merge_shells.csv", jf_write_shell_table, ALL},
             {"merge_frames.csv", jf_write_frame_table, SWEEPS},
             {"merge_crystals.csv", jf_write_crystal_table, STILLS},
             {"summary.json", jf_write_summary, ALL}};

const char *jf_merged_file_name(size_t index)
{
    return index < JF_COUNT(files) ? files[index].name : NULL;
}

static const jf_uniques *uniques_for(const jf_merged *merged, holding holds)
{
    return holds == OFF_STATE || holds == ON_STATE ? &merged->states[holds == ON_STATE]
                                                   : &merged->uniques;
}

static bool has_rows_for(const jf_merged *merged, holding holds)
{
    if (holds == SWEEPS || holds == STILLS)
        return (holds == SWEEPS) == (merged->sweep_count > 0);
    return uniques_for(merged, holds)->count > 0;
}

bool jf_export_merged(const char *folder, const jf_merged *merged, const jf_strategy *strategy,
                      jf_exported *exported, jf_error *error)
{
    bool is_sound = true;
    *exported = (jf_exported){0};
    if (!jf_make_folders(folder, error))
        return false;
    for (size_t i = 0; i < JF_COUNT(files); i++) {
        const jf_merged_subject subject = {merged, uniques_for(merged, files[i].holds), strategy};
        const jf_path path = jf_path_in(folder, files[i].name);
        jf_error later;
        if (!has_rows_for(merged, files[i].holds))
            continue;
        if (files[i].write(path.text, &subject, is_sound ? error : &later))
            jf_note_exported(exported, files[i].name);
        else if (is_sound)
            is_sound = jf_fail_in(error, "%s", path.text);
    }
    return is_sound;
}
