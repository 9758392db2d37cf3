/* What a session prints at its end. */
#include "cli/session.h"

enum { CRYSTALS_PRINTED = 5 };

/* A line with a text row's value, unless that is empty. */
static void print_message(const jf_session *session, const char *heading, const char *name)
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

void jf_crystals_print_cell(const jf_crystals *found)
{
    const jf_crystal *best = &found->best;
    const jf_unit_cell *cell = &best->cell;
    if (!found->indexed)
        return;
    printf("Cell:        %c %.2f %.2f %.2f A, %.2f %.2f %.2f deg (%s", best->centring, cell->a,
           cell->b, cell->c, cell->alpha, cell->beta, cell->gamma, best->bravais);
    printf(found->model.has_scan ? ")\n" : ", frame %d)\n", found->frame);
}

static void print_images(const jf_session *session, size_t defects)
{
    if (session->has_pixels) {
        print_total(session, "Spots:", session->spots);
        printf("Defects:     %zu\n", defects);
    }
    if (jf_call_sets(session->call, "ShadowFind"))
        print_message(session, "Shadow:", "ShadowMessage");
    if (session->indexes)
        printf("Indexed:     %u of %u frames\n", session->crystals.indexed, session->done);
    if (session->indexes && !session->crystals.indexed && session->index_reason.text[0])
        printf("%-12s frame %d: %s\n", "", session->unindexed_frame, session->index_reason.text);
    jf_crystals_print_cell(&session->crystals);
    if (session->crystals.indexed)
        print_message(session, "Geometry:", "GeometryMessage");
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
    print_message(session, "", "HitMessage");
}

static void print_crystals(const jf_session *session)
{
    static const char *const names[] = {"CrystalX", "CrystalY", "CrystalZ", "CrystalScore"};
    double best[JF_COUNT(names)][CRYSTALS_PRINTED];
    size_t count = CRYSTALS_PRINTED;
    for (size_t i = 0; i < JF_COUNT(names); i++) {
        jf_error unused;
        const jf_param *row = jf_param_find(&jf_analyser_table, names[i], &unused);
        count = jf_analyser_read_list(session->analyser, row, best[i], count);
    }
    for (size_t i = 0; i < count; i++)
        printf("Crystal %zu:   at %.6g, %.6g, %.6g with a score of %.6g\n", i + 1, best[0][i],
               best[1][i], best[2][i], best[3][i]);
}

static void print_rate(const jf_session *session, const char *heading, const char *hits,
                       const char *frames)
{
    const double part = jf_session_read(session, hits).number;
    const double whole = jf_session_read(session, frames).number;
    if (whole > 0)
        printf("%-12s %.1f%% (%.0f of %.0f)\n", heading, 100 * part / whole, part, whole);
}

static void print_alarms(const jf_session *session)
{
    static const char *const names[] = {"DiffractionAlarm", "DecayAlarm", "DriftAlarm",
                                        "CrystalAlarm", "OverloadAlarm"};
    for (size_t i = 0; i < JF_COUNT(names); i++) {
        char label[JF_TEXT_SIZE];
        jf_error unused;
        if (jf_session_read(session, names[i]).number != 0 &&
            jf_analyser_get(session->analyser, names[i], label, &unused))
            printf("Alarm:       %s is %s\n", names[i], label);
    }
}

static void print_run(const jf_session *session)
{
    print_message(session, "Run:", "RunMessage");
    if (jf_run_is(session, "Grid")) {
        print_message(session, "Grid:", "GridMessage");
        print_crystals(session);
    } else if (jf_run_is(session, "Serial")) {
        print_rate(session, "Hit rate:", "RunHits", "RunAnalysed");
        print_rate(session, "  while On:", "SerialHitsOn", "SerialFramesOn");
        print_rate(session, "  while Off:", "SerialHitsOff", "SerialFramesOff");
    } else {
        print_message(session, "Watch:", "WatchMessage");
        print_alarms(session);
    }
    if (jf_session_read(session, "ReflectionState").number != 0)
        print_message(session, "Reflections:", "ReflectionMessage");
    if (jf_session_read(session, "MergeEnable").number != 0) {
        print_message(session, "Merge:", "MergeMessage");
        print_message(session, "Symmetry:", "SymmetryMessage");
        print_message(session, "Goals:", "GoalMessage");
        print_message(session, "Merged in:", "MergePath");
    }
}

void jf_print_summary(const jf_session *session, double seconds, size_t defects)
{
    printf("Frames:      %u of %u in %.2f s (%.1f frames/s)\n", session->done - session->unanalysed,
           session->done, seconds, session->done / seconds);
    print_message(session, "Back end:", "BackendMessage");
    if (session->has_pixels &&
        jf_session_read(session, "InputMode").number == JF_INPUT_JUNGFRAU_RAW)
        print_message(session, "Calibration:", "CalibrationMessage");
    if (session->takes_pedestals)
        print_message(session, "Pedestals:", "PedestalMessage");
    else if (session->families & JF_IMAGE_LISTS)
        print_images(session, defects);
    if (session->families & JF_PHOTON_LISTS)
        print_total(session, "Photons:", session->photons);
    if (session->families & JF_STRIP_LISTS)
        print_strips(session);
    if (session->families & JF_EVENT_LISTS)
        print_hits(session);
    if (session->has_run)
        print_run(session);
    if (!isnan(jf_session_read(session, "StrategyRange").number))
        print_message(session, "Strategy:", "StrategyMessage");
    printf("Results in:  %s\n", session->call->out);
}
