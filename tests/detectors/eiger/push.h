/* A ZeroMQ PUSH socket on a free port of 127.0.0.1. Only push.c knows libzmq, and it compiles
 * without. */
#ifndef JF_TESTS_DETECTORS_PUSH_H
#define JF_TESTS_DETECTORS_PUSH_H

#include "detectors/bytes.h"

typedef struct push_socket push_socket;

bool push_is_built(void);
push_socket *push_open(int *port);
void push_close(push_socket *socket);
/* Gives one a few seconds to connect. */
bool push_has_receiver(push_socket *socket);
/* Waits for a slow receiver, so that only the test decides what is lost. False if it seems dead.
 * With `more`, another part of the same message follows. */
bool push_send(push_socket *socket, const byte_list *part, bool more);

#endif
