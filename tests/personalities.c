/* Devices that the meddler can play, as their documents, sources and owners' reports describe them.
 * The first device of the real driver runs the kernels. */

enum { DISCRETE = 1, REFUSES_READ_ONLY = 2, TAGS_HANDLES = 4, ODD_REFUSALS = 8, UNAVAILABLE = 16, NO_COMPILER = 32 };
enum { OUT_OF_ORDER = 1, PROFILING = 2 };

#define ATOMICS "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics"

static const struct personality {
    const char *mode, *platform, *name, *version, *driver, *extensions;
    size_t group_size, kernel_group_size;
    cl_uint alignment_bits;
    cl_ulong local_memory, queue_properties;
    int traits;
} personalities[] = {
    /* compute-runtime's buffer.cpp takes read-only memory only with flags that promise not to write. */
    {"intel gpu", "Intel(R) OpenCL Graphics", "Intel(R) Iris(R) Xe Graphics", "OpenCL 3.0 NEO ", "24.35.30872", ATOMICS,
     512, 256, 1024, 64 << 10, OUT_OF_ORDER | PROFILING, REFUSES_READ_ONLY},
    /* Android tags the top byte of heap pointers. */
    {"mali", "ARM Platform", "Mali-T720", "OpenCL 1.2 v1.r18p0", "1.2", ATOMICS,
     256, 64, 1024, 32 << 10, OUT_OF_ORDER | PROFILING, TAGS_HANDLES},
    {"apple", "Apple", "Apple M1", "OpenCL 1.2 ", "1.2 1.0", ATOMICS, 256, 256, 32768, 32 << 10, PROFILING, ODD_REFUSALS},
    {"rocm", "AMD Accelerated Parallel Processing", "gfx1030", "OpenCL 2.0 ", "3602.0 (HSA1.1,LC)", ATOMICS " cl_khr_fp64",
     256, 256, 2048, 64 << 10, PROFILING, DISCRETE},
    {"discrete", "NVIDIA CUDA", "A discrete GPU", "OpenCL 3.0 CUDA", "580.65", ATOMICS " cl_khr_fp64",
     1024, 256, 4096, 48 << 10, OUT_OF_ORDER | PROFILING, DISCRETE},
    {"opencl 1.1", "Clover", "AMD CAICOS", "OpenCL 1.1 Mesa 22.3.6", "22.3.6", ATOMICS, 256, 256, 32768, 32 << 10, PROFILING, DISCRETE},
    {"unavailable", "Stand-in", "A busy GPU", "OpenCL 1.2", "1", ATOMICS, 256, 256, 1024, 32 << 10, PROFILING, UNAVAILABLE},
    {"no compiler", "Stand-in", "A bare GPU", "OpenCL 1.2", "1", ATOMICS, 256, 256, 1024, 32 << 10, PROFILING, NO_COMPILER},
    {"no profiling", "Stand-in", "An untimed GPU", "OpenCL 1.2", "1", ATOMICS, 256, 256, 1024, 32 << 10, 0, 0},
}, *played;

static cl_device_id played_device;

#define HAS(trait) (played && played->traits & (trait))
#define TAG(handle) ((handle) | (HAS(TAGS_HANDLES) ? (uintptr_t)0xB4 << 56 : 0))
#define UNTAG(handle) (HAS(TAGS_HANDLES) ? (handle) << 8 >> 8 : (handle))

/* Info. These return 1 where the real driver is to answer. */

#define INFO size_t room, void *value, size_t *size
#define NUMBER(type, ...) return answer(&(type){__VA_ARGS__}, sizeof(type), room, value, size)
#define TEXT(text) return answer(text, strlen(text) + 1, room, value, size)

static int answer(const void *bytes, size_t length, INFO) {
    if (value && room < length) return -30;
    if (value) memcpy(value, bytes, length);
    if (size) *size = length;
    return 0;
}

static int platform_info(cl_uint name, INFO) {
    if (name == 0x0901) TEXT(played->version);
    if (name == 0x0902) TEXT(played->platform);
    return 1;
}

