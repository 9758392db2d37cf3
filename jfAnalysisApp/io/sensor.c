#include "io/sensor.h"

#include <math.h>
#include <strings.h>

#include "base/base.h"
#include "model/photon_energy.h"

/* An absorption edge is two points at one energy. */
typedef struct point {
    double energy;      /* keV */
    double attenuation; /* cm²/g */
} point;

/* From NIST's X-ray mass attenuation coefficients (Hubbell and Seltzer). */
static const point silicon[] = {{2, 2777},    {3, 978.4},   {4, 452.9},    {5, 245.0},
                                {6, 147.0},   {8, 64.68},   {10, 33.89},   {15, 10.34},
                                {20, 4.464},  {30, 1.436},  {40, 0.7012},  {50, 0.4385},
                                {60, 0.3207}, {80, 0.2228}, {100, 0.1835}, {150, 0.1448}};

static const point cadmium_telluride[] = {
    {2, 1664},       {3, 614.6},      {3.537, 406.4}, {3.537, 778.7},  {3.727, 684.0},
    {3.727, 860.1},  {4.018, 715.1},  {4.018, 793.4}, {4.341, 656.2},  {4.341, 932.8},
    {4.612, 813.5},  {4.612, 943.8},  {4.939, 799.9}, {4.939, 865.3},  {5, 839.2},
    {6, 528.6},      {8, 249.2},      {10, 138.1},    {15, 46.57},     {20, 21.44},
    {26.711, 9.834}, {26.711, 29.43}, {30, 21.82},    {31.814, 18.73}, {31.814, 34.92},
    {40, 19.30},     {50, 10.67},     {60, 6.542},    {80, 3.019},     {100, 1.671},
    {150, 0.6071}};

/* From the tables of Elam, Ravel and Sieber, as XrayDB gives them. */
static const point gallium_arsenide[] = {
    {2, 2731},       {3, 970.5},  {4, 454.0},      {5, 249.5},      {6, 152.4},
    {8, 69.61},      {10, 37.80}, {10.367, 34.26}, {10.367, 126.0}, {11.867, 88.93},
    {11.867, 168.5}, {15, 92.19}, {20, 42.58},     {30, 13.97},     {40, 6.261},
    {50, 3.366},     {60, 2.042}, {80, 0.9588},    {100, 0.5598},   {150, 0.2509}};

typedef struct substance {
    const char *formula, *name;
    double density; /* g/cm³ */
    const point *points;
    size_t count;
} substance;

static const substance substances[] = {
    {"Si", "Silicon", 2.33, silicon, JF_COUNT(silicon)},
    {"CdTe", "Cadmium telluride", 6.2, cadmium_telluride, JF_COUNT(cadmium_telluride)},
    {"GaAs", "Gallium arsenide", 5.31, gallium_arsenide, JF_COUNT(gallium_arsenide)}};

/* Between points the attenuation is a power of the energy. */
static double attenuation(const substance *sensor, double wavelength)
{
    const double energy = JF_KEV_ANGSTROMS / wavelength;
    for (const point *low = sensor->points; low + 1 < sensor->points + sensor->count; low++) {
        const point *high = low + 1;
        if (!(energy >= low->energy && energy < high->energy))
            continue;
        const double power =
            log(high->attenuation / low->attenuation) / log(high->energy / low->energy);
        return low->attenuation * pow(energy / low->energy, power) * sensor->density / 10;
    }
    return 0;
}

double jf_sensor_attenuation(const char *material, double wavelength)
{
    for (size_t i = 0; i < JF_COUNT(substances); i++)
        if (!strcasecmp(material, substances[i].formula) ||
            !strcasecmp(material, substances[i].name))
            return attenuation(&substances[i], wavelength);
    return 0;
}

const char *jf_sensor_nearest(double mu, double wavelength)
{
    const substance *nearest = substances;
    for (size_t i = 1; i < JF_COUNT(substances); i++)
        if (fabs(attenuation(&substances[i], wavelength) - mu) <
            fabs(attenuation(nearest, wavelength) - mu))
            nearest = &substances[i];
    return nearest->formula;
}

double jf_sensor_attenuation_at(double mu, double given_at, double wavelength)
{
    if (mu == 0 || given_at == 0 || wavelength == 0 || wavelength == given_at)
        return mu;
    const char *material = jf_sensor_nearest(mu, given_at);
    const double there = jf_sensor_attenuation(material, given_at);
    return there > 0 ? mu / there * jf_sensor_attenuation(material, wavelength) : mu;
}
