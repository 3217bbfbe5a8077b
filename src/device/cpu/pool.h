// The CPU's queue, and the threads that work it off. One job runs at a time, on as many threads as
// it repays. A thread that waits for the queue is one of them.
#ifndef WEFT_DEVICE_CPU_POOL_H
#define WEFT_DEVICE_CPU_POOL_H

#include "device/backend.h"
#include "device/cpu/native.h"

struct pool;

// No thread starts before a job needs it.
struct pool *pool_create(unsigned threads, struct tickets *tickets);
void pool_destroy(struct pool *pool);        // of an idle one
void pool_forget_threads(struct pool *pool); // likewise, in the child of a fork

// These three need the device's lock. Small work runs at once if nothing is queued.
// `time`, if given, is filled in when the work has run.
wf_status pool_add(struct pool *pool, const struct cpu_work *work, struct interval *time);
void pool_submit(struct pool *pool);
void pool_poll(struct pool *pool);

// Works or sleeps until the ticket has finished, or for some milliseconds.
void pool_help(struct pool *pool, uint64_t ticket);

#endif
