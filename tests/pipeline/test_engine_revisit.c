/* Frames whose lattices come after their spots: every slot at once, each on a thread of its own. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "pipeline/engine.h"
#include "pipeline/intensities/frame.h"
#include "pipeline/job.h"
#include "pipeline/pixel_maps.h"
#include "support/agreement.h"
#include "support/scenes.h"

typedef struct visit {
    jf_backend *backend;
    int slot, lattices;
    const jf_config *config;
    jf_model models[JF_MAX_LATTICES];
    jf_job job;
    jf_result result;
    bool ok;
} visit;

static const double mosaicities[JF_MAX_LATTICES] = {0.1, 0.05, 0.15, 0.08};

/* First with a lattice that is then thought better of. */
static void *finish_and_revisit(void *argument)
{
    visit *own = argument;
    const jf_backend_calls *calls = own->backend->calls;
    jf_error *error = &own->result.message;
    jf_outcome made;
    own->ok = calls->finish(own->backend, own->slot, &own->job, &made, error) == JF_FRAME_OK &&
              made.counts.predicted_found == 0;
    for (int first = 1; own->ok && first >= 0; first--) {
        jf_job_await_lattices(&own->job);
        for (int i = 0; i < (first ? 1 : own->lattices); i++) {
            jf_config config = *own->config;
            config.model = own->models[first + i], config.predict.mosaicity = mosaicities[i];
            own->ok &=
                jf_job_add_lattice(&own->job, &config, own->result.scalars.angle, &own->result);
        }
        own->ok = own->ok &&
                  calls->revisit(own->backend, own->slot, &own->job, &made, error) == JF_FRAME_OK;
        jf_job_report(&own->job, &made, &own->result);
    }
    return NULL;
}

/* The frame's own lattice comes first; the others have beams of their own. */
static void start(visit *own, const pipeline_fixture *bench, jf_frame frame)
{
    jf_error error;
    for (int i = 0; i < JF_MAX_LATTICES; i++) {
        own->models[i] = bench->config.model;
        own->models[i].geometry.origin.x += 0.1 * i;
        jf_simulator_lattice(bench->simulator, (uint32_t)(i ? i + own->slot : 0),
                             &own->models[i].lattice);
    }
    jf_result_unanalysed(&own->result, &frame, JF_FRAME_OK);
    require(jf_job_plan(&own->job, NULL, own->config, 0, &own->result), &own->result.message);
    jf_job_await_lattices(&own->job);
    require(own->backend->calls->start(own->backend, own->slot, &own->job, &error) == JF_FRAME_OK,
            &error);
}

/* One lattice's reflections, as the single pass gives them under a limit. */
static const outcome *predict_alone(pipeline_fixture *bench, const visit *own, int lattice,
                                    int32_t limit)
{
    const jf_config before = bench->config;
    const jf_frame shape = {
        .width = own->job.frame.width, .height = own->job.frame.height, .no_pixels = true};
    bench->config.model = own->models[lattice];
    bench->config.predict.mosaicity = mosaicities[lattice];
    bench->config.predict.max_reflections = limit;
    const outcome *found = pipeline_analyse_at(bench, shape, 0);
    bench->config = before;
    return found;
}

/* Uncut, in an array that the caller frees. */
static jf_reflection *all_rows(pipeline_fixture *bench, const visit *own, size_t *count)
{
    jf_reflection *all = plain_allocate((size_t)own->result.scalars.predicted_found, sizeof *all);
    *count = 0;
    for (int lattice = 0; lattice < own->lattices; lattice++) {
        const outcome *alone = predict_alone(bench, own, lattice, 1000000);
        if (*count + (size_t)alone->scalars.predicted > (size_t)own->result.scalars.predicted_found)
            testAbort("the revisit found too few reflections");
        memcpy(all + *count, alone->reflections, (size_t)alone->scalars.predicted * sizeof *all);
        *count += (size_t)alone->scalars.predicted;
    }
    return all;
}

static bool rows_agree(pipeline_fixture *bench, const visit *own)
{
    const jf_result *result = &own->result;
    const jf_reflection *rows = result->reflections;
    int32_t left = bench->config.predict.max_reflections;
    for (int lattice = 0; lattice < own->lattices && left > 0; lattice++) {
        const outcome *alone = predict_alone(bench, own, lattice, left);
        if (result->reflections_of[lattice] != (uint32_t)alone->scalars.predicted)
            return differs("lattice %d has %u rows", lattice, result->reflections_of[lattice]);
        for (int32_t i = 0; i < alone->scalars.predicted; i++) {
            bool listed = !result->scalars.predicted_cut && rows[i].x == alone->reflections[i].x;
            for (int32_t j = 0; result->scalars.predicted_cut && j < alone->scalars.predicted; j++)
                listed |= rows[j].x == alone->reflections[i].x;
            if (!listed)
                return differs("lattice %d lacks its row %d", lattice, i);
        }
        rows += alone->scalars.predicted, left -= alone->scalars.predicted;
    }
    return rows == result->reflections + result->scalars.predicted;
}

