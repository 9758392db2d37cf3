/* A detector IOC that serves its frames with NDPluginPva, and the workers that subscribe to them.
 */
#ifndef JF_TESTS_CLUSTER_H
#define JF_TESTS_CLUSTER_H

#include "support/ioc/replay.h"

#define CLUSTER_IMAGE "JF:Pva1:Image"

/* Its own plugin takes no frames, and the server loses none on its way in. */
void detector_start(void);
/* Returns when it takes writes. Its queues hold a whole series. */
void worker_join(int number);
/* Writes "Name=Value" words, with the worker's prefix before the first name. */
void worker_set(int number, const char *format, ...) __attribute__((format(__printf__, 2, 3)));
double worker_get(int number, const char *name);
/* Waits until a PV's text or label holds `words`; if it never does, it is shown. */
bool pv_comes_to_say(const char *name, const char *words);
bool pv_comes_to_equal(const char *name, double value);
/* An empty group takes every frame. Returns when frames can come. */
void worker_subscribe(int number, const char *group);

#endif
