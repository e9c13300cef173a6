/* Comes before every sample's source.
 *
 * ON_CPU chooses the work shape: 1 for a few long work-items that use wide vectors, 0 for
 * many short ones. */

#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#if ON_CPU
/* Groups of one also stop Intel's runtime from vectorizing code that is vectors already. */
#define KERNEL kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
#else
#define KERNEL kernel void
#endif

#if ON_CPU
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define PREFETCH(address)
#endif

/* A value at any address. Unlike vloadn, this is one instruction on every CPU driver. */
#define UNALIGNED(type) struct __attribute__((packed, may_alias)) { type value; }
#define LOAD(type, address) (((global const UNALIGNED(type) *)(address))->value)
#define STORE(type, address, new_value) (((global UNALIGNED(type) *)(address))->value = (new_value))

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define CONVERT(type, value) PASTE(convert_, type)(value)
#define REINTERPRET(type, value) PASTE(as_, type)(value)

/* Whether a vector has any bit set. PoCL's any() takes the lanes one by one. */
INLINE bool any_of_16(uchar16 bytes) { return as_ulong2(bytes).x | as_ulong2(bytes).y; }
