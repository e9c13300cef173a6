/* Loads the driver, and keeps it and the process from harming each other. Nothing here touches a
 * Python object. build.py puts `driver`, a table of opencl.h's calls, before this file. */

enum {
    COMPLETE = 0, RUNNING = 1, SUBMITTED = 2, QUEUED = 3,
    OUT_OF_HOST_MEMORY = -6, EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14, LINKER_NOT_AVAILABLE = -16,
    INVALID_CONTEXT = -34, INVALID_KERNEL = -48, INVALID_OPERATION = -59,
    EVENT_COMMAND_EXECUTION_STATUS = 0x11D3, PROFILING_COMMAND_QUEUED = 0x1280, PROFILING_COMMAND_START = 0x1282, PROFILING_COMMAND_END = 0x1283
};

static cl_int missing_call = CALL_MISSING; /* why an entry of `driver` is null */

#define CALL(name, ...) (driver.name ? driver.name(__VA_ARGS__) : missing_call)

/* Returns null, or the reason for failure. */
static const char *load_calls(const char *path, struct driver *calls) {
    void *library = library_open(path);
    if (!library) return library_error();
    if (!library_symbol(library, "clGetPlatformIDs")) return "it is not an OpenCL library";
    for (size_t i = 0; i < sizeof driver / sizeof(void *); i++)
        ((void **)calls)[i] = library_symbol(library, call_names[i]);
    return NULL;
}

const char *open_loader(const char *path) { return load_calls(path, &driver); }

/* The platform of a driver that the loader does not list, or 0. The loader serves it all the
 * same, since every handle carries its driver's dispatch table. */
cl_platform_id open_driver(const char *path) {
    void *library = library_open(path);
    void *(CL_CALL *find)(const char *) = library ? library_symbol(library, "clGetExtensionFunctionAddress") : NULL;
    cl_int(CL_CALL *list)(cl_uint, cl_platform_id *, cl_uint *) = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    cl_platform_id platform = 0;
    if (list) list(1, &platform, NULL);
    return platform;
}

/* A forked child has the driver's locks but not its threads. */
void disown_driver(void) {
    memset(&driver, 0, sizeof driver);
    missing_call = FORKED;
    forget_lock();
}

cl_int driver_status(void) { return missing_call == FORKED ? FORKED : 0; }

#ifdef _WIN32
void *shield_signals(void) { return NULL; }
void restore_signals(void *saved) {}
static void keep_child_statuses(void) {}
static void discard_child_statuses(void) {}
static int linker_is_on_path(void) { return 1; }
#else

/* A driver's compiler takes over signals when it starts. Only those for faults are left to it. */
static const int kept_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};
enum { KEPT_SIGNALS = sizeof kept_signals / sizeof *kept_signals };

struct saved_signals {
    sigset_t mask;
    struct sigaction actions[KEPT_SIGNALS];
};

/* Saves the handlers, and blocks the signals in this thread. The driver's threads inherit that,
 * and so does a linker that they start, which Ctrl-C would otherwise kill. */
void *shield_signals(void) {
    struct saved_signals *saved = calloc(1, sizeof *saved);
    if (!saved) return NULL;
    sigset_t blocked;
    sigemptyset(&blocked);
    for (int i = 0; i < KEPT_SIGNALS; i++) {
        sigaction(kept_signals[i], NULL, &saved->actions[i]);
        sigaddset(&blocked, kept_signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &saved->mask);
    return saved;
}

/* Python itself may have set a handler meanwhile, and another thread may have saved a driver's. */
static int is_foreign(const struct sigaction *action) {
    Dl_info handler, python, shim;
    return dladdr((void *)action->sa_handler, &handler) && dladdr((void *)Py_IncRef, &python) && dladdr(&driver, &shim) &&
           handler.dli_fbase != python.dli_fbase && handler.dli_fbase != shim.dli_fbase;
}

static void renew_watches(void);

void restore_signals(void *pointer) {
    struct saved_signals *saved = pointer;
    if (!saved) return;
    struct sigaction now;
    for (int i = 0; i < KEPT_SIGNALS; i++)
        if (!sigaction(kept_signals[i], NULL, &now) && is_foreign(&now) && !is_foreign(&saved->actions[i]))
            sigaction(kept_signals[i], &saved->actions[i], NULL);
    renew_watches();
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
    free(saved);
}

/* While SIGCHLD is ignored, a driver cannot learn that its linker has succeeded. So the signal
 * gets its default action until no command is pending. */
static int ignored_children;

static void keep_child_statuses(void) {
    struct sigaction now;
    if (sigaction(SIGCHLD, NULL, &now) || now.sa_handler != SIG_IGN) return;
    signal(SIGCHLD, SIG_DFL);
    ignored_children = 1;
}

static void discard_child_statuses(void) {
    struct sigaction now;
    if (ignored_children && !sigaction(SIGCHLD, NULL, &now) && now.sa_handler == SIG_DFL) {
        signal(SIGCHLD, SIG_IGN);
        while (waitpid(-1, NULL, WNOHANG) > 0) {} /* children that ended meanwhile */
    }
    ignored_children = 0;
}

static int has_linker(const char *folders) {
    char path[4096];
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/ld", (int)length, folders);
        if (!access(path, X_OK)) return 1;
    }
    return 0;
}

/* Looks where Clang does. Setting a variable moves its value, so a known pointer needs no search. */
static int linker_is_on_path(void) {
    static const char *good_path;
    const char *path = getenv("PATH");
    if (path && (path == good_path || has_linker(path))) return (good_path = path) != NULL;
    return has_linker(getenv("COMPILER_PATH"));
}
#endif

#ifdef __GLIBC__
/* Sets the stack size of threads that ask for none, and returns the old one. */
size_t swap_thread_stack_size(size_t size) {
    pthread_attr_t attributes;
    size_t old = 0;
    if (pthread_getattr_default_np(&attributes)) return 0;
    pthread_attr_getstacksize(&attributes, &old);
    if (!pthread_attr_setstacksize(&attributes, size)) pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    return old;
}
#else
size_t swap_thread_stack_size(size_t size) { return 0; }
#endif

/* The alarm wakes the dispatcher thread. Any thread may ring it, a driver's too. */

static mutex alarm_lock = MUTEX_INIT;
static condition alarm_rung = CONDITION_INIT;
static int is_ringing;

void ring_alarm(void) {
    if (driver_status()) return; /* the lock may have been held at the fork */
    mutex_lock(&alarm_lock);
    is_ringing = 1;
    mutex_unlock(&alarm_lock);
    condition_signal(&alarm_rung);
}

void await_alarm(double seconds) {
    mutex_lock(&alarm_lock);
    if (!is_ringing) condition_wait(&alarm_rung, &alarm_lock, seconds);
    is_ringing = 0;
    mutex_unlock(&alarm_lock);
}
