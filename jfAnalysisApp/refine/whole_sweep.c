#include "refine/whole_sweep.h"

#include <stdlib.h>

#include "index/least_squares.h"
#include "refine/sweep_fit.h"

/* Lattices within this share of their axes are one crystal's. */
static const double same_crystal = 0.01;

/* Per cent and degrees by which a mean cell may be off its class. */
static const double class_tolerance = 2;

/* One lattice through the scan. */
typedef struct followed {
    jf_segment *segments;
    size_t count, at;
    jf_fit fit;
    jf_model model;
} followed;

typedef struct sweep_job {
    const jf_index_request *request;
    const jf_joined *spots;
    followed lattices[JF_MAX_LATTICES];
    int count;
} sweep_job;

static double even_angle(const sweep_job *job, double z)
{
    return job->request->model->scan.start + z * job->request->model->scan.step;
}

static bool is_even(const sweep_job *job)
{
    const jf_model *model = job->request->model;
    for (size_t i = 0; i < job->request->count; i++) {
        const jf_peak *peak = &job->request->peaks[i];
        if (!(fabs(peak->angle - even_angle(job, job->spots[i].peak.angle)) <=
              fabs(model->scan.step) / 2) ||
            !jf_is_like_wavelength(jf_wavelength_of(peak, &model->geometry),
                                   model->geometry.wavelength))
            return false;
    }
    return true;
}

static void track(const sweep_job *job, jf_tracked_frame frame, jf_tracker *tracker)
{
    const jf_index_request *request = job->request;
    jf_model given = *request->model;
    frame.given = &given;
    frame.number = (int64_t)fmax(job->spots[0].peak.angle, 0);
    for (size_t next = 0; next < request->count; frame.number++) {
        given.scan.start = even_angle(job, (double)frame.number);
        jf_tracker_add_frame(tracker, &frame);
        for (; next < request->count && job->spots[next].peak.angle < (double)frame.number + 1;
             next++) {
            jf_joined spot = job->spots[next];
            spot.peak.wavelength = jf_wavelength_of(&request->peaks[next], &given.geometry);
            jf_tracker_add_joined(tracker, &spot);
        }
    }
}

/* Each segment goes on until the next, so that every frame has one. */
static bool take_segments(const sweep_job *job, const jf_tracker *tracker, followed *own,
                          jf_error *error)
{
    const int64_t frames = job->request->model->scan.frames;
    jf_buffer kept = {0};
    for (int64_t frame = 0; frame < frames; frame++) {
        const jf_segment *segment = jf_tracker_segment_at(tracker, frame);
        if (!segment)
            continue;
        if (!jf_buffer_reserve(&kept, (own->count + 1) * sizeof *segment, error))
            return false;
        own->segments = kept.data;
        own->segments[own->count++] = *segment;
        frame = segment->last;
    }
    for (size_t i = 0; i < own->count; i++) {
        jf_segment *segment = &own->segments[i];
        segment->first = i > 0 ? segment->first : 0;
        segment->last = (i + 1 < own->count ? segment[1].first : frames) - 1;
        segment->model.scan.start = even_angle(job, (double)segment->first);
        segment->model.scan.frames = (uint32_t)(segment->last - segment->first + 1);
    }
    return true;
}

static bool follow(const sweep_job *job, double mosaicity, followed *own, jf_error *error)
{
    jf_tracker *tracker = jf_tracker_create(error);
    if (!tracker)
        return false;
    track(job,
          (jf_tracked_frame){.found = &own->model,

                             .mosaicity = mosaicity,
                             .holds_geometry = job->request->settings->beam_tolerance == 0},
          tracker);
    jf_tracker_end(tracker);
    const bool is_followed = take_segments(job, tracker, own, error);
    jf_tracker_destroy(tracker);
    return is_followed;
}

/* The lattice's axes are the fit's setting. */
static void move_fit(jf_fit *fit, const jf_lattice *lattice)
{
    const jf_basis axes = jf_axes_of_lattice(lattice),
                   basis = jf_changed_back(&axes, &fit->setting);
    jf_set_basis(fit, &basis);
}

/* Frames must come in order. Returns the angle at which the lattice sees the spot. */
static double turn_to(const sweep_job *job, followed *own, size_t spot)
{
    const double z = job->spots[spot].peak.angle;
    if (own->count == 0)
        return job->request->peaks[spot].angle;
    while (own->at + 1 < own->count && z >= (double)own->segments[own->at + 1].first)
        own->at++;
    const jf_segment *segment = &own->segments[own->at];
    const jf_lattice lattice = jf_lattice_at(&segment->path, even_angle(job, z));
    own->model = segment->model;
    own->fit.geometry = segment->model.geometry;

    move_fit(&own->fit, &lattice);
    return even_angle(job, z);
}

/* Where the point is recorded as it crosses the Ewald sphere, at the angle nearest to the peak's.
 */
