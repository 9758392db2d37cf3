#include "detectors/eiger/push.h"

#include <epicsUnitTest.h>

#ifdef JF_WITH_ZMQ

#include <stdlib.h>
#include <string.h>
#include <zmq.h>

enum { CONNECT_MS = 5000, SEND_MS = 60000, QUEUED_MESSAGES = 64 };

struct push_socket {
    void *context, *socket;
};

bool push_is_built(void)
{
    return true;
}

static bool set_option(const push_socket *own, int option, int value)
{
    return zmq_setsockopt(own->socket, option, &value, sizeof value) == 0;
}

push_socket *push_open(int *port)
{
    char endpoint[64] = ":";
    size_t size = sizeof endpoint;
    push_socket *own = zeros(1, sizeof *own);
    own->context = zmq_ctx_new();
    own->socket = zmq_socket(own->context, ZMQ_PUSH);
    if (!set_option(own, ZMQ_LINGER, 0) || !set_option(own, ZMQ_SNDTIMEO, SEND_MS) ||
        !set_option(own, ZMQ_SNDHWM, QUEUED_MESSAGES) ||
        zmq_bind(own->socket, "tcp://127.0.0.1:*") != 0 ||
        zmq_getsockopt(own->socket, ZMQ_LAST_ENDPOINT, endpoint, &size) != 0)
        testAbort("the mock cannot open a stream: %s", zmq_strerror(zmq_errno()));
    *port = (int)strtol(strrchr(endpoint, ':') + 1, NULL, 10);
    return own;
}

void push_close(push_socket *socket)
{
    zmq_close(socket->socket);
    zmq_ctx_term(socket->context);
    free(socket);
}

bool push_has_receiver(push_socket *socket)
{
    zmq_pollitem_t item = {.socket = socket->socket, .events = ZMQ_POLLOUT};
    return zmq_poll(&item, 1, CONNECT_MS) > 0;
}

bool push_send(push_socket *socket, const byte_list *part, bool more)
{
    return zmq_send(socket->socket, part->data, part->length, more ? ZMQ_SNDMORE : 0) >= 0;
}

#else

bool push_is_built(void)
{
    return false;
}

push_socket *push_open(int *port)
{
    *port = 0;
    testAbort("the mock was built without libzmq");
    return NULL;
}

void push_close(push_socket *socket)
{
    (void)socket;
}

bool push_has_receiver(push_socket *socket)
{
    (void)socket;
    return false;
}

bool push_send(push_socket *socket, const byte_list *part, bool more)
{
    (void)socket, (void)part, (void)more;
    return false;
}

#endif
