/* A Channel Access client for the running IOC. Names leave out the prefix "JF:". A PV that does not
 * connect or answer aborts the test. */
#ifndef JF_TESTS_PVS_H
#define JF_TESTS_PVS_H

#include <stdatomic.h>

#include "base/base.h"

typedef struct pv_reading {
    double number;
    int status, severity;
    double time; /* seconds since 1990 */
} pv_reading;

typedef struct pv_string {
    char text[JF_TEXT_SIZE + 1];
} pv_string;

void pv_open(void);
void pv_close(void);
/* A PV is connected at its first use. For hundreds it is quicker to search for all, then wait. */
void pv_search(const char *name);
void pv_await_searches(void);

pv_reading pv_read(const char *name);
double pv_get(const char *name);
/* Text, or a choice's label. */
pv_string pv_text(const char *name);
/* Whether the text holds `words`; if not, it is shown. */
bool pv_says(const char *name, const char *words);
size_t pv_list(const char *name, double *values, size_t capacity);
/* Waits until the value is at least `least`. False if it does not get there. */
bool pv_reaches(const char *name, double least);
/* Waits until a busy flag is 0. */
void pv_await_end(const char *name);
/* Counts the PV's monitor updates, until pv_close. */
void pv_count_updates(const char *name, atomic_int *count);

/* These wait for the write to complete, as `caput -c` does. False if the record ends in alarm. */
bool pv_put(const char *name, const char *text);
bool pv_put_number(const char *name, double number);
/* Words of the form Name=Value, each of which must be accepted. A name with no colon takes the
 * prefix of the one before it. */
void pv_set(const char *format, ...) __attribute__((format(__printf__, 1, 2)));
/* Writes 0, or empty text, without waiting. True if access security refuses it. */
bool pv_is_barred(const char *name);
/* Writes without waiting. */
void pv_send(const char *name, double number);

#endif
