#include "io/stream/lines.h"

#include <string.h>
#include <unistd.h>

#include "io/disk.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

bool jf_lines_open(jf_lines *own, const char *path, jf_error *error)
{
    own->offset = own->number = own->start = own->end = 0;
    own->descriptor = jf_open_regular(path, &own->size, error);
    return own->descriptor >= 0;
}

void jf_lines_close(jf_lines *own)
{
    close(own->descriptor);
}

static bool read_more(jf_lines *own, jf_error *error)
{
    const size_t kept = (own->end - own->start) % JF_LINES_BUFFER;
    const size_t more = JF_MIN(JF_LINES_BUFFER - kept, own->size - own->offset);
    memmove(own->buffer, own->buffer + own->start, kept);
    const bool is_read = jf_read_at(own->descriptor, own->offset, own->buffer + kept, more, error);
    own->start = 0, own->end = is_read ? kept + more : 0;
    own->offset = is_read ? own->offset + more : own->size;
    return is_read;
}

/* A file that was joined on may have left its mark at the start of any line. */
static char *trimmed(char *start, char *end)
{
    while (end > start && (unsigned char)end[-1] <= ' ')
        end--;
    *end = 0;
    if (strncmp(start, BYTE_ORDER_MARK, 3) == 0)
        start += 3;
    while (start < end && (unsigned char)*start <= ' ')
        start++;
    return start;
}

bool jf_lines_next(jf_lines *own, char **line, jf_error *error)
{
    char *end;
    while (!(end = memchr(own->buffer + own->start, '\n', own->end - own->start)) &&
           own->offset < own->size)
        if (!read_more(own, error))
            return false;
    *line = NULL;
    if (own->start == own->end)
        return true;
    *line = trimmed(own->buffer + own->start, end ? end : own->buffer + own->end);
    own->start = end ? (size_t)(end + 1 - own->buffer) : own->end;
    own->number++;
    return true;
}
