#include "cli/results_folder.h"

#include <string.h>
#include <unistd.h>

#include "cli/answers.h"
#include "cli/out_folder.h"

/* By the heading of frames.csv, which every command writes. */
static bool has_results(const char *folder)
{
    char start[4096] = "";
    size_t bytes;
    jf_error ignored;
    const int descriptor = jf_open_regular(jf_path_in(folder, "frames.csv").text, &bytes, &ignored);
    if (descriptor < 0)
        return false;
    jf_read_at(descriptor, 0, start, JF_MIN(bytes, sizeof start - 1), &ignored);
    close(descriptor);
    return strstr(start, "frame,") == start && strstr(start, ",NumSpots,") &&
           strstr(start, ",IndexStatus,");
}

static void expect_tables(const jf_call *call, const jf_tables *tables, jf_out_use use)
{
    for (size_t i = 0; i < JF_COUNT(tables->all); i++) {
        char name[JF_OUT_NAME_SIZE];
        if (!tables->all[i].name)
            continue;
        snprintf(name, sizeof name, "%s.csv", tables->all[i].name);
        jf_out_folder_expect(call, name, use);
    }
}

static bool claim(const jf_call *call, const jf_tables *tables, jf_error *error)
{
    static const jf_out_family results = {".jfanalyse-results", has_results};
    static const char *const others[] = {"results.h5", "converted.h5", "indexed.expt"};
    const jf_tables possible = jf_tables_for_frames(call->out, ~0U, true);
    expect_tables(call, tables, JF_OUT_WRITTEN);
    expect_tables(call, &possible, JF_OUT_UNUSED);
    jf_expect_answers(call, NULL);
    for (size_t i = 0; i < JF_COUNT(others); i++)
        jf_out_folder_expect(call, others[i], JF_OUT_UNUSED);
    return jf_out_folder_claim(call, &results, error);
}

bool jf_claim_for_frames(const jf_session *session, jf_error *error)
{
    const jf_call *call = session->call;
    const jf_tables tables =
        jf_tables_for_frames(call->out, session->families, session->has_pixels);
    if (session->has_pixels)
        jf_out_folder_expect(call, "results.h5", JF_OUT_WRITTEN);
    if (session->converted.writer)
        jf_out_folder_expect(call, "converted.h5", JF_OUT_WRITTEN);
    if (session->indexes)
        jf_out_folder_expect(call, "indexed.expt", JF_OUT_SAVED);
    if (session->has_run)
        jf_expect_answers(call, session);
    return claim(call, &tables, error);
}

bool jf_claim_for_list(const jf_call *call, const jf_tables *tables, jf_error *error)
{
    jf_out_folder_expect(call, "indexed.expt", JF_OUT_SAVED);
    return claim(call, tables, error);
}
