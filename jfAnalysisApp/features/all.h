/* The analyser with all its features, as the hosts see it. */
#ifndef JF_FEATURES_ALL_H
#define JF_FEATURES_ALL_H

#include "analyser/analyser.h"

JF_BEGIN_C

/* The features' rows. */
extern const jf_param_table jf_analyser_table;

JF_END_C

#endif
