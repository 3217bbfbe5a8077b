// What the host is, and what this process may use of it.
#ifndef WEFT_DEVICE_CPU_MACHINE_H
#define WEFT_DEVICE_CPU_MACHINE_H

#include "base/text.h"

void machine_name(char *name, size_t capacity);
// Appends what tells apart processors whose code differs.
void machine_describe(struct text *text);

// Within the affinity mask, and the quota of a control group under `root`, as in "/sys/fs/cgroup".
// `membership` is a file like /proc/self/cgroup.
unsigned machine_processors(const char *root, const char *membership);
uint64_t machine_memory_bytes(const char *root, const char *membership);

uint32_t machine_vector_bytes(void);
uint32_t machine_vector_registers(void);

// A host may flush subnormal numbers, trap, or round another way. Kernels do none of these.
typedef uint64_t machine_rounding;

#if defined(__x86_64__)

static inline machine_rounding machine_round_plainly(void) {
    const unsigned plain = 0x1f80, flags = 0x3f;
    unsigned earlier = __builtin_ia32_stmxcsr();
    if ((earlier & ~flags) == plain) return 0;
    __builtin_ia32_ldmxcsr(plain);
    return earlier | (uint64_t)1 << 32;
}

static inline void machine_restore_rounding(machine_rounding earlier) {
    if (earlier) __builtin_ia32_ldmxcsr((unsigned)earlier);
}

static inline void machine_relax(void) {
    __builtin_ia32_pause();
}

#elif defined(__aarch64__)

static inline machine_rounding machine_round_plainly(void) {
    uint64_t earlier;
    __asm__ volatile("mrs %0, fpcr" : "=r"(earlier));
    if (earlier) __asm__ volatile("msr fpcr, xzr");
    return earlier;
}

static inline void machine_restore_rounding(machine_rounding earlier) {
    if (earlier) __asm__ volatile("msr fpcr, %0" : : "r"(earlier));
}

static inline void machine_relax(void) {
    __asm__ volatile("yield");
}

#else
#error "The CPU back end needs x86-64 or AArch64; build with WEFT_CPU=OFF"
#endif

#endif
