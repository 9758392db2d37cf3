#include "support/acted_checks.h"

#include <stdlib.h>

const char *const acted_kinds[] = {"ADSimDetector", "ADEiger", "ADPilatus", "slsDetector"};

bool has_images(const acted_driver *own, const char *numbers, double start, double step)
{
    int count = 0;
    for (char *rest; *numbers; numbers = rest, count++) {
        const long number = strtol(numbers, &rest, 10);
        const jf_scalars *seen = &own->out[count];
        const bool has_angle =
            number < 0 ? isnan(seen->angle)
                       : fabs(seen->angle - start - step * ((double)number + 0.5)) < 1e-9;
        if (seen->image_number == number && has_angle && seen->collection == own->out->collection)
            continue;
        testDiag("array %d is image %d, at %g", count, seen->image_number, seen->angle);
        return false;
    }
    return count == own->out_count;
}

bool finds_crystal(acted_driver *own)
{
    analyser_set(&own->line->fixture, "RunStop=1");
    return beamline_says(own->line, "GridMessage", "1 crystal") &&
           beamline_number(own->line, "GridBestX") == CRYSTAL_X &&
           beamline_number(own->line, "GridBestY") == CRYSTAL_Y;
}

bool is_unknown(beamline *line, const char *cause)
{
    analyser_set(&line->fixture, "RunStop=1");
    return beamline_says(line, "GridStatus", "Unknown") &&
           beamline_says(line, "GridMessage", cause) && isnan(beamline_number(line, "GridBestX")) &&
           beamline_number(line, "NumCrystals") == 0;
}

void scan_grid(acted_driver *own, acted_series series)
{
    own->hit_image = CRYSTAL;
    analyser_set(&own->line->fixture, "RunArm=1");
    acted_acquire(own, series);
}
