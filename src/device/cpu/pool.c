#include "device/cpu/pool.h"

#include "base/memory.h"
#include "device/clock.h"
#include "device/cpu/machine.h"
#include "device/threads.h"

#include <sched.h>
#include <string.h>

enum {
    LINE_BYTES = 64,
    JOBS_PER_TICKET = 16,
    // Handing work to another thread costs some microseconds, and its caches.
    MAX_DIRECT_NANOSECONDS = 20 * 1000,
    MAX_LONE_DIRECT_NANOSECONDS = 2 * 1000 * 1000, // where there is no other processor
    SHARE_NANOSECONDS = 8 * 1000,
    CLAIM_NANOSECONDS = 40 * 1000,
    SPIN_MICROSECONDS = 300, // waking a thread takes about 50
    HELP_MICROSECONDS = 5 * 1000,
    LOCK_TRIES = 200,
};

#define NO_TICKET UINT64_MAX

struct job {
    struct cpu_work work;
    struct interval *time;
    char *scratch; // of the first seat
    uint64_t seat_bytes;
    uint64_t ticket;
    uint64_t claim; // items that a thread takes at once
    unsigned shares, workers;
    bool has_started, is_claimed;
    struct job *next;
    _Alignas(16) char settings[];
};

// A seat has the same part of each job's items, which then tend to be in its caches. A thread that
// is done with its own goes on to the others'.
struct seat {
    _Atomic uint64_t next;
    uint64_t end;
    struct pool *pool;
    pthread_t thread;
    bool has_thread;
    char apart[2 * LINE_BYTES];
};

// Queued jobs may still use the smaller ones before it.
struct scratch {
    struct scratch *smaller;
    uint64_t seat_bytes;
};

struct pool {
    struct tickets *tickets;
    unsigned threads;
    struct scratch *scratch;
    unsigned open_jobs; // that no ticket covers

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed, stand_in_is_needed;
    struct job *first, *last;
    _Atomic uint64_t turn;          // counts the changes of `first`
    _Atomic uint64_t oldest_ticket; // of `first`, or NO_TICKET
    unsigned sleepers;
    bool first_seat_is_taken;
    bool is_closing;
    // The first is a waiting thread's. Its own thread stands in for the jobs that such a one shuns.
    struct seat seats[];
};

static void lock(struct pool *pool) {
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (pthread_mutex_trylock(&pool->lock) == 0) return;
        machine_relax();
    }
    pthread_mutex_lock(&pool->lock);
}

static void unlock(struct pool *pool) {
    pthread_mutex_unlock(&pool->lock);
}

static bool needs_stand_in(const struct pool *pool, const struct job *job) {
    return job->work.may_run_long || pool->threads == 1;
}

// ---- Running jobs, with the lock ----

static void announce(struct pool *pool) {
    pool->oldest_ticket = pool->first ? pool->first->ticket : NO_TICKET;
    pool->turn++;
    if (pool->sleepers) pthread_cond_broadcast(&pool->changed);
    if (pool->first && needs_stand_in(pool, pool->first))
        pthread_cond_signal(&pool->stand_in_is_needed);
}

static void start(struct pool *pool, struct job *job) {
    uint64_t each = job->work.items / job->shares, spare = job->work.items % job->shares, end = 0;
    for (unsigned i = 0; i < job->shares; i++) {
        atomic_store_explicit(&pool->seats[i].next, end, memory_order_relaxed);
        pool->seats[i].end = end += each + (i < spare);
    }
    job->has_started = true;
    if (job->time) job->time->start = clock_microseconds();
}

// False if it stopped at the deadline, which may be 0 for none.
static bool run_items(struct pool *pool, const struct job *job, unsigned seat, double deadline) {
    for (unsigned i = 0; i < job->shares; i++) {
        struct seat *share = &pool->seats[(seat + i) % job->shares];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            uint64_t first =
                atomic_fetch_add_explicit(&share->next, job->claim, memory_order_relaxed);
            if (first >= share->end) break;
            job->work.run(job->settings, first, MIN(first + job->claim, share->end),
                          job->scratch + seat * job->seat_bytes);
            if (deadline > 0 && clock_microseconds() > deadline) return false;
        }
    }
    return true;
}

