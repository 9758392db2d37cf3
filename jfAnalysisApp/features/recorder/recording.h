/* A results file that a setting names: ResultsFile's, or another feature's. */
#ifndef JF_FEATURES_RECORDER_RECORDING_H
#define JF_FEATURES_RECORDER_RECORDING_H

#include "analyser/feature.h"
#include "features/recorder/recorder.h"

/* Start from zeros, with the services. */
typedef struct jf_recording {
    const jf_services *services;
    jf_recorder *recorder;             /* or NULL; changed with both locks held */
    void (*await_results)(void *self); /* those that are still on their way; may be NULL */
} jf_recording;

typedef struct jf_recording_state {
    char path[JF_TEXT_SIZE];
    double written, lost;
} jf_recording_state;

/* For a row's calls. An empty path ends the recording, and so does one that was refused, lest the
 * next sample's frames go into the last one's file. */
bool jf_recording_open(jf_recording *recording, const char *path, jf_error *error);
void jf_recording_refuse(jf_recording *recording, const jf_error *refusal);

void jf_recording_report(const jf_recording *recording, jf_recording_state *state,
                         jf_problem *problem);
void jf_recording_close(jf_recording *recording);

/* Has ResultsFlush flush this one too. */
void jf_flush_with_results(jf_recording *recording);

#endif
