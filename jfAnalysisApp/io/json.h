/* JSON files as a tree that remembers its lines. Keys match in any letter case. */
#ifndef JF_IO_JSON_H
#define JF_IO_JSON_H

#include "base/vec3.h"
#include "io/saving.h"

enum { JF_MAX_JSON_BYTES = 1 << 28, JF_MAX_JSON_VALUES = 1 << 23, JF_MAX_JSON_DEPTH = 64 };

typedef enum jf_json_kind {
    JF_JSON_OTHER, /* null, true or false */
    JF_JSON_NUMBER,
    JF_JSON_TEXT,
    JF_JSON_LIST,
    JF_JSON_OBJECT
} jf_json_kind;

/* A list's or an object's members follow it in memory. */
typedef struct jf_json {
    jf_json_kind kind;
    uint32_t line;
    uint32_t count; /* members */
    uint32_t span;  /* values from this one to the next at its level */
    const char *key;
    union {
        double number;
        const char *text;
    };
} jf_json;

typedef struct jf_json_file {
    jf_json *root;
    char *strings;
} jf_json_file;

/* Errors give the line, and leave the path to the caller. */
bool jf_json_read(const char *path, jf_json_file *file, jf_error *error);
void jf_json_free(jf_json_file *file);

/* These three take NULL, and give NULL or empty text for what is absent. */
const jf_json *jf_json_get(const jf_json *object, const char *key);
const jf_json *jf_json_at(const jf_json *list, size_t index);
const char *jf_json_text(const jf_json *object, const char *key);

/* The member after `member`; the first is at parent + 1. */
static inline const jf_json *jf_json_next(const jf_json *member)
{
    return member + member->span;
}

/* These refuse a member that is absent, of another kind or not finite. */
const jf_json *jf_json_need(const jf_json *object, const char *key, jf_json_kind kind,
                            jf_error *error);
bool jf_json_number(const jf_json *object, const char *key, double *number, jf_error *error);
bool jf_json_numbers(const jf_json *object, const char *key, double *numbers, size_t count,
                     jf_error *error);
/* Two whole numbers, each from 0 to `most`. */
bool jf_json_pair(const jf_json *object, const char *key, uint32_t most, uint32_t pair[2],
                  jf_error *error);
bool jf_json_vector(const jf_json *object, const char *key, jf_vec3 *vector, jf_error *error);
/* A vector, made a unit one. */
bool jf_json_direction(const jf_json *object, const char *key, jf_vec3 *direction, jf_error *error);
/* The member of `list` that object[key] gives the number of. */
const jf_json *jf_json_follow(const jf_json *object, const char *key, const jf_json *list,
                              jf_error *error);

/* Leaves `number` as it is if the key is absent. */
bool jf_json_optional(const jf_json *object, const char *key, double *number, jf_error *error);
/* For a vector that was read from `source`. */
bool jf_json_normalise(jf_vec3 *direction, const jf_json *source, jf_error *error);

/* Refuses a format whose version, if it is given, is not 1. */
bool jf_json_check_version(const jf_json *root, const char *key, jf_error *error);

/* In quotes. A byte that is not UTF-8 is replaced, since other readers would refuse the file. */
void jf_json_print_text(FILE *stream, const char *text);

/* For a jf_text_format. The last ends the object, after its last member. */
jf_ownership_test jf_json_is_ours;
jf_edit_test jf_json_edits;
void jf_json_print_end(const jf_printer *printer);

#endif