// Joins the first job, if that has items left. Drops the lock meanwhile.
static bool join(struct pool *pool, unsigned seat, double deadline) {
    struct job *job = pool->first;
    if (!job || job->is_claimed || seat >= MAX(job->shares, 2)) return false;
    if (!job->has_started) start(pool, job);
    job->workers++;
    pool->first_seat_is_taken |= seat == 0;
    unlock(pool);
    machine_rounding rounding = machine_round_plainly();
    bool is_claimed = run_items(pool, job, seat, deadline);
    machine_restore_rounding(rounding);
    lock(pool);
    pool->first_seat_is_taken &= seat != 0;
    job->is_claimed |= is_claimed;
    if (--job->workers > 0 || !job->is_claimed) return true;
    if (job->time) job->time->end = clock_microseconds();
    pool->first = job->next;
    mem_free(job);
    announce(pool);
    return true;
}

// Until the first job is another, or the deadline, which may be 0 for none.
static void await_turn(struct pool *pool, double deadline) {
    uint64_t turn = pool->turn;
    unlock(pool);
    double end = clock_microseconds() + SPIN_MICROSECONDS;
    for (unsigned spins = 1; pool->turn == turn; spins++) {
        machine_relax();
        if (spins % 64) continue;
        if (clock_microseconds() > end) break;
        sched_yield();
    }
    lock(pool);
    if (pool->turn != turn) return;
    pool->sleepers++;
    if (deadline > 0) {
        struct timespec limit;
        clock_gettime(CLOCK_REALTIME, &limit);
        long nanoseconds = limit.tv_nsec + HELP_MICROSECONDS * 1000L;
        limit =
            (struct timespec){limit.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_cond_timedwait(&pool->changed, &pool->lock, &limit);
    } else {
        pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pool->sleepers--;
}

static void *work(void *argument) {
    struct seat *seat = argument;
    struct pool *pool = seat->pool;
    unsigned number = (unsigned)(seat - pool->seats);
    lock(pool);
    while (!pool->is_closing) {
        if (number > 0) {
            if (!join(pool, number, 0)) await_turn(pool, 0);
        } else if (!pool->first || !needs_stand_in(pool, pool->first) || !join(pool, 0, 0)) {
            pthread_cond_wait(&pool->stand_in_is_needed, &pool->lock);
        }
    }
    unlock(pool);
    return NULL;
}

void pool_help(struct pool *pool, uint64_t ticket) {
    double deadline = clock_microseconds() + HELP_MICROSECONDS;
    lock(pool);
    while (pool->oldest_ticket <= ticket && clock_microseconds() < deadline)
        if (pool->first_seat_is_taken || needs_stand_in(pool, pool->first) ||
            !join(pool, 0, deadline))
            await_turn(pool, deadline);
    unlock(pool);
}

// ---- Adding jobs ----

static wf_status reserve_scratch(struct pool *pool, uint64_t bytes) {
    if (pool->scratch && bytes <= pool->scratch->seat_bytes) return WF_OK;
    uint64_t seat_bytes = 4096;
    while (seat_bytes < bytes) seat_bytes *= 2;
    struct scratch *larger = mem_alloc(sizeof *larger + LINE_BYTES + seat_bytes * pool->threads);
    if (!larger) return WF_ERROR_MEMORY;
    *larger = (struct scratch){pool->scratch, seat_bytes};
    pool->scratch = larger;
    return WF_OK;
}

static char *first_scratch(const struct pool *pool) {
    char *start = (char *)(pool->scratch + 1);
    return start + (-(uintptr_t)start & (LINE_BYTES - 1));
}

// A job runs to its end on any one thread, so only the first must start.
static wf_status start_threads(struct pool *pool, const struct job *job) {
    unsigned first = !needs_stand_in(pool, job);
    for (unsigned i = first; i < MAX(job->shares, first + 1); i++) {
        struct seat *seat = &pool->seats[i];
        if (!seat->has_thread) seat->has_thread = thread_start(&seat->thread, work, seat);
    }
    if (pool->seats[first].has_thread) return WF_OK;
    return error_set(WF_ERROR_MEMORY, "the system refused to start a thread");
}

static void run_directly(struct pool *pool, const struct cpu_work *work, struct interval *time) {
    if (time) time->start = clock_microseconds();
    machine_rounding rounding = machine_round_plainly();
    work->run(work->settings, 0, work->items, first_scratch(pool));
    machine_restore_rounding(rounding);
    if (time) time->end = clock_microseconds();
}

static wf_status enqueue(struct pool *pool, const struct cpu_work *work, struct interval *time) {
    struct job *job = mem_alloc(sizeof *job + work->settings_bytes);
    if (!job) return WF_ERROR_MEMORY;
    double items = (double)work->items;
    double shares = work->may_run_long ? items : MIN(work->nanoseconds / SHARE_NANOSECONDS, items);
    *job = (struct job){.work = *work,
                        .time = time,
                        .scratch = first_scratch(pool),
                        .seat_bytes = pool->scratch->seat_bytes,
                        .ticket = pool->tickets->issued + 1,
                        .shares = (unsigned)MAX(MIN(shares, pool->threads), 1)};
    double claim = items * CLAIM_NANOSECONDS / MAX(work->nanoseconds, 1);
    job->claim = (uint64_t)MAX(job->shares > 1 ? MIN(claim, items / job->shares / 4) : items, 1);
    memcpy(job->settings, work->settings, work->settings_bytes);
    wf_status status = start_threads(pool, job);
    if (status != WF_OK) {
        mem_free(job);
        return status;
    }
    lock(pool);
    *(pool->first ? &pool->last->next : &pool->first) = job;
    pool->last = job;
    if (pool->first == job) announce(pool);
    unlock(pool);
    if (++pool->open_jobs == JOBS_PER_TICKET) pool_submit(pool);
    return WF_OK;
}

wf_status pool_add(struct pool *pool, const struct cpu_work *work, struct interval *time) {
    TRY(reserve_scratch(pool, work->scratch_bytes));
    double most = pool->threads > 1 ? MAX_DIRECT_NANOSECONDS : MAX_LONE_DIRECT_NANOSECONDS;
    if (work->may_run_long || work->nanoseconds > most || pool->oldest_ticket != NO_TICKET)
        return enqueue(pool, work, time);
    run_directly(pool, work, time);
    return WF_OK;
}

void pool_submit(struct pool *pool) {
    pool->tickets->issued += pool->open_jobs > 0;
    pool->open_jobs = 0;
}

void pool_poll(struct pool *pool) {
    uint64_t before_oldest = pool->oldest_ticket - 1;
    pool->tickets->finished = MIN(before_oldest, pool->tickets->issued);
}

// ---- A pool's life ----

void pool_forget_threads(struct pool *pool) {
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pthread_cond_init(&pool->stand_in_is_needed, NULL);
    pool->sleepers = 0;
    for (unsigned i = 0; i < pool->threads; i++) pool->seats[i] = (struct seat){.pool = pool};
}

struct pool *pool_create(unsigned threads, struct tickets *tickets) {
    struct pool *pool = mem_zeroed(1, sizeof *pool + threads * sizeof(struct seat));
    if (!pool) return NULL;
    pool->tickets = tickets;
    pool->threads = threads;
    atomic_init(&pool->oldest_ticket, NO_TICKET);
    pool_forget_threads(pool);
    return pool;
}

void pool_destroy(struct pool *pool) {
    while (pool->oldest_ticket != NO_TICKET) pool_help(pool, NO_TICKET - 1);
    lock(pool);
    pool->is_closing = true;
    announce(pool);
    pthread_cond_signal(&pool->stand_in_is_needed);
    unlock(pool);
    for (unsigned i = 0; i < pool->threads; i++)
        if (pool->seats[i].has_thread) pthread_join(pool->seats[i].thread, NULL);
    for (struct scratch *scratch; (scratch = pool->scratch); mem_free(scratch))
        pool->scratch = scratch->smaller;
    pthread_cond_destroy(&pool->changed);
    pthread_cond_destroy(&pool->stand_in_is_needed);
    pthread_mutex_destroy(&pool->lock);
    mem_free(pool);
}
