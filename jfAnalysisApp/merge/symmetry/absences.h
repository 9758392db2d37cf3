/* What the reflections on axes and in zones say of screw axes and glide planes. */
#ifndef JF_MERGE_SYMMETRY_ABSENCES_H
#define JF_MERGE_SYMMETRY_ABSENCES_H

#include "merge/symmetry/sample.h"

enum { JF_LEAKS = 3 };

typedef struct jf_special_reflection {
    int32_t hkl[3]; /* on the lattice's axes */
    /* The logarithm of the odds that it is absent, for each strength that an absence may have. */
    float evidence[JF_LEAKS];
} jf_special_reflection;

/* Free `all`. */
typedef struct jf_absences {
    jf_special_reflection *all;
    size_t count;
} jf_absences;

typedef struct jf_absence_question {
    const jf_sample *sample;
    jf_rotations rotations;
    double sigma_factor;
    bool with_zones;
} jf_absence_question;

bool jf_measure_absences(const jf_absence_question *question, jf_absences *absences,
                         jf_error *error);

/* `setting` leads from the lattice's axes to the group's. */
bool jf_extinguishes(const jf_space_group *group, const jf_change *setting, const int32_t hkl[3]);
/* The logarithm of the odds of that group's absences, against there being none. */
double jf_evidence_for(const jf_absences *absences, const jf_space_group *group,
                       const jf_change *setting);

#endif
