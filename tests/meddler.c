/* A stand-in for the OpenCL library that passes calls on to a real driver. It counts live objects,
 * can fail any call, and can play a lesser driver or one of personalities.c. meddler.py appends a
 * function for each call. */

static void *loader;

#define REAL(call) ((__typeof__(call) *)dlsym(loader, #call))

#include "personalities.c"

/* Tests read and set these. */
long live, bad_releases, calls_until_failure;
int failure_code, hides_argument_info, has_small_memory, corrupts_reads, forgets_releases, crashes, hangs, waits_in_release;

static cl_command_queue latest_queue;

enum { SMALL_MEMORY = 1 << 20 };

static void *objects;
static pthread_mutex_t objects_lock = PTHREAD_MUTEX_INITIALIZER;

static int compare(const void *a, const void *b) { return (a > b) - (a < b); }

static void created(uintptr_t handle) {
    pthread_mutex_lock(&objects_lock);
    live += tsearch((void *)handle, &objects, compare) != NULL;
    pthread_mutex_unlock(&objects_lock);
}

/* Whether the release may go on to the driver. */
static int releasing(uintptr_t handle) {
    if (forgets_releases) return 0;
    pthread_mutex_lock(&objects_lock);
    int is_known = tdelete((void *)handle, &objects, compare) != NULL;
    if (is_known) live--;
    else bad_releases++;
    pthread_mutex_unlock(&objects_lock);
    return is_known;
}

static cl_int injected(void) {
    return calls_until_failure > 0 && __atomic_sub_fetch(&calls_until_failure, 1, __ATOMIC_SEQ_CST) == 0 ? failure_code : 0;
}

void hang(void) { for (;;) sleep(1); }

/* BEFORE_x may set `refusal` to fail a call, INSTEAD_x may set `result` in the driver's place, and
 * AFTER_x may change the answer. */
#define BEFORE_clGetKernelArgInfo if (hides_argument_info) refusal = -19;
#define BEFORE_clCreateBuffer if (has_small_memory && size > SMALL_MEMORY) refusal = -61; if (refuses_memory(flags, size, host_ptr)) refusal = -6;
#define BEFORE_clEnqueueReadBuffer blocking |= corrupts_reads; bytes_out += size;
#define BEFORE_clEnqueueWriteBuffer bytes_in += size;
#define BEFORE_clEnqueueFillBuffer bytes_filled += size;
#define BEFORE_clBuildProgram if (crashes) abort();
#define BEFORE_clCreateSampler if (hangs && fork()) sleep(600); else if (hangs) sleep(20), _exit(0); /* its child keeps our streams open */
#define AFTER_clEnqueueReadBuffer if (corrupts_reads) *(char *)ptr ^= 1;
#define AFTER_clGetDeviceInfo if (has_small_memory && name == 0x1010 && value) *(uint64_t *)value = SMALL_MEMORY;

/* NVIDIA's driver waits for running kernels in the release of a buffer. */
#define AFTER_clEnqueueNDRangeKernel latest_queue = queue;
#define BEFORE_clReleaseMemObject if (waits_in_release && latest_queue) REAL(clFinish)(latest_queue); note_copy(memory, NULL);

#define AFTER_clGetDeviceIDs if (played && devices && !played_device) played_device = *devices;
#define INSTEAD_clGetPlatformInfo if (played && (result = platform_info(name, room, value, size)) < 1) {} else
#define INSTEAD_clGetDeviceInfo if (played && device == played_device && (result = device_info(name, room, value, size)) < 1) {} else
#define INSTEAD_clGetKernelWorkGroupInfo if (played && (result = work_group_info(name, room, value, size)) < 1) {} else
#define BEFORE_clEnqueueNDRangeKernel if (played && local && *local > played->kernel_group_size) refusal = -54;
#define BEFORE_clSetKernelArg cl_mem plain = size == sizeof plain && value ? *(cl_mem *)value : 0; \
    if (plain != UNTAG(plain) && plain == TAG(UNTAG(plain))) plain = UNTAG(plain), value = &plain;
#define INSTEAD_clCreateBuffer if (HAS(DISCRETE)) result = create_discrete(context, flags, size, host_ptr, errcode_ret); else
#define AFTER_clCreateSubBuffer if (copy_of(buffer)) note_copy(result, copy_of(buffer)->host + *region);
#define INSTEAD_clEnqueueMapBuffer if (copy_of(buffer)) result = map_copy(queue, copy_of(buffer), offset, size, waits, wait_list, event, errcode_ret); else
#define INSTEAD_clEnqueueUnmapMemObject if (copy_of(memory)) result = unmap_copy(queue, copy_of(memory), mapped_ptr, waits, wait_list, event); else

__attribute__((constructor)) static void start(void) {
    const char *mode = getenv("MEDDLER_MODE") ?: "";
    hides_argument_info = !strcmp(mode, "no argument info");
    has_small_memory = !strcmp(mode, "small memory");
    corrupts_reads = !strcmp(mode, "wrong data");
    crashes = !strcmp(mode, "crash");
    hangs = !strcmp(mode, "hang");
    waits_in_release = !strcmp(mode, "waiting release");
    for (size_t i = 0; i < sizeof personalities / sizeof *personalities; i++)
        if (!strcmp(mode, personalities[i].mode)) played = &personalities[i];
    loader = dlopen(getenv("MEDDLER_LOADER"), RTLD_NOW);
}
