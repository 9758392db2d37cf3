/* However a frame arrives, and whatever shares the work, the results are the reference's. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "support/agreement.h"
#include "support/scenes.h"

enum { STREAM_FRAMES = 24, SURELY_PINNED = 1 << 20 /* bytes; small buffers are not pinned */ };

static void start(pipeline_fixture *bench)
{
    bench->keeps_strong = true;
    bench->config.defects.apply_automatically = false;
}

static bool compressed_round_agrees(pipeline_fixture *bench, int round)
{
    jf_random random = round_random(round);
    const scene view = random_scene(bench, &random, round % 3 ? 80 : 420);
    plain_learner learner = {0};
    bool same = true;
    jf_pipeline_reset_defects(bench->pipeline);
    for (int i = 0; i < 3; i++) {
        const jf_pixel_type type = (jf_pixel_type)((round + 3 * i) % JF_PIXEL_TYPES);
        const jf_frame frame = random_frame(&view, &bench->config.input, type, &random);
        const jf_frame packed = compressed_frame(frame, i == 1 ? 12 : 0);
        bench->config.spots.algorithm = random_whole(&random, JF_LOCAL_BOX, JF_EXTENDED);
        same &= spots_agree(bench, frame, pipeline_analyse(bench, packed));
        learner_add(&learner, bench, frame);
        frame_free(packed);
        frame_free(frame);
    }
    same &= sums_agree(bench, &learner);
    learner_free(&learner);
    return same || differs("that was round %d", round);
}

static void test_compressed(pipeline_fixture *bench)
{
    int right = 0;
    start(bench);
    for (int round = 0; round < rounds(60); round++)
        right += compressed_round_agrees(bench, round);
    check(bench, right == rounds(60),
          "%d series of bslz4 frames, of every type, some with spare bytes, agree", right);
}

/* With no LZ4 match in them, a block's rows of bits stand in the payload as they are. Here they
 * spell chains of their own, which a reader that begins in the middle will take for the blocks. */
static jf_frame frame_of_false_chains(jf_random *random)
{
    enum { SIDE = 512, BLOCKS = SIDE * SIDE / JF_BSLZ4_BLOCK_BYTES, RUN = 255, LINK = 16 };
    enum { HEAD = 1 + (JF_BSLZ4_BLOCK_BYTES - 15) / RUN + 1, LENGTH = HEAD + JF_BSLZ4_BLOCK_BYTES };
    const size_t bytes = (size_t)BLOCKS * (JF_BLOCK_PREFIX_BYTES + LENGTH);
    uint8_t *payload = plain_allocate(bytes + JF_BSLZ4_BLOCK_BYTES, 1);
    for (uint8_t *block = payload; block < payload + bytes;
         block += JF_BLOCK_PREFIX_BYTES + LENGTH) {
        uint8_t *head = block + JF_BLOCK_PREFIX_BYTES, *rows = head + HEAD;
        jf_store_big_endian(block, LENGTH);
        memset(head, RUN, HEAD);
        head[0] = 15 << 4, head[HEAD - 1] = (JF_BSLZ4_BLOCK_BYTES - 15) % RUN;
        for (int at = 0; at < JF_BSLZ4_BLOCK_BYTES; at += LINK) {
            jf_store_big_endian(rows + at, LINK - JF_BLOCK_PREFIX_BYTES);
            rows[at + LINK - 1] = at < 4096 ? (uint8_t)jf_random_below(random, 256) : 0;
        }
    }
    return (jf_frame){.data = payload,
                      .bytes = bytes + JF_BSLZ4_BLOCK_BYTES,
                      .codec = "bslz4",
                      .type = JF_UINT8,
                      .width = SIDE,
                      .height = SIDE};
}

