/* EPICS base's own client programs. They inherit the running IOC's confinement to loopback. */
#ifndef JF_TESTS_CLIENTS_H
#define JF_TESTS_CLIENTS_H

#include <sys/types.h>

#include "support/files.h"

/* Such as "pvget", of the base that the IOCs were built with. */
test_path base_program(const char *name);

typedef struct client {
    pid_t process;
    test_path output;
} client;

/* The first argument is the program's name, and the last is NULL. */
client client_start(const char *const *arguments);
/* Waits until it has printed that much. */
bool client_prints(const client *running, long bytes);
void client_end(const client *running);

#endif
