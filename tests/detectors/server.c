#include "detectors/server.h"

#include <arpa/inet.h>
#include <epicsUnitTest.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 64 };

typedef struct connection {
    int socket_id;
    FILE *input;
    pthread_t thread;
} connection;

static conversation *converse_with;
static int listener;
static pthread_t acceptor;
static connection connections[MOST_CONNECTIONS];
static size_t connection_count;

static void *serve(void *argument)
{
    const connection *own = argument;
    converse_with(own->input, own->socket_id);
    return NULL;
}

static void *accept_all(void *unused)
{
    int socket_id;
    while ((socket_id = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        if (connection_count == MOST_CONNECTIONS)
            testAbort("the driver keeps connecting to the mock");
        connection *own = &connections[connection_count++];
        setsockopt(socket_id, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        *own = (connection){.socket_id = socket_id, .input = fdopen(socket_id, "r")};
        if (!own->input || pthread_create(&own->thread, NULL, serve, own) != 0)
            testAbort("the mock cannot serve a connection");
    }
    return unused;
}

int server_start(conversation *converse)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    converse_with = converse;
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &length) != 0 ||
        listen(listener, MOST_CONNECTIONS) != 0 ||
        pthread_create(&acceptor, NULL, accept_all, NULL) != 0)
        testAbort("the mock cannot listen on loopback");
    return ntohs(address.sin_port);
}

void server_stop(void)
{
    shutdown(listener, SHUT_RDWR);
    pthread_join(acceptor, NULL);
    close(listener);
    while (connection_count > 0) {
        const connection *own = &connections[--connection_count];
        shutdown(own->socket_id, SHUT_RDWR);
        pthread_join(own->thread, NULL);
        fclose(own->input);
    }
}

void server_send(int socket_id, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t sent =
            send(socket_id, (const char *)data + done, length - done, MSG_NOSIGNAL);
        if (sent <= 0)
            return;
        done += (size_t)sent;
    }
}