static void test_false_chains(pipeline_fixture *bench)
{
    jf_random random = round_random(0);
    jf_error error;
    plain_learner learner = {0};
    const jf_frame packed = frame_of_false_chains(&random);
    jf_frame plain = {.type = packed.type,
                      .width = packed.width,
                      .height = packed.height,
                      .bytes = (size_t)packed.width * packed.height};
    void *pixels = plain_allocate(plain.bytes, 1);
    require(jf_decode(&packed, JF_CODEC_BSLZ4, pixels, NULL, &error), &error);
    plain.data = pixels;
    start(bench);
    const bool same = spots_agree(bench, plain, pipeline_analyse(bench, packed));
    learner_add(&learner, bench, plain);
    check(bench, same && sums_agree(bench, &learner), "so does one whose pixels look like blocks");
    learner_free(&learner);
    frame_free(packed);
    frame_free(plain);
}

/* Each kind of damage breaks a length or LZ4's grammar, so that a decoder must notice. */
static jf_frame damaged(jf_frame plain, int kind, jf_random *random)
{
    jf_frame frame = compressed_frame(plain, 0);
    uint8_t *bytes = (uint8_t *)frame.data;
    if (kind == 0) {
        frame.bytes--;
    } else if (kind == 1) {
        frame.bytes = 1 + jf_random_below(random, (uint32_t)frame.bytes - 1);
    } else if (kind == 2) {
        bytes[random_whole(random, 0, 1)] = 0x7F; /* the first block's length */
    } else if (kind == 3) {
        memset(bytes + frame.bytes / 2, 0xFF, frame.bytes / 4);
    } else if (kind == 4) {
        memcpy(bytes + 4, (uint8_t[]){0x10, 0, 0xFF, 0x7F}, 4); /* a match from before the start */
    } else {
        memset(bytes, 0, frame.bytes);
    }
    return frame;
}

static void test_damaged(pipeline_fixture *bench)
{
    jf_random random = round_random(0);
    plain_learner learner = {0};
    bool refused = true, recovered = true;
    start(bench);
    for (int round = 0; round < 6 * rounds(4); round++) {
        pipeline_simulate(
            bench,
            "Width=331 Height=203 Mode=Blank ExtraSpots=30 ExtraCounts=400 TrustedMax=250 "
            "DataType=%s",
            jf_pixel_type_name((jf_pixel_type)(JF_UINT8 + round / 6 % 3 * 2)));
        const jf_frame frame = pipeline_draw(bench, (uint32_t)round),
                       whole = compressed_frame(frame, 0);
        const jf_frame broken = damaged(frame, round % 6, &random);
        const outcome *found = pipeline_analyse(bench, broken);
        if (found->scalars.status != JF_FRAME_REFUSED || found->scalars.spots ||
            !found->message.text[0])
            refused =
                differs("damage of kind %d gives status %d", round % 6, found->scalars.status);
        recovered &= spots_agree(bench, frame, pipeline_analyse(bench, whole));
        learner_add(&learner, bench, frame);
        frame_free(whole);
        frame_free(broken);
    }
    check(bench, refused, "bslz4 frames that are cut short or corrupt are refused with a reason");
    check(bench, recovered, "the frame after each is fine");
    check(bench, sums_agree(bench, &learner), "nothing was learnt from them");
    learner_free(&learner);
}

/* A changed byte may leave a valid payload, which no decoder can tell from a true one. */
static void test_changed_bytes(pipeline_fixture *bench)
{
    jf_random random = round_random(0);
    int counts[JF_FRAME_SKIPPED + 1] = {0};
    pipeline_simulate(bench, "Width=150 Height=101 Mode=Blank Background=0.1 ExtraSpots=10");
    const jf_frame frame = pipeline_draw(bench, 0);
    const int total = 20 + rounds(400);
    for (int round = 0; round < total; round++) {
        const jf_frame packed = compressed_frame(frame, 0);
        for (int left = random_whole(&random, 1, 12); left > 0; left--)
            ((uint8_t *)packed.data)[jf_random_below(&random, (uint32_t)packed.bytes)] ^=
                (uint8_t)random_whole(&random, 1, 255);
        counts[pipeline_analyse(bench, packed)->scalars.status]++;
        frame_free(packed);
    }
    check(bench,
          counts[JF_FRAME_REFUSED] > 0 &&
              counts[JF_FRAME_REFUSED] + counts[JF_FRAME_OK] + counts[JF_FRAME_CROWDED] == total &&
              pipeline_analyse(bench, frame)->scalars.spots == 10,
          "of %d payloads with random bytes changed, %d are refused and none does harm", total,
          counts[JF_FRAME_REFUSED]);
}

