#ifndef JF_TESTS_HOST_STALL_H
#define JF_TESTS_HOST_STALL_H

enum { STALLED_QUEUE = 777 };
#define STALL_NOTICE "A monitor is held up"

#endif