static int device_info(cl_uint name, INFO) {
    typedef size_t triple[3];
    switch (name) {
    case 0x1000: NUMBER(cl_ulong, 4); /* a GPU */
    case 0x1004: NUMBER(size_t, played->group_size);
    case 0x1005: NUMBER(triple, played->group_size, played->group_size, played->group_size);
    case 0x1019: NUMBER(cl_uint, played->alignment_bits);
    case 0x1023: NUMBER(cl_ulong, played->local_memory);
    case 0x1027: NUMBER(cl_bool, !HAS(UNAVAILABLE));
    case 0x1028: NUMBER(cl_bool, !HAS(NO_COMPILER));
    case 0x102A: NUMBER(cl_ulong, played->queue_properties);
    case 0x102B: TEXT(played->name);
    case 0x102D: TEXT(played->driver);
    case 0x102F: TEXT(played->version);
    case 0x1030: TEXT(played->extensions);
    case 0x1035: NUMBER(cl_bool, !HAS(DISCRETE));
    }
    cl_uint last_key = !strncmp(played->version, "OpenCL 1.1", 10) ? 0x103D : played->version[7] == '1' ? 0x1049 : -1;
    return name <= last_key ? 1 : HAS(ODD_REFUSALS) ? -59 : -30;
}

static int work_group_info(cl_uint name, INFO) {
    if (name == 0x11B0) NUMBER(size_t, played->kernel_group_size);
    return 1;
}

/* Memory */

enum { READ_ONLY = 4, USE_HOST_PTR = 8, COPY_HOST_PTR = 32, HOST_READ_ONLY = 256, HOST_NO_ACCESS = 512, MOST_COPIES = 256 };

long bytes_in, bytes_out, bytes_filled; /* across a discrete device's bus; tests read these */

static int is_writable(void *address) {
    int ends[2] = {-1, -1};
    int can = !pipe(ends) && write(ends[1], address, 1) == 1 && read(ends[0], address, 1) == 1;
    close(ends[0]), close(ends[1]);
    return can;
}

static int refuses_memory(cl_mem_flags flags, size_t size, void *host) {
    int is_promised = flags & READ_ONLY && flags & (HOST_READ_ONLY | HOST_NO_ACCESS);
    return HAS(REFUSES_READ_ONLY) && flags & USE_HOST_PTR && ((uintptr_t)host | size) % 64 == 0 && !is_promised && !is_writable(host);
}

/* A discrete device works on a copy of a host array, which only a mapping brings back. */
static struct copy {
    cl_mem buffer;
    char *host;
    size_t mapped_bytes;
} copies[MOST_COPIES];

static struct copy *copy_of(cl_mem buffer) {
    for (int i = 0; i < MOST_COPIES; i++)
        if (copies[i].buffer == buffer) return &copies[i];
    return NULL;
}

static void note_copy(cl_mem buffer, char *host) {
    struct copy *copy = copy_of(buffer) ?: host ? copy_of(0) : NULL;
    if (copy) *copy = (struct copy){host ? buffer : 0, host};
}

/* New memory there holds whatever it held before. */
static cl_mem create_discrete(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    void *rubbish = host ? NULL : memset(malloc(size), 0xA5, size);
    cl_mem buffer = REAL(clCreateBuffer)(context, flags & ~USE_HOST_PTR | COPY_HOST_PTR, size, host ?: rubbish, status);
    free(rubbish);
    bytes_in += host ? size : 0;
    if (buffer) note_copy(buffer, flags & USE_HOST_PTR ? host : NULL);
    return buffer;
}

static void *map_copy(cl_command_queue queue, struct copy *copy, size_t offset, size_t size, cl_uint waits, const cl_event *list, cl_event *event, cl_int *status) {
    bytes_out += copy->mapped_bytes = size;
    *status = REAL(clEnqueueReadBuffer)(queue, copy->buffer, 0, offset, size, copy->host + offset, waits, list, event);
    return copy->host + offset;
}

static cl_int unmap_copy(cl_command_queue queue, struct copy *copy, char *mapped, cl_uint waits, const cl_event *list, cl_event *event) {
    bytes_in += copy->mapped_bytes;
    return REAL(clEnqueueWriteBuffer)(queue, copy->buffer, 0, mapped - copy->host, copy->mapped_bytes, mapped, waits, list, event);
}
