#include "kernels/kernels.h"

extern const Kernels kernels_baseline, kernels_avx2, kernels_avx512;

#if defined(GTLAB_HAS_avx2) || defined(GTLAB_HAS_avx512)
#include <cpuid.h>

static bool has_all(unsigned features, unsigned wanted) {
    return (features & wanted) == wanted;
}

/* Whether the processor has AVX2 and these other features of CPUID's leaf 7, and the system saves
   these registers. Together they are what setup.py compiles with. __builtin_cpu_supports would do,
   but with zig's runtime library it finds nothing. */
static bool can_run(unsigned extended, unsigned registers) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_FMA | bit_POPCNT))
        return false;
    /* NOLINTNEXTLINE(portability-no-assembler): its intrinsic needs a compiler flag. */
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return has_all(a, registers) && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
           has_all(b, bit_AVX2 | bit_BMI | bit_BMI2 | extended);
}

enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xe6 }; /* Bits of XCR0. */
#endif

int usable_kernels(const Kernels *usable[MAX_INSTRUCTION_SETS]) {
    int count = 0;
#ifdef GTLAB_HAS_avx512
    if (can_run(bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL, AVX512_REGISTERS))
        usable[count++] = &kernels_avx512;
#endif
#ifdef GTLAB_HAS_avx2
    if (can_run(0, AVX_REGISTERS)) usable[count++] = &kernels_avx2;
#endif
#ifdef GTLAB_HAS_baseline
    usable[count++] = &kernels_baseline;
#endif
    return count;
}
