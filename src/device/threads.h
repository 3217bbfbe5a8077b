// Helper threads. None outlives the call that starts it.
#ifndef WEFT_DEVICE_THREADS_H
#define WEFT_DEVICE_THREADS_H

#include <pthread.h>
#include <stdbool.h>

// The thread takes none of the program's signals. False, with no error recorded, if there is none.
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

// The processors that this process may run on.
unsigned thread_processors(void);

#endif
