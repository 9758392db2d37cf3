/* The mock's TCP server, on a free port of 127.0.0.1, with a thread for each connection. */
#ifndef JF_TESTS_DETECTORS_SERVER_H
#define JF_TESTS_DETECTORS_SERVER_H

#include <stdio.h>

/* Reads requests until `input` ends, and answers on the socket. */
typedef void conversation(FILE *input, int socket_id);

/* Returns the port. */
int server_start(conversation *converse);
/* Ends every connection, and waits for its thread. */
void server_stop(void);
/* In one piece, as far as TCP allows. A client that has gone is no fault. */
void server_send(int socket_id, const void *data, size_t length);

#endif