static void test_wrong_codec(pipeline_fixture *bench)
{
    /* In HDF5's LZ4 form: 32 bytes in all, blocks of 32, and one block that is stored plain. */
    const uint8_t payload[48] = {[7] = 32, [11] = 32, [15] = 32};
    jf_frame frame = {.data = payload,
                      .bytes = sizeof payload,
                      .codec = "lz4",
                      .type = JF_UINT16,
                      .width = 4,
                      .height = 4};
    const outcome *found = pipeline_analyse(bench, frame);
    check(bench, found->scalars.status == JF_FRAME_REFUSED && strstr(found->message.text, "lz4"),
          "an lz4hdf5 payload labelled lz4 is refused: %s", found->message.text);
    strcpy(frame.codec, "jpeg");
    pipeline_analyse(bench, frame);
    check(bench, found->scalars.status == JF_FRAME_REFUSED && strstr(found->message.text, "jpeg"),
          "an unknown codec is refused: %s", found->message.text);
    strcpy(frame.codec, "lz4hdf5");
    check(bench, pipeline_analyse(bench, frame)->scalars.status == JF_FRAME_OK,
          "under its own name the payload is read");
}

typedef struct stream {
    pipeline_fixture *bench;
    jf_frame plain[STREAM_FRAMES], sent[STREAM_FRAMES];
    outcome results[STREAM_FRAMES];
    sem_t submitted;
} stream;

/* A frame can be collected only once it has been submitted. */
static void *collect_all(void *context)
{
    stream *flow = context;
    for (int i = 0; i < STREAM_FRAMES; i++) {
        sem_wait(&flow->submitted);
        pipeline_collect(flow->bench, &flow->results[i]);
    }
    return NULL;
}

/* Compressed or not, pinned or not, and one in three off the buffer's alignment by a pixel. */
static jf_frame packaged(jf_frame plain, int index)
{
    const jf_frame packed = compressed_frame(plain, 0);
    jf_frame frame = index & 2 ? packed : plain;
    const size_t shift = index % 3 ? 0 : jf_pixel_size(plain.type);
    const size_t bytes = frame.bytes + shift;
    frame.owner = index & 4 ? jf_pinned_malloc(JF_MAX(bytes, SURELY_PINNED)) : malloc(bytes);
    if (!frame.owner)
        abort();
    frame.data = memcpy((char *)frame.owner + shift, frame.data, frame.bytes);
    frame.id = index;
    frame_free(packed);
    return frame;
}

static void send_all(stream *flow)
{
    pthread_t collector;
    jf_config config = flow->bench->config;
    if (sem_init(&flow->submitted, 0, 0) != 0 ||
        pthread_create(&collector, NULL, collect_all, flow) != 0)
        testAbort("cannot start a thread");
    for (int i = 0; i < STREAM_FRAMES; i++) {
        config.spots.algorithm = i / 2 % 4;
        jf_pipeline_submit(flow->bench->pipeline, &config, &flow->sent[i], NAN);
        sem_post(&flow->submitted);
    }
    pthread_join(collector, NULL);
    sem_destroy(&flow->submitted);
}

/* Several frames are in flight at once, with the type and the algorithm changing among them. */
static bool stream_agrees(pipeline_fixture *bench, int round)
{
    jf_random random = round_random(round);
    scene view;
    do
        view = random_scene(bench, &random, 400);
    while (JF_MIN(view.window.width, view.window.height) < 150);
    stream flow = {.bench = bench};
    plain_learner learner = {0};
    for (int i = 0; i < STREAM_FRAMES; i++) {
        flow.plain[i] = random_frame(&view, &bench->config.input, random_type(&random), &random);
        flow.sent[i] = packaged(flow.plain[i], i);
    }
    jf_pipeline_reset_defects(bench->pipeline);
    send_all(&flow);
    bool same = true;
    for (int i = 0; i < STREAM_FRAMES; i++) {
        bench->config.spots.algorithm = i / 2 % 4;
        same &= flow.results[i].scalars.frame_id == i &&
                spots_agree(bench, flow.plain[i], &flow.results[i]);
        learner_add_earlier(&learner, bench, flow.plain[i], &flow.results[i]);
        outcome_free(&flow.results[i]);
        jf_pinned_free(flow.sent[i].owner);
        frame_free(flow.plain[i]);
    }
    same &= sums_agree(bench, &learner) && verdicts_agree(bench, &learner, NULL);
    learner_free(&learner);
    return same;
}

