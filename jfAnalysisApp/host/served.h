/* A parameter table with the object that holds its values: what either IOC turns into PVs. */
#ifndef JF_HOST_SERVED_H
#define JF_HOST_SERVED_H

#include "features/all.h"

/* Goes before a row's name to give its NDAttribute and its asyn parameter. */
#define JF_NAME_PREFIX "JF"

typedef struct jf_served {
    const jf_param_table *table;
    void *object;
    /* May take seconds: hold no lock that the object's calls to its host take. */
    bool (*write)(void *object, const jf_param *param, const jf_value *value, jf_error *error);
    jf_severity (*read)(void *object, const jf_param *param, jf_value *value);
    bool posts_snapshots; /* and a write waits for its own; or else the host reads and posts */
    void (*note_write)(void *listener, const jf_param *param, bool accepted); /* may be NULL */
    void *listener;
} jf_served;

JF_BEGIN_C

jf_served jf_serve_analyser(jf_analyser *analyser);

bool jf_served_write(const jf_served *served, const jf_param *param, const jf_value *value,
                     jf_error *error);
bool jf_row_holds(const jf_param *param, const void *values, const jf_value *value);
/* Text as Channel Access delivers it, with or without an end. */
jf_value jf_value_from_chars(const char *chars, size_t count);

JF_END_C

/* An image follows its size, and the end of a run its answer. */
enum { JF_POSTED_FIRST, JF_POSTED_AFTER_SCALARS, JF_POSTED_LAST, JF_POSTING_TURNS };

static inline int jf_posting_turn(const jf_param *row)
{
    return row->flags & JF_ANNOUNCES ? JF_POSTED_LAST
           : row->list_version       ? JF_POSTED_AFTER_SCALARS
                                     : JF_POSTED_FIRST;
}

#endif
