/* The tracker on generated sweeps: its predictions against the truth when each frame is settled and
 * at the end, how far settling lags, and where it divides a sweep. */

#include <stdlib.h>
#include <string.h>
#include <testMain.h>
#include <time.h>

#include "refine/tracker.h"
#include "support/fixtures/pipeline_fixture.h"
#include "support/fixtures/spot_sweeps.h"

enum { MOST_SEGMENTS = 8, MONOCLINIC = 2, ORTHORHOMBIC = 3, TETRAGONAL = 8, CUBIC = 12 };

static const crystal_form small_molecule = {"oP", {5.4, 8.1, 12.0, 90, 90, 90}};
static const crystal_form long_axis = {"hP", {70, 70, 300, 90, 90, 120}};
static const crystal_form nearly_tetragonal = {"oP", {78.0, 78.2, 37, 90, 90, 90}};

/* How the frames and the indexer's lattices reach the tracker. */
typedef struct delivery {
    int lag;            /* frames by which the indexer is behind */
    bool comes_last;    /* the only lattice comes after the last frame */
    int halves_until;   /* it gives half of the c axis before this frame */
    int loses_every;    /* one frame in so many is lost, */
    int hole, hole_end; /* and these */
    int dark_every;     /* one in so many has no spots, */
    int dim_every;      /* or a hundredth of their counts */
    int keeps;          /* frames that the caller can hold; 0 is any number */
    int skips_at;       /* from this frame on, frames are numbered as if the hole were not there */
    int moves_at;       /* from this frame on, the header has the detector 3 pixels further off */
    bool holds_geometry;
} delivery;

typedef struct misses {
    double count, pixels, rocking; /* squared */
} misses;

typedef struct findings {
    int segments, unclaimed, overdue, changes_of_axes;
    jf_segment last;
    int64_t firsts[MOST_SEGMENTS], lasts[MOST_SEGMENTS];
    misses settling, early, final;
    double worst_pixels; /* r.m.s., over any 200 reflections in a row */
    double rate_error;   /* the largest of any frame */
    double lag;          /* degrees, on average */
    double seconds, longest_call, ending;
} findings;

static spot_sweep sweep;
static findings got;
static jf_random random_numbers = {15};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double angle_at(double z)
{
    return sweep.recipe.start + z * sweep.recipe.step;
}

/* As an indexer finds it at one frame: with the header's distance, turns and axis, a little off,
 * and after a jump on other axes. */
static jf_model lattice_as_found(int frame, const delivery *how)
{
    const jf_geometry *truth = &sweep.truth.geometry;
    const jf_projection projection = jf_projection_of(truth);
    const jf_vec3 line = any_direction(&random_numbers);
    const double angle = angle_at(frame) * JF_DEGREE;
    jf_model found = sweep.header;
    jf_impact centre = {0};
    jf_ray_to_pixel(truth, &projection, truth->beam, &centre);
    jf_typed_geometry typed = jf_geometry_to_typed(&found.geometry);
    typed.beam_x = centre.x + 0.3, typed.beam_y = centre.y - 0.3;
    found.geometry = jf_geometry_from_typed(&typed);
    found.lattice = true_lattice_at(&sweep, frame);
    jf_vec3 *const axes[] = {&found.lattice.a, &found.lattice.b, &found.lattice.c};
    for (int i = 0; i < 3; i++) {
        jf_vec3 axis = jf_rotate(*axes[i], sweep.truth.axis, angle);
        axis = jf_rotate(axis, truth->beam, -jf_twist_between(&found.geometry, truth));
        axis = jf_rotate(jf_rotate(axis, line, 0.05 * JF_DEGREE), found.axis, -angle);
        const bool is_flipped = i != 1 && sweep.recipe.jump_at > 0 && frame >= sweep.recipe.jump_at;
        *axes[i] = jf_scale(axis, (is_flipped ? -1 : 1) * typed.distance / centre.distance);
    }
    if (frame + how->lag < how->halves_until)
        found.lattice.c = jf_scale(found.lattice.c, 0.5);
    return found;
}

