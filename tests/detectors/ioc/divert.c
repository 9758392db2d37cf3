/* ADEiger's ports are fixed, and one needs root. This connect, which takes the C library's place
 * in the whole IOC, libzmq included, leads them to the mock's. JF_EIGER_PORTS lists those. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The label spares us glibc's declaration, whose argument is a union. */
int diverted_connect(int socket_id, const struct sockaddr *address,
                     socklen_t length) __asm__("connect");

/* 0 for a port of the detector's that has no stand-in. */
static uint16_t stand_in_for(uint16_t port)
{
    static const uint16_t fixed[] = {80, 9999, 31001};
    unsigned short mock[] = {0, 0, 0};
    const char *list = getenv("JF_EIGER_PORTS");
    sscanf(list ? list : "", "%hu %hu %hu", &mock[0], &mock[1], &mock[2]);
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        if (port == fixed[i])
            return mock[i];
    return port;
}

int diverted_connect(int socket_id, const struct sockaddr *address, socklen_t length)
{
    struct sockaddr_in target;
    if (address->sa_family != AF_INET || length < sizeof target)
        return (int)syscall(SYS_connect, socket_id, address, length);
    memcpy(&target, address, sizeof target);
    const uint16_t asked = ntohs(target.sin_port), port = stand_in_for(asked);
    if (port == 0 && asked != 0) {
        errno = ECONNREFUSED;
        return -1;
    }
    target.sin_port = htons(port);
    return (int)syscall(SYS_connect, socket_id, &target, sizeof target);
}
