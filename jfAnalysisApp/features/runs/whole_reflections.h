/* How hosts and other features get a run's whole reflections, which intensities/ makes. */
#ifndef JF_FEATURES_RUNS_WHOLE_REFLECTIONS_H
#define JF_FEATURES_RUNS_WHOLE_REFLECTIONS_H

#include "model/dataset.h"

enum { JF_MOST_REFLECTION_LISTENERS = 4, JF_MOST_LISTED_REFLECTIONS = 1024 };

/* Reflections of one crystal that have just been completed. */
typedef struct jf_reflection_list {
    const jf_whole_reflection *rows;
    size_t count;
    jf_measured_crystal crystal; /* as it is known so far, without its path */
    int32_t run;                 /* as RunNumber */
    size_t first;                /* rows of the run before these; 0 again after a false start */
    bool is_last;                /* of its run; it is empty */
    uint32_t dataset;            /* as in jf_latest_reflections */
    /* The crystal of the list before, as it is known now. That is final if this list is of another,
     * or is the last. */
    jf_measured_crystal previous;
    uint32_t previous_number;
} jf_reflection_list;

/* Any call may be NULL. They are made with no lock, on a thread of that run's which no frame
 * waits for; an earlier run's may still be making its own. RunWait waits for them. */
typedef struct jf_reflection_listener {
    void *context; /* not NULL */
    void (*take_list)(void *context, const jf_reflection_list *list);
    /* Last of all, unless it was a false start. A host, whose turn is after the features', may take
     * the data set over and leave zeros. */
    void (*take_dataset)(void *context, jf_dataset *dataset);
    /* Once for every data set, after its lists and before its files. The folder has just been made;
     * it is empty if there are to be no files, and for a false start. */
    void (*take_folder)(void *context, uint32_t dataset, const char *folder);
} jf_reflection_listener;

/* What later features may know of the latest run's, with the features' lock. */
typedef struct jf_latest_reflections {
    uint32_t dataset; /* goes up with each run and false start; 0 while the run has none */
    bool has_files;   /* of the last run to have ended: they were asked for */
    jf_error lack;    /* why the run has none, as last reported; or empty */
} jf_latest_reflections;

JF_BEGIN_C

/* Before the first frame. */
bool jf_listen_for_reflections(jf_analyser *analyser, jf_reflection_listener listener,
                               jf_error *error);
/* Ends with one that has no context. */
const jf_reflection_listener *jf_reflection_listeners(const jf_analyser *analyser);
/* For any feature's `self`. */
jf_latest_reflections *jf_latest_reflections_of(const void *self);

JF_END_C

#endif