static bool is_out(int frame)
{
    return frame >= sweep.recipe.leaves_at && frame < sweep.recipe.returns_at;
}

/* The segment's own indices are taken, since its axes may be any of the lattice's. */
static void add_miss(misses *sums, const jf_segment *segment, const true_reflection *own)
{
    const jf_model *model = &segment->model;
    const double angle = angle_at(own->z);
    const jf_lattice lattice = jf_lattice_at(&segment->path, angle);
    const jf_vec3 ray = jf_pixel_to_ray(&model->geometry, own->x, own->y, JF_AT_DEPTH).direction;
    const jf_vec3 q =
        jf_rotate(jf_subtract(ray, model->geometry.beam), model->axis, -angle * JF_DEGREE);
    const jf_vec3 indices =
        jf_nearest_whole(jf_project(&(jf_basis){{lattice.a, lattice.b, lattice.c}}, q));
    const true_reflection made = predict_reflection(model, &lattice, indices, angle);
    const double late = model->scan.start + made.z * model->scan.step - angle;
    got.changes_of_axes += !jf_same_vector(indices, own->indices);
    sums->count++;
    sums->pixels += jf_square(made.x - own->x) + jf_square(made.y - own->y);
    sums->rocking += jf_square(late * own->zeta / sweep.recipe.mosaicity);
}

static double pixels_of(misses sums)
{
    return sqrt(sums.pixels / sums.count);
}

static double rocking_of(misses sums)
{
    return sqrt(sums.rocking / sums.count);
}

typedef struct run {
    jf_tracker *tracker;
    const delivery *how;
    int next;          /* frame to be used */
    size_t reflection; /* likewise */
    misses lately;
    double lags;
} run;

static int64_t number_of(const delivery *how, int frame)
{
    return how->skips_at > 0 && frame >= how->skips_at ? frame - (how->hole_end - how->hole)
                                                       : frame;
}

static bool is_one_in(int period, int frame)
{
    return period > 0 && frame % period == period - 1;
}

static bool is_lost(const delivery *how, int frame)
{
    return (frame >= how->hole && frame < how->hole_end) || is_one_in(how->loses_every, frame);
}

static void use_frame(run *own, int frame)
{
    const jf_segment *segment = jf_tracker_segment_at(own->tracker, number_of(own->how, frame));
    const true_reflection *all = sweep.reflections.data;
    got.unclaimed += !segment && !is_out(frame);
    if (segment)
        got.rate_error = fmax(got.rate_error,
                              jf_rate_error_on(&segment->steadiness, number_of(own->how, frame)));
    for (; own->reflection < sweep.reflection_count && all[own->reflection].z < frame + 1;
         own->reflection++) {
        const true_reflection *reflection = &all[own->reflection];
        if (!segment || is_out(frame) || reflection->z < frame || reflection->zeta < 0.2)
            continue;
        add_miss(&got.settling, segment, reflection);
        add_miss(&own->lately, segment, reflection);
        if (frame * fabs(sweep.recipe.step) < 2)
            add_miss(&got.early, segment, reflection);
    }
    if (own->lately.count >= 200)
        got.worst_pixels = fmax(got.worst_pixels, pixels_of(own->lately)),
        own->lately = (misses){0};
    if (segment && segment->serial < MOST_SEGMENTS) {
        got.segments = (int)segment->serial + 1;
        got.firsts[segment->serial] = segment->first, got.lasts[segment->serial] = segment->last;
    }
}

static void use_settled(run *own, int frames)
{
    for (; own->next < frames && number_of(own->how, own->next) < jf_tracker_settled(own->tracker);
         own->next++)
        if (!is_lost(own->how, own->next))
            use_frame(own, own->next);
    own->lags += frames - own->next;
}

