/* The example IOC with the additions of tests/faulty_ioc. JF:Ana1: takes its arrays from there. */
#ifndef JF_TESTS_MAKER_H
#define JF_TESTS_MAKER_H

#include "faulty_ioc/made_array.h"
#include "support/ioc/pvs.h"

/* As have_ioc and ioc_start. */
bool have_maker(void);
void maker_start(const char *commands);

/* Each array gets the next id, unless it is given another. */
made_array array_of(jf_frame frame);
/* These return when the array's results are out. */
void maker_send(made_array array, const void *data);
void maker_send_frame(jf_frame frame);

/* The nth allocation from now by the plugin's C++ throws; 0 is none. */
void maker_fail_allocation(int n);
/* Whether it has, and ends the request. */
bool maker_allocation_failed(void);

#endif
