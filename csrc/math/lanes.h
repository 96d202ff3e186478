/* Lanes: one value for each of several paths, in one SIMD register. All intrinsics live here.

   A lane's result must never depend on its neighbours, or the bits would depend on scheduling.
   `if (any(mask))` may therefore only skip work whose result `mask` discards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#ifdef __AVX512F__
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

#define INLINE static inline __attribute__((always_inline))
/* Keeps rare code out of hot loops. */
#define OUT_OF_LINE static __attribute__((noinline, unused))

typedef float Real __attribute__((vector_size(4 * LANES)));
typedef int32_t Int __attribute__((vector_size(4 * LANES)));
typedef uint32_t Uint __attribute__((vector_size(4 * LANES)));
typedef Int Mask; /* All bits set, or none, as comparisons give it. */

#define FOR_LANES(lane) for (int lane = 0; lane < LANES; lane++)
#define FOR_ACTIVE(lane, mask)                                                                     \
    for (unsigned rest_ = mask_bits(mask), lane; rest_ && (lane = __builtin_ctz(rest_), true);     \
         rest_ &= rest_ - 1)

INLINE Real real(float value) {
    return value - (Real){0};
}
INLINE Int integer(int32_t value) {
    return value + (Int){0};
}
INLINE Mask mask_of(bool value) {
    return integer(-(int32_t)value);
}
INLINE Real to_real(Int value) {
    return __builtin_convertvector(value, Real);
}
INLINE Int truncated(Real value) {
    return __builtin_convertvector(value, Int);
}
INLINE Mask has(Int flags, int32_t bits) {
    return (flags & bits) != 0;
}

INLINE Int lane_numbers(void) {
    Int numbers = {0};
    FOR_LANES (lane)
        numbers[lane] = lane;
    return numbers;
}

/* Bit i is set where lane i is. */
INLINE unsigned mask_bits(Mask mask) {
#if LANES == 16
    return _mm512_movepi32_mask((__m512i)mask);
#elif LANES == 8
    return (unsigned)_mm256_movemask_ps((__m256)mask);
#elif defined(__SSE2__)
    return (unsigned)_mm_movemask_ps((__m128)mask);
#elif defined(__aarch64__)
    return vaddvq_u32((uint32x4_t)(mask & (Int){1, 2, 4, 8}));
#else
    Int bits = mask & (Int){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

INLINE bool any(Mask mask) {
    return mask_bits(mask) != 0;
}

INLINE Int select_int(Mask mask, Int yes, Int no) {
#if LANES == 8
    return (Int)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)mask);
#else
    return (yes & mask) | (no & ~mask);
#endif
}

INLINE Real select_real(Mask mask, Real yes, Real no) {
    return (Real)select_int(mask, (Int)yes, (Int)no);
}

/* `value` where `mask` is set and zero elsewhere, even where `value` is not finite. */
INLINE Real masked(Mask mask, Real value) {
    return (Real)(mask & (Int)value);
}

INLINE Real absolute(Real value) {
    return (Real)((Int)value & INT32_MAX);
}

/* `value`, negated where the sign bit of `sign` is set. */
INLINE Real times_sign(Real value, Real sign) {
    return (Real)((Int)value ^ ((Int)sign & INT32_MIN));
}

#if LANES == 16
#define X86(operation) _mm512_##operation##_ps
#elif LANES == 8
#define X86(operation) _mm256_##operation##_ps
#elif defined(__SSE2__)
#define X86(operation) _mm_##operation##_ps
#endif

/* These two give `b` where either is NaN. */
INLINE Real minimum(Real a, Real b) {
#ifdef X86
    return X86(min)(a, b);
#else
    return select_real(a < b, a, b);
#endif
}

INLINE Real maximum(Real a, Real b) {
#ifdef X86
    return X86(max)(a, b);
#else
    return select_real(a > b, a, b);
#endif
}

INLINE Real square_root(Real value) {
#ifdef X86
    return X86(sqrt)(value);
#elif defined(__aarch64__)
    return (Real)vsqrtq_f32((float32x4_t)value);
#else
    FOR_LANES (lane)
        value[lane] = __builtin_sqrtf(value[lane]);
    return value;
#endif
}

/* a b + c, fused where the hardware can. The compiler is told to fuse nothing else. */
INLINE Real madd(Real a, Real b, Real c) {
#if LANES >= 8
    return X86(fmadd)(a, b, c);
#elif defined(__aarch64__)
    return (Real)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
#else
    return a * b + c;
#endif
}

INLINE Uint reverse_bits(Uint x) {
#if LANES == 8
    const __m256i nibbles = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15));
    const __m256i bytes = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
    x = (Uint)_mm256_shuffle_epi8((__m256i)x, bytes);
    return (Uint)_mm256_shuffle_epi8(_mm256_slli_epi32(nibbles, 4), (__m256i)(x & 0x0f0f0f0fU)) |
           (Uint)_mm256_shuffle_epi8(nibbles, (__m256i)((x >> 4) & 0x0f0f0f0fU));
#elif defined(__aarch64__)
    return (Uint)vrev32q_u8(vrbitq_u8((uint8x16_t)x));
#else
    x = ((x >> 1) & 0x55555555U) | ((x & 0x55555555U) << 1);
    x = ((x >> 2) & 0x33333333U) | ((x & 0x33333333U) << 2);
    x = ((x >> 4) & 0x0f0f0f0fU) | ((x & 0x0f0f0f0fU) << 4);
    x = ((x >> 8) & 0x00ff00ffU) | ((x & 0x00ff00ffU) << 8);
    return (x >> 16) | (x << 16);