static void add_frame(run *own, int frame, const jf_model *found)
{
    jf_model given = sweep.header;
    jf_error error;
    given.scan.start = angle_at(frame);
    if (own->how->moves_at > 0 && frame >= own->how->moves_at)
        given.geometry.origin = jf_position(&given.geometry, 3, 0);
    jf_spot *spots = sweep.spots[frame].data;
    for (size_t i = 0; is_one_in(own->how->dim_every, frame) && i < sweep.counts[frame]; i++)
        spots[i].intensity /= 100;
    const int64_t number = number_of(own->how, frame);
    const jf_tracked_frame tracked = {number,
                                      &given,
                                      spots,
                                      is_one_in(own->how->dark_every, frame) ? 0
                                                                             : sweep.counts[frame],
                                      found,
                                      .mosaicity = 0.7 * sweep.recipe.mosaicity,
                                      .holds_geometry = own->how->holds_geometry};
    const double start = cpu_seconds();
    if (!jf_tracker_add(own->tracker, &tracked, &error))
        testAbort("%s", error.text);
    if (own->how->keeps > 0)
        jf_tracker_settle(own->tracker, number + 1 - own->how->keeps);
    const double seconds = cpu_seconds() - start;
    got.seconds += seconds, got.longest_call = fmax(got.longest_call, seconds);
}

static void judge_final(const run *own)
{
    const true_reflection *all = sweep.reflections.data;
    for (size_t i = 0; i < sweep.reflection_count; i++) {
        const int frame = (int)floor(all[i].z);
        const jf_segment *segment = jf_tracker_segment_at(own->tracker, number_of(own->how, frame));
        if (!segment || is_out(frame) || is_lost(own->how, frame) || all[i].zeta < 0.2)
            continue;
        add_miss(&got.final, segment, &all[i]);
        got.last = *segment;
    }
}

static void report(int frames)
{
    testDiag(
        "%d segments; out by %.3f pixels and %.3f rocking widths when settled, %.1f deg behind, "
        "and %.3f and %.3f at the end; %.0f us a frame, %.1f ms at most, %.1f ms to end",
        got.segments, pixels_of(got.settling), rocking_of(got.settling), got.lag,
        pixels_of(got.final), rocking_of(got.final), 1e6 * got.seconds / frames,
        1e3 * got.longest_call, 1e3 * got.ending);
}

static void track(const sweep_recipe *wanted, delivery how)
{
    jf_error error;
    jf_model found;
    bool has_found = false;
    run own = {jf_tracker_create(&error), &how, .next = 0};
    if (!own.tracker)
        testAbort("%s", error.text);
    got = (findings){0};
    make_spot_sweep(&sweep, wanted, &random_numbers);
    for (int frame = 0; frame < wanted->frames; frame++) {
        if (frame >= how.lag && (frame - how.lag) % JF_MAX(how.lag, 10) == 0 &&
            !is_out(frame - how.lag))
            found = lattice_as_found(frame - how.lag, &how), has_found = true;
        if (!is_lost(&how, frame))
            add_frame(&own, frame, has_found ? &found : NULL);
        use_settled(&own, frame + 1);
        got.overdue += how.keeps > 0 && frame + 1 - own.next > how.keeps;
    }
    if (how.comes_last)
        add_frame(&own, wanted->frames - 1, (jf_model[]){lattice_as_found(0, &how)});
    got.lag = own.lags / wanted->frames * fabs(wanted->step);
    const double start = cpu_seconds();
    jf_tracker_end(own.tracker);
    got.ending = cpu_seconds() - start;
    use_settled(&own, wanted->frames);
    got.unclaimed += wanted->frames - own.next - is_lost(&how, wanted->frames - 1);
    judge_final(&own);
    report(wanted->frames);
    jf_tracker_destroy(own.tracker);
    free_spot_sweep(&sweep);
}

static sweep_recipe usual_sweep(int frames)
{
    return (sweep_recipe){&crystal_forms[TETRAGONAL],
                          frames,
                          .start = 40,
                          .step = 0.1,
                          .d_min = 2,
                          .mosaicity = 0.08,
                          .scatter = 0.4,
                          .reflections = 300,
                          .strays = 5,
                          .header_error = 1};
}