static jf_vec3 predict(const jf_model *model, jf_vec3 point, const jf_peak *peak)
{
    const jf_geometry *geometry = &model->geometry;
    const jf_projection projection = jf_projection_of(geometry);
    const jf_vec3 p = jf_rotate(jf_scale(point, jf_wavelength_of(peak, geometry)), model->axis,
                                peak->angle * JF_DEGREE);
    const double fixed = jf_dot(p, model->axis) * jf_dot(geometry->beam, model->axis);
    const double along = jf_dot(p, geometry->beam) - fixed,
                 across = jf_dot(jf_cross(model->axis, p), geometry->beam);
    const double phase = atan2(across, along);
    const double turn =
        phase - copysign(acos((-jf_dot(p, p) / 2 - fixed) / hypot(along, across)), phase);
    jf_impact impact;
    return jf_ray_to_pixel(geometry, &projection,
                           jf_add(geometry->beam, jf_rotate(p, model->axis, turn)), &impact)
               ? jf_vec(impact.x, impact.y, turn / JF_DEGREE / model->scan.step)
               : jf_vec(NAN, NAN, NAN);
}

/* In the lattice that it fits best, of those that index it. */
static jf_placed_spot place_spot(sweep_job *job, size_t which)
{
    jf_peak peaks[JF_MAX_LATTICES];
    jf_residual residuals[JF_MAX_LATTICES];
    int chosen = -1;
    double most = -1;
    for (int i = 0; i < job->count; i++) {
        followed *own = &job->lattices[i];
        peaks[i] = job->request->peaks[which];
        peaks[i].angle = turn_to(job, own, which);
        const jf_reciprocal_spot spot = jf_reciprocal_spot_of(&own->model, &peaks[i]);
        residuals[i] = jf_residual_of(&own->fit, &own->model, &spot);
        const double ratio = jf_likelihood_ratio(&own->fit, &residuals[i]);
        if (ratio > most &&
            jf_is_indexed(&own->fit, &residuals[i], job->request->settings->tolerance))
            chosen = i, most = ratio;
    }
    if (chosen < 0)
        return (jf_placed_spot){{.lattice = -1}, NAN, NAN, NAN};
    const followed *own = &job->lattices[chosen];
    const jf_vec3 place = predict(&own->model, residuals[chosen].point, &peaks[chosen]);
    const jf_vec3 offset = own->count > 0
                               ? jf_offset_at(&own->segments[own->at].offsets, place.x, place.y)
                               : jf_vec(0, 0, 0);
    return (jf_placed_spot){jf_reported_indices(&own->fit, residuals[chosen].indices, chosen),
                            place.x + offset.x, place.y + offset.y,
                            job->spots[which].peak.angle + place.z};
}

/* The one with the most spots stands for its lattice. */
static const jf_segment *chief_segment(const followed *own)
{
    const jf_segment *chief = own->segments;
    for (size_t i = 1; i < own->count; i++)
        chief = own->segments[i].spots > chief->spots ? &own->segments[i] : chief;
    return chief;
}

/* A crystal that slips may have been found once for each of its orientations. */
static bool is_known(const sweep_job *job, const followed *own)
{
    const jf_segment *chief = chief_segment(own);
    const double angle = chief->path.first + chief->path.spacing * (chief->path.knots - 1) / 2;
    const jf_lattice lattice = jf_lattice_at(&chief->path, angle);
    const jf_basis axes = jf_reduced_axes(&lattice);
    for (const followed *other = job->lattices; other < own; other++)
        for (size_t i = 0; i < other->count; i++) {
            const jf_lattice theirs = jf_lattice_at(&other->segments[i].path, angle);
            const jf_basis their_axes = jf_reduced_axes(&theirs);
            if (jf_same_lattice(&axes, &their_axes, same_crystal))
                return true;
        }
    return false;
}

static jf_lattice in_setting(const jf_lattice *lattice, jf_fit from, const jf_fit *to)
{
    move_fit(&from, lattice);
    return jf_lattice_of_axes(jf_changed(&from.basis, &to->setting), to->centring);
}

/* The whole sweep may bear out another class than the indexer chose. A cell that was not given is
 * then told on that class's axes. */
static void take_class(const sweep_job *job, followed *own)
{
    const jf_segment *chief = chief_segment(own);
    jf_symmetry list[JF_MOST_SYMMETRIES];
    if (chief->bravais == (int32_t)own->fit.symmetry.bravais)
        return;
    move_fit(&own->fit, &chief->model.lattice);
    const jf_fit before = own->fit;
    const int last = jf_list_symmetries(&own->fit.basis, class_tolerance, list) - 1;
    int which = 0;
    while (which < last && (int32_t)list[which].bravais != chief->bravais)
        which++;
    own->fit.symmetry = list[which];
    if (job->request->settings->mode != JF_INDEX_ANY_CELL)
        return;
    own->fit.setting = list[which].change;
    own->fit.centring = (int32_t)jf_bravais_centring(list[which].bravais);
    for (jf_segment *segment = own->segments; segment < own->segments + own->count; segment++) {
        segment->model.lattice = in_setting(&segment->model.lattice, before, &own->fit);
        segment->path.centring = own->fit.centring;
        for (jf_basis *axes = segment->path.axes; axes < segment->path.axes + segment->path.knots;
             axes++) {
            const jf_lattice was = jf_lattice_of_axes(*axes, before.centring),
                             is = in_setting(&was, before, &own->fit);
            *axes = jf_axes_of_lattice(&is);
        }
    }
}