static bool matches_agree(const outcome *found, const jf_reflection *all, size_t count)
{
    const size_t spots = (size_t)found->scalars.spots;
    bool *is_matched = plain_allocate(spots, sizeof(bool));
    const plain_match plain = plain_match_spots(found->spots, spots, all, count, 3, is_matched);
    bool same = plain.matched == found->scalars.matched && plain.fraction > 0.5;
    for (size_t i = 0; i < spots; i++)
        same &= is_matched[i] == ((found->spots[i].flags & JF_SPOT_MATCHED) != 0);
    free(is_matched);
    return same || differs("%d spots are matched, not %d", found->scalars.matched, plain.matched);
}

/* The pixels are still in the slot. */
static bool integration_agrees(pipeline_fixture *bench, visit *own, jf_frame frame)
{
    jf_frame_integration integration = {0};
    jf_error error;
    own->result.device = bench->config.engine.backend == JF_BACKEND_GPU ? 0 : JF_ON_CPU;
    require(jf_integrate_frame(&integration, NULL, &bench->config, &own->job.prediction,
                               own->models, &own->result, &error),
            &error);
    outcome found = outcome_of(&own->result);
    const bool same =
        found.scalars.integrated > 0 &&
        intensities_agree(bench, frame, &found, found.reflections, (size_t)found.scalars.predicted);
    outcome_free(&found);
    jf_frame_integration_free(&integration);
    return same;
}

static bool visit_agrees(pipeline_fixture *bench, visit *own, jf_frame frame)
{
    if (!own->ok)
        return differs("slot %d: %s", own->slot, own->result.message.text);
    size_t count;
    jf_reflection *all = all_rows(bench, own, &count);
    outcome found = outcome_of(&own->result);
    const bool same = count == (size_t)found.scalars.predicted_found && rows_agree(bench, own) &&
                      matches_agree(&found, all, count) && integration_agrees(bench, own, frame);
    outcome_free(&found);
    free(all);
    return same;
}

static bool run_slots(pipeline_fixture *bench, jf_backend *backend, jf_frame frame, jf_frame sent,
                      int round)
{
    visit *visits = plain_allocate((size_t)backend->slots, sizeof *visits);
    pthread_t threads[JF_MAX_SLOTS];
    const int slots = backend->slots;
    for (int slot = 0; slot < slots; slot++) {
        visits[slot] =
            (visit){backend, slot, 1 + (slot + round) % JF_MAX_LATTICES, .config = &bench->config};
        start(&visits[slot], bench, sent);
        if (pthread_create(&threads[slot], NULL, finish_and_revisit, &visits[slot]))
            testAbort("cannot start a thread");
    }
    bool same = true;
    for (int slot = 0; slot < slots; slot++)
        pthread_join(threads[slot], NULL);
    for (int slot = 0; slot < slots; slot++)
        same &= visit_agrees(bench, &visits[slot], frame);
    free(visits);
    return same;
}

static void test_slots(pipeline_fixture *bench)
{
    jf_error error;
    jf_engine engine;
    jf_pixel_maps maps = {0};
    jf_defect_learner learner = {0};
    pipeline_simulate(bench, "Mode=Serial HitFraction=1 Width=700 Height=600 DMin=2.5");
    bench->config.integrate.enable = true, bench->config.integrate.radius = 4;
    bench->config.predict.d_min = 2.5;
    const jf_frame frame = pipeline_draw(bench, 0), packed = compressed_frame(frame, 0);
    const jf_needs needs = {
        .config = &bench->config, .window = frame_window(frame), .spots = true, .learning = true};
    require(jf_engine_start(&engine, &bench->config.engine, NULL, &error) &&
                jf_pixel_maps_update(&maps, &learner, &needs, engine.backend, engine.pool, &error),
            &error);
    for (int round = 0; round < 7; round++) {
        bench->config.predict.max_reflections = round < 4 ? 200000 : 200 * (round - 3);
        check(bench, run_slots(bench, engine.backend, frame, round % 2 ? packed : frame, round),
              "slots at once: %d; from %d lattices and up to %d reflections, agree with the "
              "references",
              engine.backend->slots, 1 + round % JF_MAX_LATTICES,
              bench->config.predict.max_reflections);
    }
    jf_engine_stop(&engine);
    jf_pixel_maps_free(&maps);
    jf_learner_reset(&learner);
    frame_free(packed);
}

MAIN(test_engine_revisit)
{
    static pipeline_test *const tests[] = {test_slots};
    testPlan(on_backends(7));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
