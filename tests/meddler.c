/* A stand-in for the OpenCL library that passes calls on to a real driver. It counts live objects,
 * can fail any call, and can play a lesser driver. meddler.py appends a function for each call. */

#include <dlfcn.h>
#include <pthread.h>
#include <search.h>

/* Tests read and set these. */
long live, bad_releases, calls_until_failure;
int failure_code, hides_argument_info, has_small_memory, corrupts_reads, forgets_releases, crashes, hangs, plays_nvidia;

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

/* BEFORE_x may set `refusal` to fail a call, and AFTER_x may change its answer. */
#define BEFORE_clGetKernelArgInfo if (hides_argument_info) refusal = -19;
#define BEFORE_clCreateBuffer if (has_small_memory && size > SMALL_MEMORY) refusal = -61;
#define BEFORE_clEnqueueReadBuffer blocking |= corrupts_reads;
#define BEFORE_clBuildProgram if (crashes) abort(); while (hangs) sleep(1);
#define AFTER_clEnqueueReadBuffer if (corrupts_reads) *(char *)ptr ^= 1;

/* NVIDIA's driver waits for running kernels in the release of a buffer. */
#define AFTER_clGetPlatformInfo if (plays_nvidia && name == 0x0902 && value && room > 6) strncpy(value, "NVIDIA", room);
#define AFTER_clGetDeviceInfo if (has_small_memory && name == 0x1010 && value) *(uint64_t *)value = SMALL_MEMORY; \
    if (plays_nvidia && name == 0x102F && value) strncpy(value, "OpenCL 3.0", room);
#define AFTER_clEnqueueNDRangeKernel latest_queue = queue;
#define BEFORE_clReleaseMemObject if (plays_nvidia && latest_queue) clFinish(latest_queue);

static void *loader;

static void *real(const char *name) { return dlsym(loader, name); }

__attribute__((constructor)) static void start(void) {
    const char *mode = getenv("MEDDLER_MODE") ?: "";
    hides_argument_info = !strcmp(mode, "no argument info");
    has_small_memory = !strcmp(mode, "small memory");
    corrupts_reads = !strcmp(mode, "wrong data");
    crashes = !strcmp(mode, "crash");
    hangs = !strcmp(mode, "hang");
    plays_nvidia = !strcmp(mode, "nvidia");
    loader = dlopen(getenv("MEDDLER_LOADER"), RTLD_NOW);
}
