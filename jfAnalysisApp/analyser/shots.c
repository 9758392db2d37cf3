#include "analyser/shots.h"

#include "analyser/inside.h"
#include "io/sensor.h"

/* A frame that was slow to come may be of a header that has since been replaced. */
static double shot_in_header(const jf_setup *setup, const jf_frame_place *place,
                             const jf_experiment *experiment)
{
    return experiment->header_version == setup->header_version ? place->shot : NAN;
}

static void take_oscillation(const jf_setup *setup, double shot, jf_frame_place *place,
                             jf_experiment *experiment)
{
    const jf_scan stated = setup->header.model.scan;
    const jf_oscillation own = jf_shot_oscillation(&setup->header.shots, stated, shot);
    jf_scan *scan = &experiment->model.scan;
    experiment->usual_step = scan->step;
    if (fabs(scan->step - stated.step) <= JF_SAME_STEP)
        place->width = scan->step = own.width;
    if (setup->settings.angle_attribute[0] || experiment->doubts.scan)
        return;
    place->angle = own.angle + (scan->start - stated.start);
    if (isnan(place->angle) && !place->doubt)
        place->doubt = "HeaderFile gives no angle for it";
}

/* One that is far from the collection's is a misreading, or in other units. */
static void take_wavelength(double wavelength, jf_frame_place *place, jf_experiment *experiment)
{
    jf_typed_geometry *typed = &experiment->typed;
    jf_geometry *geometry = &experiment->model.geometry;
    experiment->mean_wavelength = geometry->wavelength;
    place->lacks_wavelength =
        !(wavelength > typed->wavelength / 4 && wavelength < typed->wavelength * 4);
    if (place->lacks_wavelength)
        return;
    geometry->mu = typed->mu = jf_sensor_attenuation_at(typed->mu, typed->wavelength, wavelength);
    geometry->wavelength = typed->wavelength = wavelength;
}

/* A distance from any other source holds for all frames. */
static void take_station(const jf_setup *setup, double shot, jf_experiment *experiment)
{
    jf_geometry *geometry = &experiment->model.geometry;
    experiment->has_own_stations =
        experiment->model.has_geometry && setup->statements.in_use[JF_DISTANCE] == JF_FROM_HEADER;
    experiment->has_moved =
        experiment->has_own_stations && jf_move_to_shot(&setup->header.shots, shot, geometry);
    if (experiment->has_moved)
        experiment->typed = jf_geometry_to_typed(geometry);
}

void jf_take_shot(const jf_setup *setup, const jf_frame *frame, jf_frame_place *place,
                  jf_experiment *experiment)
{
    const jf_shots *shots = &setup->header.shots;
    const double shot = shot_in_header(setup, place, experiment);
    if (experiment->has_own_angles)
        take_oscillation(setup, shot, place, experiment);
    if (shots->stations)
        take_station(setup, shot, experiment);
    if (setup->settings.wavelength_attribute[0])
        take_wavelength(frame->wavelength, place, experiment);
    else if (experiment->has_own_wavelengths)
        take_wavelength(jf_shot_wavelength(shots, shot), place, experiment);
}

jf_mask_changes jf_mask_changes_of(const jf_setup *setup, const jf_frame_place *place,
                                   const jf_experiment *experiment)
{
    const bool is_headers = setup->config.mask == &setup->header.mask;
    return jf_shot_mask_changes(&setup->header.shots,
                                is_headers ? shot_in_header(setup, place, experiment) : NAN);
}

jf_shot jf_analyser_read_shot(jf_analyser *analyser, double frame)
{
    pthread_mutex_lock(&analyser->lock);
    jf_experiment experiment = jf_setup_experiment(&analyser->setup);
    const jf_scan scan = experiment.model.scan;
    jf_frame_place place = {
        .angle = scan.start + frame * scan.step, .width = scan.step, .shot = frame};
    jf_take_shot(&analyser->setup, &(jf_frame){0}, &place, &experiment);
    pthread_mutex_unlock(&analyser->lock);
    return (jf_shot){
        {place.angle, place.width}, experiment.model.geometry.wavelength, experiment.has_moved};
}
