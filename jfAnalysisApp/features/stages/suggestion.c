#include "features/stages/suggestion.h"

#include <stdio.h>

/* Older solutions fade, so that a beam that drifts is followed. */
static const double remembered_solutions = 1000;
/* What is believed before any frame: in pixels, and as a share of the distance. */
static const double beam_prior = 50, distance_prior = 0.05;

void jf_geometry_sums_add(jf_geometry_sums *sums, const jf_geometry *geometry,
                          const jf_geometry_evidence *evidence)
{
    const double kept = 1 - 1 / remembered_solutions;
    jf_geometry_evidence *total = &sums->evidence;
    if (!jf_same_geometry(&sums->geometry, geometry))
        *sums = (jf_geometry_sums){.geometry = *geometry};
    sums->solutions++;
    for (int i = 0; i < 3; i++) {
        total->pulls[i] = kept * total->pulls[i] + evidence->pulls[i];
        for (int j = 0; j < 3; j++)
            total->weights[i][j] = kept * total->weights[i][j] + evidence->weights[i][j];
    }
}

static void describe(const jf_typed_geometry *given, const jf_index_settings *settings,
                     jf_suggestion *own)
{
    const double beam_gap = hypot(own->beam_x - given->beam_x, own->beam_y - given->beam_y);
    const double distance_gap = fabs(own->distance - given->distance);
    const bool beam_differs = beam_gap > fmax(settings->beam_limit, 3 * own->beam_doubt);
    const bool distance_differs =
        distance_gap >
        fmax(settings->distance_limit / 100 * given->distance, 3 * own->distance_doubt);
    own->differs = beam_differs || distance_differs;
    snprintf(
        own->message, sizeof own->message,
        "The spots suggest the beam centre (%.1f, %.1f) and the distance %.2f mm; the settings "
        "have (%.1f, %.1f) and %.2f mm%s%s%s",
        own->beam_x, own->beam_y, own->distance, given->beam_x, given->beam_y, given->distance,
        own->differs ? ": check the " : "", beam_differs ? "beam centre" : "",
        !distance_differs ? ""
        : beam_differs    ? " and the distance"
                          : "distance");
}

void jf_suggest(const jf_geometry_sums *sums, const jf_config *config, jf_suggestion *suggestion)
{
    *suggestion = (jf_suggestion){.message = "No frame has been indexed with this geometry"};
    if (sums->solutions == 0 || !jf_same_geometry(&sums->geometry, &config->model.geometry))
        return;
    const jf_typed_geometry given = jf_geometry_to_typed(&sums->geometry);
    const double priors[] = {beam_prior, beam_prior,
                             distance_prior * given.distance / given.pixel_x};
    jf_basis weights;
    for (int i = 0; i < 3; i++) {
        const double *row = sums->evidence.weights[i], prior = 1 / jf_square(priors[i]);
        weights.v[i] =
            jf_vec(row[0] + (i == 0) * prior, row[1] + (i == 1) * prior, row[2] + (i == 2) * prior);
    }
    const double *pulls = sums->evidence.pulls;
    const jf_basis inverse = jf_reciprocal(&weights);
    const jf_vec3 shift = jf_combine(&inverse, jf_vec(pulls[0], pulls[1], pulls[2]));
    suggestion->solutions = sums->solutions;
    suggestion->beam_x = given.beam_x - shift.x;
    suggestion->beam_y = given.beam_y - shift.y * given.pixel_x / given.pixel_y;
    suggestion->distance = given.distance + shift.z * given.pixel_x;
    suggestion->beam_doubt = sqrt(inverse.v[0].x + inverse.v[1].y);
    suggestion->distance_doubt = sqrt(inverse.v[2].z) * given.pixel_x;
    describe(&given, &config->index, suggestion);
}