static void test_threads(pipeline_fixture *bench)
{
    static const int32_t counts[] = {1, 2, 3, 7, 32};
    start(bench);
    for (size_t i = 0; i < JF_COUNT(counts); i++) {
        bench->config.engine.threads = counts[i];
        pipeline_use_engine(bench);
        check(bench, stream_agrees(bench, counts[i]), "a stream agrees on %d threads", counts[i]);
    }
}

static void test_card_listed_twice(pipeline_fixture *bench)
{
    if (bench->config.engine.backend != JF_BACKEND_GPU)
        return;
    start(bench);
    bench->config.engine.device_count = 2;
    pipeline_use_engine(bench);
    bool same = true;
    for (int round = 0; round < rounds(3); round++)
        same &= stream_agrees(bench, round);
    check(bench, same, "a stream agrees, sums and verdicts too, with card 0 listed twice");
}

/* Large enough to be staged in several pieces. */
static void test_pinned_and_pageable(pipeline_fixture *bench)
{
    const bool on_gpu = bench->config.engine.backend == JF_BACKEND_GPU;
    start(bench);
    pipeline_simulate(bench, "Width=1500 Height=1301 DataType=UInt32");
    const jf_frame pageable = pipeline_draw(bench, 0), pinned = packaged(pageable, 4);
    const outcome *found = pipeline_analyse(bench, pageable);
    check(bench,
          spots_agree(bench, pageable, found) &&
              found->transfer == (on_gpu ? JF_TRANSFER_STAGED : JF_TRANSFER_NONE),
          "a large frame agrees from pageable memory");
    pipeline_analyse(bench, pinned);
    check(bench,
          spots_agree(bench, pageable, found) &&
              found->transfer == (on_gpu ? JF_TRANSFER_PINNED : JF_TRANSFER_NONE),
          "and from pinned memory");
    check(bench,
          memcmp(pinned.data, pageable.data, pinned.bytes) == 0 &&
              memcmp(pinned.data, pipeline_draw(bench, 0).data, pinned.bytes) == 0,
          "the pixels are left as they came");
    jf_pinned_free(pinned.owner);
}

/* On the GPU this also moves the sums to the CPU and back. */
static void test_change_of_engine(pipeline_fixture *bench)
{
    jf_engine_settings *engine = &bench->config.engine;
    const int32_t backend = engine->backend;
    plain_learner learner = {0};
    start(bench);
    pipeline_simulate(bench, "Width=240 Height=180 Mode=Blank Background=6");
    for (uint32_t index = 0; index < 30; index++) {
        if (index % 10 == 0) {
            engine->backend = index == 10 ? JF_BACKEND_CPU : backend;
            engine->threads = 1 + (int32_t)index / 10;
            pipeline_use_engine(bench);
        }
        pipeline_play(bench, index);
        learner_add(&learner, bench, pipeline_draw(bench, index));
    }
    check(bench, sums_agree(bench, &learner) && verdicts_agree(bench, &learner, NULL),
          "a change of engine in mid-run keeps what was learnt");
    learner_free(&learner);
}

MAIN(test_engine_transport)
{
    static pipeline_test *const tests[] = {
        test_compressed,        test_false_chains,        test_damaged,
        test_changed_bytes,     test_wrong_codec,         test_threads,
        test_card_listed_twice, test_pinned_and_pageable, test_change_of_engine};
    testPlan(on_cpu_and_gpu(18, 19));
    on_each_backend(tests, JF_COUNT(tests));
    return testDone();
}
