/* An even sample of the joined spots of an even scan, by intervals of about 3 degrees. Places in
 * the scan are in frames: frame n covers n ≤ z < n + 1. */
#ifndef JF_REFINE_SAMPLE_H
#define JF_REFINE_SAMPLE_H

#include "model/crystal_path.h"
#include "refine/joiner.h"
#include "refine/modules.h"

enum { JF_INTERVALS = JF_MAX_KNOTS - 1, JF_INTERVAL_DEGREES = 3, JF_MOST_IN_INTERVAL = 640 };

typedef struct jf_observed {
    double z;           /* its centroid; for a spot that is cut, the frame on which it is */
    float x, y;         /* pixels, with parallax taken off */
    float cosine, sine; /* of the scan's angle at z */
    float wavelength, intensity;
    float centroid, spread; /* frames after z, and frames² */
    float chord;            /* from the beam to its ray, as unit vectors */
    float key;              /* from 0 to 1; the sample has the lowest */
    uint16_t frames;        /* 0 if not known */
    uint8_t module;
    bool is_cut;
} jf_observed;

typedef struct jf_interval {
    int64_t number;
    double frames; /* that have come */
    double share;  /* of its spots that it holds */
    size_t count;
    jf_observed spots[JF_MOST_IN_INTERVAL];
} jf_interval;

/* Frames from `first` up to, but not with, `end`. */
typedef struct jf_range {
    int64_t first, end;
} jf_range;

/* It holds the latest JF_INTERVALS. */
typedef struct jf_sample {
    jf_model given; /* its scan starts at the first frame */
    jf_module_layout layout;
    bool holds_geometry;
    jf_range frames;
    int64_t span; /* frames in an interval */
    uint32_t offered;
    jf_interval intervals[JF_INTERVALS];
} jf_sample;

void jf_sample_begin(jf_sample *sample, const jf_model *given, int64_t first);
void jf_sample_add_frame(jf_sample *sample, int64_t number);
/* Its angle is a z, and its wavelength must be set. */
void jf_sample_offer(jf_sample *sample, const jf_joined *spot);

size_t jf_sample_count(const jf_sample *sample, jf_range range);
/* The chord within which about so many of those spots lie. */
double jf_sample_reach(const jf_sample *sample, jf_range range, double spots);
/* The frames from `first` on that make 5 degrees or more, and have enough spots to fit to. */
jf_range jf_sample_window(const jf_sample *sample, int64_t first);
/* The share of an interval's frames so far that were not lost. */
double jf_sample_coverage(const jf_sample *sample, int64_t number);

static inline int64_t jf_interval_of(const jf_sample *sample, int64_t frame)
{
    return (frame - sample->frames.first) / sample->span;
}

static inline int64_t jf_interval_start(const jf_sample *sample, int64_t number)
{
    return sample->frames.first + number * sample->span;
}

static inline const jf_interval *jf_interval_at(const jf_sample *sample, int64_t number)
{
    return &sample->intervals[number % JF_INTERVALS];
}

static inline bool jf_range_holds(jf_range range, double z)
{
    return z >= (double)range.first && z < (double)range.end;
}

/* Whether two frames may be of one sweep, though each has its own. */
static inline bool jf_is_like_wavelength(double one, double other)
{
    return fabs(one / other - 1) <= 1e-3;
}

/* With wide frames it is more, as an interval is. */
static inline int64_t jf_frames_in(const jf_sample *sample, double degrees)
{
    return (int64_t)ceil(degrees / JF_INTERVAL_DEGREES * (double)sample->span);
}

/* In degrees. */
static inline double jf_sample_angle(const jf_sample *sample, double z)
{
    return sample->given.scan.start + (z - (double)sample->frames.first) * sample->given.scan.step;
}

#endif
