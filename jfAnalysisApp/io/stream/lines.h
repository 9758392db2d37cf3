/* A text file of any size, a line at a time. */
#ifndef JF_IO_STREAM_LINES_H
#define JF_IO_STREAM_LINES_H

#include "base/base.h"

enum { JF_LINES_BUFFER = 1 << 16 };

typedef struct jf_lines {
    int descriptor;
    size_t size, offset; /* of the file, and how much of it has been read */
    size_t number;       /* of the latest line, from 1 */
    size_t start, end;   /* of what is left in the buffer */
    char buffer[JF_LINES_BUFFER + 1];
} jf_lines;

bool jf_lines_open(jf_lines *own, const char *path, jf_error *error);
void jf_lines_close(jf_lines *own);
/* Gives a line without the space around it, which holds until the next call; or NULL at the end.
 * One that is longer than the buffer loses its start. */
bool jf_lines_next(jf_lines *own, char **line, jf_error *error);

static inline bool jf_lines_have_ended(const jf_lines *own)
{
    return own->offset == own->size && own->start == own->end;
}

#endif
