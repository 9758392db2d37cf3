#include "detectors/bytes.h"

#include <epicsUnitTest.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *present(void *memory)
{
    if (memory)
        return memory;
    testAbort("the mock has no memory left");
    abort();
}

void *zeros(size_t count, size_t size)
{
    return present(calloc(count + 1, size));
}

/* Leaves room for a terminator too. */
static void reserve(byte_list *list, size_t more)
{
    if (list->data && list->length + more < list->capacity)
        return;
    list->capacity = JF_MAX(2 * list->capacity, list->length + more + 1024);
    list->data = present(realloc(list->data, list->capacity));
}

void bytes_add(byte_list *list, const void *data, size_t length)
{
    if (length == 0)
        return;
    reserve(list, length);
    memcpy(list->data + list->length, data, length);
    list->length += length;
}

void bytes_print(byte_list *list, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    reserve(list, length);
    vsnprintf((char *)list->data + list->length, length + 1, format, again);
    list->length += length;
    va_end(again);
    va_end(arguments);
}

void bytes_add_big_endian(byte_list *list, uint64_t value, unsigned size)
{
    while (size-- > 0)
        bytes_add(list, &(uint8_t){(uint8_t)(value >> 8 * size)}, 1);
}

void bytes_add_little_endian(byte_list *list, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        bytes_add(list, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

void bytes_free(byte_list *list)
{
    free(list->data);
    *list = (byte_list){0};
}