static sweep_recipe sparse_sweep(int frames)
{
    return (sweep_recipe){&small_molecule,    frames,           .step = 0.2,
                          .d_min = 0.95,      .mosaicity = 0.1, .scatter = 0.4,
                          .reflections = 400, .strays = 0.2,    .header_error = 1};
}

static bool predicts_within(double pixels, double rocking)
{
    return pixels_of(got.settling) < pixels && pixels_of(got.final) < pixels &&
           got.worst_pixels < 2 * pixels && rocking_of(got.settling) < rocking &&
           rocking_of(got.final) < rocking;
}

static bool is_whole(double pixels, double rocking)
{
    return got.segments == 1 && got.unclaimed == 0 && got.changes_of_axes == 0 &&
           predicts_within(pixels, rocking);
}

static bool has_class(const char *symbol)
{
    return strcmp(jf_bravais_symbol((jf_bravais)got.last.bravais), symbol) == 0;
}

static void follow_steady_crystals(void)
{
    sweep_recipe wanted = usual_sweep(600);
    track(&wanted, (delivery){0});
    testOk(is_whole(0.05, 0.05) && pixels_of(got.early) < 0.07 && got.lag < 5.5,
           "a wrong header is put right before the first frame is settled, 5 degrees behind");
    const double distance = jf_detector_distance(&got.last.model.geometry);
    testOk(has_class("tP") && fabs(jf_length(got.last.model.lattice.c) / 150 - 1) < 3e-4 &&
               fabs(distance / jf_detector_distance(&sweep.truth.geometry) - 1) < 3e-4 &&
               fabs(got.last.mosaicity / wanted.mosaicity - 1) < 0.15,
           "the class, the cell, the distance and the mosaicity are the true ones");
    track(&wanted, (delivery){.lag = 250});
    testOk(is_whole(0.05, 0.05), "frames wait for an indexer that is 25 degrees behind");
    track(&wanted, (delivery){.lag = 600, .comes_last = true});
    testOk(is_whole(0.05, 0.05), "or whose answer comes after the last frame");
    track(&wanted, (delivery){.keeps = 8});
    testOk(is_whole(0.15, 0.15) && got.lag < 0.81, "a caller that can keep only 8 frames has them");
    track(&wanted, (delivery){.loses_every = 4, .hole = 200, .hole_end = 320});
    testOk(is_whole(0.08, 0.1), "lost frames, and 12 degrees of them together, do not divide it");
    wanted.step = -0.25, wanted.form = &crystal_forms[MONOCLINIC], wanted.frames = 200;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.06, 0.07) && has_class("mC"), "a negative step, and a centred cell");
    wanted.step = 0.6, wanted.form = &long_axis, wanted.frames = 60, wanted.mosaicity = 0.05;
    wanted.header_error = 0.3;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.06, 0.25), "wide frames of a crystal with a long axis");
    wanted = usual_sweep(300), wanted.mosaicity = 0.6, wanted.step = 0.2;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.1, 0.1), "a very mosaic crystal");
    wanted = usual_sweep(300), wanted.form = &nearly_tetragonal;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.06, 0.06) && has_class("oP"), "a cell 0.25%% off a class is not given it");
    wanted = usual_sweep(300), wanted.header_error = 0;
    track(&wanted, (delivery){.holds_geometry = true});
    testOk(is_whole(0.05, 0.05) &&
               jf_same_geometry(&got.last.model.geometry, &sweep.header.geometry) &&
               jf_same_vector(got.last.model.axis, sweep.header.axis),
           "a geometry that is held stays as it was given");
}

static void take_no_gap_for_a_lurch(void)
{
    static const struct {
        const char *what;
        delivery how;
    } cases[] = {{"third frame lost", {.loses_every = 3}},
                 {"fourth frame lost", {.loses_every = 4}},
                 {"third frame dark", {.dark_every = 3}},
                 {"seventh frame dark", {.dark_every = 7}},
                 {"seventh frame dim", {.dim_every = 7}}};
    sweep_recipe wanted = usual_sweep(80);
    wanted.step = 0.25, wanted.mosaicity = 0.1, wanted.reflections = 600;
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        track(&wanted, cases[i].how);
        testOk(got.unclaimed == 0 && got.rate_error < 0.02,
               "with every %s, the rate is in doubt by %.3f", cases[i].what, got.rate_error);
    }
}

