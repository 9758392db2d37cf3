#include "cli/summary.h"

#include "cli/answers.h"

void jf_print_message(const jf_session *session, const char *heading, const char *name)
{
    const jf_value message = jf_session_read(session, name);
    if (message.text[0])
        printf("%-12s %s\n", heading, message.text);
}

static void print_total(const jf_session *session, const char *heading, uint64_t total)
{
    printf("%-12s %llu (%.1f a frame)\n", heading, (unsigned long long)total,
           (double)total / JF_MAX(session->done - session->unanalysed, 1));
}

static void print_images(const jf_session *session, size_t defects)
{
    if (session->has_pixels) {
        print_total(session, "Spots:", session->spots);
        printf("Defects:     %zu\n", defects);
    }
    if (jf_call_sets(session->call, "ShadowFind"))
        jf_print_message(session, "Shadow:", "ShadowMessage");
    if (session->indexes)
        printf("Indexed:     %u of %u frames\n", session->crystals.indexed, session->done);
    if (session->indexes && !session->crystals.indexed && session->miss.text[0])
        printf("%-12s frame %d: %s\n", "", session->miss_frame, session->miss.text);
    jf_crystals_print_cell(&session->crystals);
    if (session->crystals.indexed)
        jf_print_message(session, "Geometry:", "GeometryMessage");
    printf("Predictions: %llu\n", (unsigned long long)session->predicted);
    if (session->integrated)
        printf("Integrated:  %llu\n", (unsigned long long)session->integrated);
}

static void print_strips(const jf_session *session)
{
    print_total(session, "Clusters:", session->clusters);
    printf("Occupancy:   %.3g%%\n",
           100 * session->occupancy / JF_MAX(session->done - session->unanalysed, 1));
    if (session->malformed)
        printf("Malformed:   %llu channels dropped\n", (unsigned long long)session->malformed);
}

static void print_hits(const jf_session *session)
{
    static const char *const left_out[][2] = {{"HitsUnselected", "not selected"},
                                              {"HitsInvalid", "invalid"},
                                              {"HitsLate", "late"},
                                              {"HitsLost", "lost"}};
    printf("Hits:        %.0f of %.0f merged into %.0f rows",
           jf_session_read(session, "HitsMerged").number,
           jf_session_read(session, "HitsOffered").number,
           jf_session_read(session, "HitsPublished").number);
    for (size_t i = 0; i < JF_COUNT(left_out); i++) {
        const double count = jf_session_read(session, left_out[i][0]).number;
        if (count > 0)
            printf("; %.0f %s", count, left_out[i][1]);
    }
    putchar('\n');
    jf_print_message(session, "", "HitMessage");
}

void jf_print_summary(const jf_session *session, double seconds, size_t defects)
{
    printf("Frames:      %u of %u in %.2f s (%.1f frames/s)\n", session->done - session->unanalysed,
           session->done, seconds, session->done / seconds);
    jf_print_message(session, "Back end:", "BackendMessage");
    if (session->has_pixels &&
        jf_session_read(session, "InputMode").number == JF_INPUT_JUNGFRAU_RAW)
        jf_print_message(session, "Calibration:", "CalibrationMessage");
    if (session->takes_pedestals)
        jf_print_message(session, "Pedestals:", "PedestalMessage");
    else if (session->families & JF_IMAGE_LISTS)
        print_images(session, defects);
    if (session->families & JF_PHOTON_LISTS)
        print_total(session, "Photons:", session->photons);
    if (session->families & JF_STRIP_LISTS)
        print_strips(session);
    if (session->families & JF_EVENT_LISTS)
        print_hits(session);
    if (session->has_run)
        jf_print_answers(session);
    printf("Results in:  %s\n", session->call->out);
}
