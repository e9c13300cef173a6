/* Comes before every sample's source.
 *
 * ON_CPU chooses the work shape: 1 for a few long work-items that use wide vectors, 0 for
 * many short ones. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#ifdef NO_INLINING /* Oclgrind cannot run what inlining leaves in unoptimized code */
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define CALLED static __attribute__((noinline)) /* for what is long: copies of it would slow the build */
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#if ON_CPU
/* Groups of one also stop Intel's runtime from vectorizing code that is vectors already. */
#define KERNEL kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
#else
#define KERNEL kernel void
#endif

#if defined __x86_64__ || defined __aarch64__
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define PREFETCH(address) (void)0
#endif

#define PREFETCH_ALL(type, address) \
    _Pragma("unroll") for (size_t line_ = 0; line_ < sizeof(type); line_ += 64) PREFETCH((global const uchar *)(address) + line_)

/* A value at any address. Unlike vloadn, this is one instruction on every CPU driver. */
#define UNALIGNED(type) struct __attribute__((packed, may_alias)) { type value; }
#define LOAD(type, address) (((global const UNALIGNED(type) *)(address))->value)
#define STORE(type, address, new_value) (((global UNALIGNED(type) *)(address))->value = (new_value))

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define CONVERT(type, value) PASTE(convert_, type)(value)

/* For code that is written once for any number of LANES. Compilers for CPUs take vectors wider
 * than OpenCL's sixteen; elsewhere a lane is a work-item, and a vector a plain number. */
#ifndef LANES
#define LANES (ON_CPU ? 64 : 1)
#endif
#if LANES > 1
#define VECTOR_OF(type) type __attribute__((ext_vector_type(LANES)))
#define CAST(Type, vector) __builtin_convertvector(vector, Type)
#else
#define VECTOR_OF(type) type
#define CAST(Type, number) ((Type)(number))
#endif