static void follow_short_and_sparse_sweeps(void)
{
    sweep_recipe wanted = usual_sweep(1);
    wanted.reflections = 1000;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.25, 0.5), "a single frame");
    wanted.frames = 10;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.08, 0.15), "ten frames, most of whose spots are partial");
    wanted = sparse_sweep(900);
    track(&wanted, (delivery){0});
    testOk(is_whole(0.12, 0.1) && got.lag < 30,
           "a small molecule, for which settling lags further");
    wanted.slip = 0.01;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.2, 0.15), "the same as it slips");
}

static void ignore_other_spots(void)
{
    sweep_recipe wanted = usual_sweep(400);
    wanted.strays = 80;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.1, 0.1), "three quarters of the spots are strays");
    wanted.strays_from = 170;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.1, 0.1), "they begin all at once");
    wanted = usual_sweep(400), wanted.second = 1.5;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.08, 0.08), "a second crystal has more spots than the first");
    wanted = usual_sweep(400), wanted.reflections = 0, wanted.strays = 100;
    track(&wanted, (delivery){0});
    testOk(got.segments == 0 && got.unclaimed == 400, "a lattice that fits no spots has no frames");
}

static void follow_slow_changes(void)
{
    sweep_recipe wanted = usual_sweep(900);
    wanted.slip = 0.03, wanted.wobble = 0.1, wanted.swelling = 0.004;
    track(&wanted, (delivery){.lag = 100});
    testOk(is_whole(0.08, 0.08), "a crystal that slips by 3 degrees, wobbles and swells");
    wanted = usual_sweep(600), wanted.slip = 0.03, wanted.slip_from = 270;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.12, 0.12), "one that begins to slip after a time");
}

static bool divides_at(int frame, int within)
{
    return got.segments == 2 && got.firsts[0] == 0 && llabs(got.firsts[1] - frame) <= within &&
           got.unclaimed <= within;
}

static void notice_jumps(void)
{
    static const double jumps[] = {0.2, 1, 8};
    sweep_recipe wanted = usual_sweep(600);
    for (size_t i = 0; i < 2 * JF_COUNT(jumps); i++) {
        wanted.jump = jumps[i / 2], wanted.jump_at = i % 2 ? 33 : 268;
        track(&wanted, (delivery){.lag = i % 2 ? 0 : 120});
        testOk(divides_at(wanted.jump_at, 1) && got.changes_of_axes < 0.005 * got.final.count &&
                   got.worst_pixels < 0.3 + wanted.jump * 4 && pixels_of(got.early) < 0.1,
               "a slip of %g degrees begins a segment at frame %d, on the same axes", wanted.jump,
               wanted.jump_at);
    }
    int kept_up = 0;
    for (int keeps = 3; keeps < 30; keeps += 8) {
        wanted.jump = 0.3, wanted.jump_at = 101 + keeps, wanted.frames = 200;
        track(&wanted, (delivery){.keeps = keeps});
        /* Three frames are fewer than a reflection lasts, so they cannot show a slip in time. */
        kept_up += got.overdue == 0 && (keeps == 3 || divides_at(wanted.jump_at, 1));
    }
    testOk(kept_up == 4,
           "frames that are needed are settled at once, even while a slip is in doubt");
    wanted.frames = 600, wanted.other_form = &crystal_forms[CUBIC], wanted.jump_at = 250;
    track(&wanted, (delivery){.lag = 60});
    testOk(divides_at(250, 1) && has_class("cI"), "so does another crystal");
    wanted = sparse_sweep(600), wanted.jump = 0.7, wanted.jump_at = 310;
    track(&wanted, (delivery){0});
    testOk(divides_at(310, 8), "and a small molecule's slip");
    wanted = usual_sweep(400);
    track(&wanted, (delivery){.hole = 150, .hole_end = 250, .skips_at = 250});
    testOk(divides_at(150, 0) && predicts_within(0.06, 0.06) && got.changes_of_axes == 0,
           "and a jump of the angle");
    track(&wanted, (delivery){.moves_at = 222});
    testOk(divides_at(222, 0) && predicts_within(0.06, 0.06) && got.changes_of_axes == 0,
           "and one of the geometry");
    track(&wanted, (delivery){.lag = 300, .hole = 150, .hole_end = 250, .skips_at = 250});
    testOk(divides_at(150, 0) && predicts_within(0.06, 0.06),
           "frames before a jump of the angle wait for the first lattice");
    track(&wanted, (delivery){.lag = 400, .comes_last = true, .moves_at = 40});
    testOk(divides_at(40, 0) && predicts_within(0.06, 0.06),
           "as do those before one of the geometry");
    track(&wanted, (delivery){.lag = 200, .moves_at = 40, .keeps = 100});
    testOk(got.overdue == 0 && got.unclaimed == 100, "but no longer than the caller can");
}

