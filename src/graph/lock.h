// One lock guards all nodes. A thread may take it again while it holds it.
#ifndef WEFT_GRAPH_LOCK_H
#define WEFT_GRAPH_LOCK_H

#include <stdbool.h>

void graph_lock(void);
void graph_unlock(void);

// The holder's own, which it finds as it left it after a pause. It spares a thread-local access.
extern void *graph_holder;

// Lets go of the lock, however often it was taken, around slow work that touches no node.
struct graph_pause {
    unsigned depth;
    void *holder;
};

struct graph_pause graph_pause(void);
void graph_resume(struct graph_pause pause);

// Pauses until another thread has cleared the flag with graph_clear.
void graph_await(const bool *flag);
void graph_clear(bool *flag);

#endif
