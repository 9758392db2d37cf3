/* A merge's CSV files, which are known by their headings. */
#include <inttypes.h>

#include "io/export/merged/writers.h"
#include "io/saving.h"

#define SHELL_HEADING                                                                              \
    "d_max,d_min,n_obs,n_unique,completeness,multiplicity,mean_i,i_over_sigma,r_merge,r_meas,"     \
    "r_pim,cc_half,cc_anom\n"
#define FRAME_HEADING "sweep,frame,angle,n_obs,n_outliers,scale,b_factor,r_merge,completeness,bad\n"
#define CRYSTAL_HEADING "crystal,outcome,state,indexing,scale,b_factor,correlation\n"

/* So that no NaN has a sign. */
static void print_numbers(FILE *stream, const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(stream, ",%.6g", isfinite(numbers[i]) ? numbers[i] : NAN);
    fputc('\n', stream);
}

static void print_shells(const jf_printer *printer, const void *subject)
{
    const jf_merge_statistics *statistics = subject;
    fputs(SHELL_HEADING, printer->stream);
    for (uint32_t i = 0; i < statistics->shell_count; i++) {
        const jf_shell *own = &statistics->shells[i];
        const double numbers[] = {own->completeness, own->multiplicity, own->mean_intensity,
                                  own->i_over_sigma, own->r_merge,      own->r_meas,
                                  own->r_pim,        own->cc_half,      own->cc_anomalous};
        fprintf(printer->stream, "%.4f,%.4f,%.0f,%.0f", own->d_max, own->d_min, own->observations,
                own->uniques);
        print_numbers(printer->stream, numbers, JF_COUNT(numbers));
    }
}

bool jf_write_shell_table(const char *path, const jf_merged_subject *subject, jf_error *error)
{
    const jf_text_format format = {jf_begins_with, SHELL_HEADING, NULL, print_shells};
    return jf_save_printed(path, format, &subject->uniques->statistics, error);
}

static void print_frames(const jf_printer *printer, const void *subject)
{
    const jf_merged *merged = subject;
    fputs(FRAME_HEADING, printer->stream);
    for (size_t i = 0; i < merged->frame_count; i++) {
        const jf_merged_frame *own = &merged->frames[i];
        const double angle = merged->sweeps[own->sweep].model.has_scan ? own->angle : NAN;
        const double numbers[] = {own->scale, own->b_factor, own->r_merge, own->completeness,
                                  own->is_bad};
        fprintf(printer->stream, "%u,%" PRId64 ",%.4f,%u,%u", own->sweep, own->number, angle,
                own->observations, own->outliers);
        print_numbers(printer->stream, numbers, JF_COUNT(numbers));
    }
}

bool jf_write_frame_table(const char *path, const jf_merged_subject *subject, jf_error *error)
{
    const jf_text_format format = {jf_begins_with, FRAME_HEADING, NULL, print_frames};
    return jf_save_printed(path, format, subject->merged, error);
}

static void print_crystals(const jf_printer *printer, const void *subject)
{
    static const char *const outcomes[JF_STILL_OUTCOMES] = {[JF_STILL_MERGED] = "merged",
                                                            [JF_STILL_TOO_FEW] = "too_few",
                                                            [JF_STILL_OTHER_CELL] = "other_cell",
                                                            [JF_STILL_DISAGREES] = "disagrees"};
    const jf_stills_account *account = subject;
    fputs(CRYSTAL_HEADING, printer->stream);
    for (size_t i = 0; i < account->fate_count; i++) {
        const jf_still_fate *own = &account->fates[i];
        const double numbers[] = {own->scale, own->b_factor, own->correlation};
        fprintf(printer->stream, "%zu,%s,%s,%u", i, outcomes[own->outcome],
                own->state < 0 ? "" : jf_state_word((size_t)own->state), own->indexing);
        print_numbers(printer->stream, numbers, JF_COUNT(numbers));
    }
}

bool jf_write_crystal_table(const char *path, const jf_merged_subject *subject, jf_error *error)
{
    const jf_text_format format = {jf_begins_with, CRYSTAL_HEADING, NULL, print_crystals};
    return jf_save_printed(path, format, &subject->merged->stills, error);
}
