/* Runs one of the example IOCs on loopback, and any workers beside it. They end when the test does.
 */
#ifndef JF_TESTS_IOC_H
#define JF_TESTS_IOC_H

#include <sys/types.h>

#include "support/files.h"

typedef enum ioc_kind { STANDALONE_IOC, PLUGIN_IOC } ioc_kind;

/* False, after reporting one skip, where that IOC is not built. */
bool have_ioc(ioc_kind kind);
/* For a plan: the checks that need the plugin's IOC, or else one skip. */
int with_plugin(int checks);
/* `commands` run between the example's own and iocInit. Returns when the settings are written. */
void ioc_start(ioc_kind kind, const char *commands);
/* The same for a file of iocBoot/examples. Its simulator's files go to the scratch folder. */
void ioc_start_example(ioc_kind kind, const char *name);
/* Another IOC that holds the plugin at JF:Ana1:. `commands` are all that run before iocInit, in the
 * plugin example's folder. */
void ioc_start_program(test_path program, const char *commands);
/* Exits the IOC's shell. True if it ended with status 0; otherwise its log is shown. */
bool ioc_stop(void);
/* Everything that the IOC has printed. */
test_path ioc_log(void);
void ioc_show_log(void);
/* Shows the logs and fails the test. After testAbort the harness would stop before it read them. */
_Noreturn void ioc_abort(const char *format, ...) __attribute__((format(printf, 1, 2)));
double ioc_resident_megabytes(void);
pid_t ioc_pid(void);

enum { MOST_WORKERS = 4 };
/* Before ioc_start: from now on all IOCs keep their ports, and find each other and that many
 * workers. These are stand-alone IOCs, numbered from 1, with the prefixes JF:W1- and so on. */
void ioc_plan_workers(int count);
/* Does not wait for it. */
void worker_start(int number);
bool worker_stop(int number);
/* For SIGKILL it waits for the end. */
void worker_signal(int number, int signal_number);

#endif