static bool follow_lattices(sweep_job *job, jf_solution *solution, jf_error *error)
{
    const bool varies = is_even(job);
    for (int i = 0; i < solution->lattices; i++) {
        followed *own = &job->lattices[job->count];
        *own = (followed){.fit = solution->fits[i], .model = solution->models[i]};
        solution->crystals[job->count++] = solution->crystals[i];
        if (varies && !follow(job, solution->crystals[i].mosaicity, own, error))
            return false;
        if (own->count > 0 && is_known(job, own))
            free(job->lattices[--job->count].segments);
        else if (own->count > 0)
            take_class(job, own);
    }
    solution->lattices = job->count;
    return true;
}

/* The cells that are reported have their class, even if the axes were left free of it. */
static void describe_ideal_cell(jf_fit fit, jf_crystal *crystal)
{
    jf_basis axes = jf_changed(&fit.basis, &fit.symmetry.change);
    jf_crystal ideal;
    jf_model unused;
    jf_make_ideal(&axes, fit.symmetry.bravais);
    fit.basis = jf_changed_back(&axes, &fit.symmetry.change);
    jf_describe_lattice(&fit, &ideal, &unused);
    crystal->cell = ideal.cell, crystal->reduced = ideal.reduced;
    crystal->conventional = ideal.conventional;
}

/* Over several wedges, a fixed crystal would blame the geometry for its own changes. */
static void update_evidence(const sweep_job *job, jf_geometry_evidence *evidence)
{
    const jf_index_request *request = job->request;
    const followed *own = &job->lattices[0];
    const double degrees = fabs(request->peaks[request->count - 1].angle - request->peaks[0].angle);
    if (own->count == 0 || request->settings->beam_tolerance == 0 ||
        degrees < 2 * request->settings->wedge)
        return;
    const jf_guess guess = jf_guess_of(request->model, &own->model, 0);
    for (int i = 0; i < 3; i++) {
        evidence->pulls[i] = 0;
        for (int j = 0; j < 3; j++)
            evidence->pulls[i] += evidence->weights[i][j] * guess.setup[JF_SHIFTS + j];
    }
}

static void describe_chief(const sweep_job *job, followed *own, jf_crystal *crystal)
{
    const jf_segment *chief = chief_segment(own);
    own->model = chief->model;
    own->model.scan = job->request->model->scan;
    own->fit.geometry = chief->model.geometry;
    move_fit(&own->fit, &chief->model.lattice);
    jf_describe_lattice(&own->fit, crystal, &own->model);
    describe_ideal_cell(own->fit, crystal);
}

static bool update_solution(sweep_job *job, jf_whole_sweep *sweep, jf_solution *solution,
                            jf_error *error)
{
    solution->indexed = 0;
    solution->millers = NULL;
    for (int i = 0; i < job->count; i++) {
        followed *own = &job->lattices[i];
        jf_crystal *crystal = &solution->crystals[i];
        jf_deviation deviation;
        if (!jf_find_deviation(job->spots, sweep->spots, job->request->count, i, &deviation, error))
            return false;
        if (own->count > 0) {
            describe_chief(job, own, crystal);
            crystal->residual = hypot(deviation.rms.x, deviation.rms.y);
        }
        solution->fits[i] = own->fit, solution->models[i] = own->model;
        solution->indexed += crystal->spots = (int32_t)deviation.spots;
        if (i == 0)
            sweep->deviation = deviation;
    }
    update_evidence(job, &solution->evidence);
    return true;
}

bool jf_refine_whole_sweep(const jf_index_request *request, const jf_joined *spots,
                           jf_solution *solution, jf_whole_sweep *sweep, jf_error *error)
{
    sweep_job job = {request, spots, .count = 0};
    *sweep = (jf_whole_sweep){.spots = jf_allocate(request->count, sizeof *sweep->spots, error)};
    const bool is_followed = sweep->spots && follow_lattices(&job, solution, error);
    for (size_t i = 0; is_followed && i < request->count; i++)
        sweep->spots[i] = place_spot(&job, i);
    const bool is_refined = is_followed && update_solution(&job, sweep, solution, error);
    sweep->segments = job.lattices[0].segments, sweep->segment_count = job.lattices[0].count;
    for (int i = 1; i < job.count; i++)
        free(job.lattices[i].segments);
    return is_refined;
}

void jf_whole_sweep_free(jf_whole_sweep *sweep)
{
    free(sweep->spots), free(sweep->segments);
}
