/* What Python cannot do well: load the driver, poll, and take notices from the
 * driver's threads. Nothing here touches a Python object.
 *
 * build.py puts `driver`, a table of opencl.h's calls, before this file, and
 * their wrappers after it. */

enum { COMPLETE = 0, RUNNING = 1, EVENT_COMMAND_EXECUTION_STATUS = 0x11D3 };

/* Loading */

static cl_int absence = CALL_MISSING; /* why an entry of `driver` is null */

/* Returns null, or the reason for failure. */
const char *open_loader(const char *path) {
    void *library = library_open(path);
    if (!library) return library_error();
    if (!library_symbol(library, "clGetPlatformIDs")) return "it is not an OpenCL library";
    for (size_t i = 0; i < sizeof driver / sizeof(void *); i++)
        ((void **)&driver)[i] = library_symbol(library, call_names[i]);
    return NULL;
}

/* The platform of a driver that the loader does not list, or 0. The loader
 * serves it all the same: every handle carries its driver's dispatch table. */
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
    absence = FORKED;
}

cl_int driver_status(void) { return absence == FORKED ? FORKED : 0; }

/* A driver's compiler takes over signals when it starts. Those for faults are left to it. */

#ifdef _WIN32
void *save_signal_handlers(void) { return NULL; }
void restore_signal_handlers(void *saved) {}
#else
static const int kept_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};
enum { KEPT_SIGNALS = sizeof kept_signals / sizeof *kept_signals };

void *save_signal_handlers(void) {
    struct sigaction *saved = calloc(KEPT_SIGNALS, sizeof *saved);
    for (int i = 0; saved && i < KEPT_SIGNALS; i++) sigaction(kept_signals[i], NULL, &saved[i]);
    return saved;
}

/* Python itself may have set a handler meanwhile, and another thread may have saved a driver's. */
static int is_foreign(const struct sigaction *action) {
    Dl_info handler, python;
    return dladdr((void *)action->sa_handler, &handler) && dladdr((void *)Py_IncRef, &python) &&
           handler.dli_fbase != python.dli_fbase;
}

void restore_signal_handlers(void *saved) {
    struct sigaction now, *before = saved;
    for (int i = 0; before && i < KEPT_SIGNALS; i++)
        if (!sigaction(kept_signals[i], NULL, &now) && is_foreign(&now) && !is_foreign(&before[i]))
            sigaction(kept_signals[i], &before[i], NULL);
    free(saved);
}
#endif

#ifdef __GLIBC__
static void leave_now(int status, void *unused) {
    fflush(NULL);
    _exit(status);
}
#endif

/* A driver's C++ destructors would pull its compiler from under its busy threads. */
void skip_exit_handlers(void) {
#ifdef __GLIBC__
    on_exit(leave_now, NULL);
#endif
}

/* Waiting */

/* Long enough for a tiny command. Sleeping and waking would cost about as much again. */
static const double BRIEF_POLL = 40e-6;

/* A query takes a lock that the driver's own thread needs, so queries are spaced out. */
static const double POLL_INTERVAL = 2e-6;

/* A failed query counts as RUNNING, so that nothing is freed on its word. */
cl_int event_status(cl_event event) {
    cl_int status;
    if (!driver.clGetEventInfo || driver.clGetEventInfo(event, EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL))
        return RUNNING;
    return status;
}

/* The event's status, once it is over or the time has passed. */
cl_int poll_event(cl_event event, double seconds) {
    cl_int status = event_status(event);
    if (status > COMPLETE) {
        double now = seconds_now(), deadline = now + seconds;
        while (status > COMPLETE && now < deadline) {
            for (double next = now + POLL_INTERVAL; now < next; now = seconds_now()) yield_processor();
            status = event_status(event);
        }
    }
    /* Only a wait, not a query, promises that the command's writes are visible. */
    return status == COMPLETE ? driver.clWaitForEvents(1, &event) : status;
}

/* How to enqueue a command. Packed by webclpy/_orders.py. */
struct order {
    cl_uint mode, waits;
    cl_event wait_list[];
};

/* The last three arguments of every clEnqueue call. */
#define ORDERED(order, event) (order)->waits, (order)->waits ? (order)->wait_list : NULL, (order)->mode == DETACHED ? NULL : (event)

static outcome conclude(cl_int status, cl_command_queue queue, cl_event event, const struct order *order) {
    if (status) return status;
    if (order->mode != AWAITED || driver.clFlush(queue) || poll_event(event, BRIEF_POLL) != COMPLETE) return event;
    driver.clReleaseEvent(event);
    return 0;
}

/* Notices: the driver's threads post tickets, and one Python thread takes them. */

struct notice {
    struct notice *next;
    uintptr_t ticket;
};

static struct notice *first_notice, **end_of_notices = &first_notice;
static mutex notices_lock = MUTEX_INIT;
static condition notice_posted = CONDITION_INIT;

void post_notice(uintptr_t ticket) {
    struct notice *notice = malloc(sizeof *notice);
    if (!notice) return;
    *notice = (struct notice){NULL, ticket};
    mutex_lock(&notices_lock);
    *end_of_notices = notice;
    end_of_notices = &notice->next;
    condition_signal(&notice_posted);
    mutex_unlock(&notices_lock);
}

uintptr_t take_notice(void) {
    mutex_lock(&notices_lock);
    while (!first_notice) condition_wait(&notice_posted, &notices_lock);
    struct notice *notice = first_notice;
    first_notice = notice->next;
    if (!first_notice) end_of_notices = &first_notice;
    mutex_unlock(&notices_lock);
    uintptr_t ticket = notice->ticket;
    free(notice);
    return ticket;
}

static void CL_CALL on_done(cl_event event, cl_int status, uintptr_t ticket) { post_notice(ticket); }

cl_int post_when_done(cl_event event, uintptr_t ticket) {
    return driver.clSetEventCallback ? driver.clSetEventCallback(event, COMPLETE, on_done, ticket) : absence;
}

static void CL_CALL on_freed(cl_mem memory, volatile int *flag) { *flag = 0; }

cl_int clear_when_freed(cl_mem memory, int *flag) {
    return driver.clSetMemObjectDestructorCallback ? driver.clSetMemObjectDestructorCallback(memory, on_freed, flag) : absence;
}

/* Three times as quick as cffi's cast. */
uintptr_t address_of(const char *pointer) { return (uintptr_t)pointer; }