static void notice_absence(void)
{
    sweep_recipe wanted = usual_sweep(700);
    wanted.leaves_at = 200, wanted.returns_at = 420;
    for (int strays = 0; strays <= 30; strays += 30) {
        wanted.strays = strays;
        track(&wanted, (delivery){0});
        testOk(divides_at(420, 1) && llabs(got.lasts[0] - 199) <= 1 && got.changes_of_axes == 0 &&
                   predicts_within(0.08, 0.1),
               "frames with no crystal and %d strays are in no segment", strays);
    }
    wanted.returns_at = wanted.frames = 300;
    track(&wanted, (delivery){.keeps = 30});
    testOk(got.segments == 1 && llabs(got.lasts[0] - 199) <= 1,
           "nor are they if the caller cannot wait");
    wanted = usual_sweep(300), wanted.returns_at = 90;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.06, 0.1) && llabs(got.firsts[0] - 90) <= 1,
           "nor are those before it enters the beam");
}

static void follow_indexer_to_true_cell(void)
{
    sweep_recipe wanted = usual_sweep(300);
    wanted.form = &crystal_forms[ORTHORHOMBIC];
    track(&wanted, (delivery){.halves_until = 35});
    testOk(is_whole(0.06, 0.06), "a cell that is put right in time holds from the first frame");
    track(&wanted, (delivery){.halves_until = 150});
    testOk(got.segments == 2 && got.unclaimed == 0 && got.firsts[1] <= 150 &&
               fabs(jf_length(got.last.model.lattice.c) - 91) < 0.1,
           "one that comes late begins a segment");
}

static void keep_up(void)
{
    sweep_recipe wanted = usual_sweep(600);
    wanted.d_min = 1.3, wanted.reflections = 4000;
    track(&wanted, (delivery){.lag = 100});
    testOk(is_whole(0.05, 0.05), "800 spots a frame");
    wanted = usual_sweep(100000), wanted.step = 0.002, wanted.reflections = 20,
    wanted.strays = 0.01;
    wanted.mosaicity = 0.01;
    track(&wanted, (delivery){0});
    testOk(is_whole(0.1, 0.1), "100,000 fine frames");
    wanted = usual_sweep(1800), wanted.step = 0.5, wanted.reflections = 20, wanted.wobble = 0.05;
    track(&wanted, (delivery){0});
    testOk(got.segments == 2 && got.unclaimed == 0 && got.changes_of_axes == 0 &&
               predicts_within(0.15, 0.15),
           "a sweep goes on in another segment after 765 degrees");
}

MAIN(test_tracker)
{
    const int times = rounds(1);
    testPlan(49 * times);
    for (int round = 0; round < times; round++) {
        follow_steady_crystals();
        follow_short_and_sparse_sweeps();
        ignore_other_spots();
        follow_slow_changes();
        notice_jumps();
        notice_absence();
        follow_indexer_to_true_cell();
        keep_up();
        take_no_gap_for_a_lurch();
    }
    return testDone();
}
