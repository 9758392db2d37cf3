/* Makes the engine's calls for memory, threads and the GPU fail on demand, and keeps account of
 * what they gave it.
 *
 * The library has no hooks. A test that uses this folder is linked with the library's objects, in
 * which the Makefile has diverted each function that is named by DIVERTS. */
#ifndef JF_TESTS_SABOTEUR_H
#define JF_TESTS_SABOTEUR_H

#include "base/base.h"

/* Declares diverted_<name>, which the engine then calls in place of <name>. */
#define SPELT(name) #name
#define DIVERTS_AS(name, symbol) __typeof__(name) diverted_##name __asm__("__wrap_" SPELT(symbol))
#define DIVERTS(name) DIVERTS_AS(name, name)

enum { SITE_DEPTH = 24, MOST_SITES = 2048 };

typedef enum call_kind { HOST_CALL, GPU_CALL } call_kind;

/* Calls that came by the same way through the program. */
typedef struct call_site {
    uint64_t key;
    const char *name;
    int calls, depth;
    void *stack[SITE_DEPTH];
} call_site;

typedef struct census {
    size_t count;
    call_site sites[MOST_SITES];
} census;

typedef struct sabotage {
    call_kind kind;
    census *survey; /* to be filled with the calls of that kind; or NULL */
    uint64_t key;   /* of the site that is to fail; 0 for any */
    int passes;     /* calls that succeed there first; negative for all of them */
    bool lasts;     /* every later call of the kind fails too */
} sabotage;

JF_BEGIN_C

/* The account runs from the first of these to the second, which returns what was not given back. */
void open_account(void);
size_t close_account(void);

void start_sabotage(sabotage next);
bool sabotage_has_struck(void);
void end_sabotage(void);

/* For the diverted functions. */
bool must_fail(call_kind kind, const char *name);
void note_taken(const void *resource);
void note_returned(const void *resource);
/* free, for what the engine has allocated. */
void free_for_engine(void *memory);

/* While this is on, the CPU plays the part of a GPU with several slots: see stand_in.c. */
void use_stand_in_gpu(bool is_on);
/* Runs a kernel that writes to no memory, after which this process has no GPU. */
bool wreck_cuda(void);

JF_END_C

#endif
