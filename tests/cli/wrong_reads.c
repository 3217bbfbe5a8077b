// Preloaded, it stands for a driver that gets the last byte of every result wrong.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <weft/host.h>

wf_status wf_read_typed(wf_dtype pointee, wf_array x, void *buffer, size_t bytes) {
    __typeof__(wf_read_typed) *read = dlsym(RTLD_NEXT, "wf_read_typed");
    wf_status status = read(pointee, x, buffer, bytes);
    ((uint8_t *)buffer)[bytes - 1] ^= 0x41;
    return status;
}
