#include "features/runs/intensities/reflection_state.h"

/* NULL unless the settings themselves keep this frame from giving reflections. */
static const char *lack_in_settings(const jf_config *settings, bool rotates)
{
    if (!rotates && !settings->predict.enable)
        return "stills need PredictEnable";
    if (settings->index.mode == JF_INDEX_OFF && !settings->model.has_lattice)
        return "there is no lattice; set IndexMode, or a ModelFile that has a crystal";
    return NULL;
}

void jf_note_frame(jf_frame_notes *notes, const jf_config *settings, const jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    const bool indexes = settings->index.mode != JF_INDEX_OFF;
    notes->has_frames = true;
    notes->rotates = result->place.width != 0;
    if (notes->has_lattice || !jf_is_analysed(result))
        return;
    const char *lack = lack_in_settings(settings, notes->rotates);
    notes->has_lattice = !lack && (!indexes || scalars->index.indexed || scalars->predicted > 0);
    notes->is_hopeless = !notes->has_lattice &&
                         (lack || (notes->rotates && scalars->index.status != JF_INDEX_GATHERING));
    if (lack) {
        jf_error_set(&notes->reason, "%s", lack);
    } else if (notes->rotates || scalars->spots >= notes->spots) {
        jf_error_set(&notes->reason, "no lattice was found: %s",
                     result->index_reason.text[0] ? result->index_reason.text
                                                  : "each worker's IndexStatus tells why");
        notes->spots = scalars->spots;
    }
}

static jf_reflection_status check_lattices(const jf_frame_notes *notes,
                                           const jf_dataset_progress *progress, jf_error *sentence)
{
    const jf_integrator_state *made = &progress->integrator;
    const bool is_empty = made->reflections == 0;
    if (is_empty && (notes->is_hopeless || made->is_complete))
        jf_error_set(sentence, "No whole reflections: %s",
                     notes->has_lattice      ? "the lattice gave none that could be measured"
                     : notes->reason.text[0] ? notes->reason.text
                                             : "no frame was analysed");
    else if (notes->rotates && made->without_lattice > 0)
        jf_error_set(sentence, "%llu frames have no lattice, and gave no whole reflections",
                     (unsigned long long)made->without_lattice);
    return sentence->text[0] ? JF_REFLECTIONS_NO_LATTICE : JF_REFLECTIONS_OK;
}

static jf_reflection_status check_work(const jf_frame_notes *notes,
                                       const jf_dataset_progress *progress, jf_error *sentence)
{
    const jf_error *failure =
        notes->failure.text[0] ? &notes->failure : &progress->integrator.failure;
    if (progress->failure.text[0])
        jf_error_set(sentence, "The run's files are not complete: %s", progress->failure.text);
    else if (failure->text[0])
        jf_error_set(sentence, "The run's whole reflections are not complete: %s", failure->text);
    return sentence->text[0] ? JF_REFLECTIONS_FAILED : JF_REFLECTIONS_OK;
}

/* The worst first, and a cause before what follows from it. */
static jf_reflection_status judge(const jf_frame_notes *notes, const jf_dataset_progress *progress,
                                  jf_error *sentence)
{
    const jf_integrator_state *made = &progress->integrator;
    if (check_work(notes, progress, sentence))
        return JF_REFLECTIONS_FAILED;
    if (notes->is_gathered) {
        jf_error_set(sentence, "No whole reflections: gathered results have no pixels");
        return JF_REFLECTIONS_NO_PIXELS;
    }
    if (made->is_full) {
        jf_error_set(sentence, "The whole reflections have filled ReflectionMemory, so later "
                               "frames give none");
        return JF_REFLECTIONS_FULL;
    }
    if (made->not_kept == 0 || !notes->has_lattice)
        return check_lattices(notes, progress, sentence);
    jf_error_set(sentence, "%llu frames gave no whole reflections: they were not analysed%s",
                 (unsigned long long)made->not_kept,
                 notes->rotates ? ", had no beam, or found no room in KeptFrameMemory" : "");
    return JF_REFLECTIONS_FRAMES_LOST;
}

static jf_error sum_up(const jf_dataset_progress *progress)
{
    const jf_integrator_state *made = &progress->integrator;
    jf_error text = {"A Serial or Rotation run makes them, with IntegrateEnable or MergeEnable"};
    if (progress->phase != JF_DATASET_OFF)
        jf_error_set(&text, "%zu whole reflections from %llu frames%s%s%s%s", made->reflections,
                     (unsigned long long)made->frames,
                     progress->path[0]                    ? ", in "
                     : progress->phase == JF_DATASET_DONE ? ""
                                                          : " so far",
                     progress->path, progress->note.text[0] ? "; " : "", progress->note.text);
    return text;
}

jf_error jf_describe_reflections(const jf_frame_notes *notes, const jf_dataset_progress *progress,
                                 jf_reflection_state *state)
{
    const jf_integrator_state *made = &progress->integrator;
    const size_t bytes = made->reflections * sizeof(jf_whole_reflection) +
                         made->crystals * sizeof(jf_measured_crystal);
    jf_error sentence = {""};
    *state = (jf_reflection_state){(int32_t)progress->phase,
                                   (int32_t)judge(notes, progress, &sentence),
                                   .reflections = (double)made->reflections,
                                   .crystals = (double)made->crystals,
                                   .frames = (double)made->frames,
                                   .unindexed = (double)made->without_lattice,
                                   .lost = (double)made->not_kept,
                                   .d_min = made->d_min,
                                   .mosaicity = made->mosaicity,
                                   .spot_width = made->spot_width,
                                   .rmsd = made->rmsd,
                                   .megabytes = (double)bytes / 1e6,
                                   .kept_megabytes = made->kept_bytes / 1e6};
    snprintf(state->path, JF_TEXT_SIZE, "%s", progress->path);
    snprintf(state->message, JF_TEXT_SIZE, "%s",
             sentence.text[0] ? sentence.text : sum_up(progress).text);
    return sentence;
}