#endif
}

/* Moves the lanes that a mask selects to the front, in order. */
typedef struct {
    Int order;     /* The lane that lands in each place. */
    unsigned bits; /* The mask. */
} Packing;

INLINE Packing packing_of(Mask mask) {
    Packing packing = {.bits = mask_bits(mask)};
#if LANES < 16
    uint64_t order = 0;
    for (int lane = LANES - 1; lane >= 0; lane--) {
        uint64_t kept = (packing.bits >> lane) & 1;
        order = (order << (8 * kept)) | (kept * (uint64_t)lane);
    }
#if LANES == 8
    packing.order = (Int)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)order));
#else
    FOR_LANES (lane)
        packing.order[lane] = (int32_t)((order >> (8 * lane)) & 3);
#endif
#endif
    return packing;
}

INLINE Int packed(Int value, Packing packing) {
#if LANES == 16
    return (Int)_mm512_maskz_compress_epi32((__mmask16)packing.bits, (__m512i)value);
#elif LANES == 8
    return (Int)_mm256_permutevar8x32_epi32((__m256i)value, (__m256i)packing.order);
#else
    Int result = {0};
    FOR_LANES (lane)
        result[lane] = value[packing.order[lane]];
    return result;
#endif
}

#define ROW 8 /* How many 32-bit words `load_rows` reads. */

#if LANES >= 8
/* Words `first` to `first` + 3 of eight rows, one word to a register. */
INLINE void transpose_half_rows(const void *const rows[8], int first, __m256 columns[4]) {
    __m256 r[4];
    for (int i = 0; i < 4; i++) {
        r[i] =
            _mm256_loadu2_m128((const float *)rows[i + 4] + first, (const float *)rows[i] + first);
    }
    __m256 low01 = _mm256_unpacklo_ps(r[0], r[1]), high01 = _mm256_unpackhi_ps(r[0], r[1]);
    __m256 low23 = _mm256_unpacklo_ps(r[2], r[3]), high23 = _mm256_unpackhi_ps(r[2], r[3]);
    columns[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    columns[1] = _mm256_shuffle_ps(low01, low23, 0xee);
    columns[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    columns[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}
#endif

/* Reads words `first` to `first` + ROW - 1 of each lane's record into ROW lane values at `out`. */
INLINE void load_rows(const void *const rows[LANES], int first, void *out) {
    Real columns[ROW];
#if LANES == 8
    transpose_half_rows(rows, first, columns);
    transpose_half_rows(rows, first + 4, columns + 4);
#elif LANES == 16
    for (int half = 0; half < ROW; half += 4) {
        __m256 low[4], high[4];
        transpose_half_rows(rows, first + half, low);
        transpose_half_rows(rows + 8, first + half, high);
        for (int i = 0; i < 4; i++)
            columns[half + i] = _mm512_insertf32x8(_mm512_castps256_ps512(low[i]), high[i], 1);
    }
#else
    FOR_LANES (lane) {
        float row[ROW];
        memcpy(row, (const float *)rows[lane] + first, sizeof row);
        for (int i = 0; i < ROW; i++)
            columns[i][lane] = row[i];
    }
#endif
    for (int i = 0; i < ROW; i++)
        memcpy((Real *)out + i, &columns[i], sizeof(Real));
}

/* Reads `words` (a multiple of ROW) of record `index` of a table into as many lane values. */
INLINE void load_records(const void *table, size_t stride, Int index, int words, void *out) {
    if (!any(index != index[0])) {
        for (int i = 0; i < words; i++) {
            int32_t word = 0;
            memcpy(&word, (const char *)table + stride * (size_t)index[0] + sizeof word * i, 4);
            Int broadcast = integer(word);
            memcpy((Int *)out + i, &broadcast, sizeof broadcast);
        }
        return;
    }
    const void *rows[LANES];
    FOR_LANES (lane)
        rows[lane] = (const char *)table + stride * (size_t)index[lane];
    for (int first = 0; first < words; first += ROW)
        load_rows(rows, first, (Real *)out + first);
}

INLINE Int gather_int(const int32_t *table, Int index) {
    Int result = {0};
    FOR_LANES (lane)
        result[lane] = table[index[lane]];
    return result;
}

/* One 32-bit `field` of record `index` of a table. */
#define GATHER(table, field, index)                                                                \
    gather_int((const int32_t *)&(table)->field, (index) * (int32_t)(sizeof *(table) / 4))

INLINE float sum_of_lanes(Real values) {
    float sum = 0;
    FOR_LANES (lane)
        sum += values[lane];
    return sum;
}

/* `value`, with the first active lane's copied into the inactive ones: always safe as an index. */
INLINE Int fill_inactive(Int value, Mask active) {
    return select_int(active, value, integer(value[__builtin_ctz(mask_bits(active))]));
}

/* Flushes denormals to zero, as Embree asks, whatever mode the calling thread was in.
   Returns the mode to give back to `leave_float_mode`. */
INLINE unsigned enter_float_mode(void) {
#ifdef __SSE2__
    unsigned before = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return before;
#elif defined(__aarch64__)
    uint64_t before = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(before));
    /* Bit 24 flushes. With the rest clear, it rounds to nearest and traps nothing. */
    __asm__ volatile("msr fpcr, %0" : : "r"(UINT64_C(1) << 24) : "memory");
    return (unsigned)before;
#else
    return 0;
#endif
}

INLINE void leave_float_mode(unsigned before) {
#ifdef __SSE2__
    _mm_setcsr(before);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)before) : "memory");
#else
    (void)before;
#endif
}
