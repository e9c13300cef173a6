/* Apple's framework is no driver that a loader can serve, as its handles have no dispatch table. To
 * use it beside a loader, `driver` gets build.py's routes, which send each call to its handle's library. */

enum { MOST_PLATFORMS = 32 };

#ifdef __APPLE__ /* its platform and devices are small numbers, where no process has memory */
#define IS_POINTER(handle) ((uint64_t)(handle) >> 32)
#else
#define IS_POINTER(handle) (handle)
#endif

static struct driver loader_calls, framework_calls;
static void *dispatch_tables[MOST_PLATFORMS];

static void install_routes(void);

static const struct driver *library_of(uintptr_t handle) {
    for (int i = 0; IS_POINTER(handle) && i < MOST_PLATFORMS && dispatch_tables[i]; i++)
        if (*(void **)handle == dispatch_tables[i]) return &loader_calls;
    return &framework_calls;
}

/* The framework's platform, or 0. The loader is open already, and has these platforms. */
cl_platform_id open_framework(const char *path, const cl_platform_id *platforms, size_t count) {
    cl_platform_id platform = 0;
    if (load_calls(path, &framework_calls) || framework_calls.clGetPlatformIDs(1, &platform, NULL)) return 0;
    for (size_t i = 0; i < count && i < MOST_PLATFORMS; i++) dispatch_tables[i] = *(void **)platforms[i];
    loader_calls = driver;
    install_routes();
    return platform;
}
