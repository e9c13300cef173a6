/* A read of a mapped file past its new end would kill the process with SIGBUS, on a driver's thread
 * as on any other. For a watched mapping it gives zeros instead, and Python raises afterwards. */

/* These are never freed, so that the handler needs no lock. */
static struct watch {
    volatile uintptr_t start, end;
    volatile int is_torn;
    struct watch *next;
} *volatile watches;

static mutex watches_lock = MUTEX_INIT;

#ifdef _WIN32
static void catch_bus_errors(void) {} /* a mapped file cannot be cut there */
#else
static struct sigaction other_bus_action;
static uintptr_t page_size;

static void on_bus_error(int number, siginfo_t *facts, void *unused) {
    uintptr_t address = (uintptr_t)facts->si_addr, page = address / page_size * page_size;
    for (struct watch *watch = watches; watch; watch = watch->next) {
        if (address < watch->start || address >= watch->end) continue;
        watch->is_torn = 1;
        if (mmap((void *)page, watch->end - page, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED) return;
    }
    sigaction(SIGBUS, &other_bus_action, NULL);
    other_bus_action = (struct sigaction){0}; /* that handler may hand the signal back */
    raise(SIGBUS);
}

static void catch_bus_errors(void) {
    struct sigaction ours = {0}, old;
    ours.sa_sigaction = on_bus_error;
    ours.sa_flags = SA_SIGINFO;
    page_size = sysconf(_SC_PAGESIZE);
    if (!sigaction(SIGBUS, &ours, &old) && old.sa_sigaction != on_bus_error) other_bus_action = old;
}

/* A driver's compiler takes the signal when it starts. */
static void renew_watches(void) {
    mutex_lock(&watches_lock);
    if (watches) catch_bus_errors();
    mutex_unlock(&watches_lock);
}
#endif

outcome watch_mapping(uintptr_t start, size_t size) {
    mutex_lock(&watches_lock);
    catch_bus_errors();
    struct watch *watch = watches;
    while (watch && watch->end) watch = watch->next;
    if (!watch && (watch = calloc(1, sizeof *watch))) {
        watch->next = watches;
        watches = watch;
    }
    if (watch) watch->is_torn = 0, watch->start = start, watch->end = start + size;
    mutex_unlock(&watches_lock);
    return watch ? (outcome)(uintptr_t)watch : OUT_OF_HOST_MEMORY;
}

int is_torn(uintptr_t watch) { return ((struct watch *)watch)->is_torn; }

void end_watch(uintptr_t watch) { ((struct watch *)watch)->end = 0; }
