/* The end of the process: by its own exit, or by a signal. */

#ifdef __GLIBC__
static void leave_now(int status, void *fallback) {
    fflush(NULL);
    _exit(status ? status : (int)(intptr_t)fallback);
}

/* A driver's C++ destructors would pull its compiler from under its busy threads.
 * A process that would have ended with status 0 ends with `status`. */
void skip_exit_handlers(int status) { on_exit(leave_now, (void *)(intptr_t)status); }
#else
static int exit_status;

static void leave_now(void) {
    fflush(NULL);
    _exit(exit_status);
}

/* Other systems do not tell a handler the program's own status, so only a failure can replace that. */
void skip_exit_handlers(int status) {
    if ((exit_status = status)) Py_AtExit(leave_now);
}
#endif

/* A handler in Python would never run while a driver keeps the main thread. */

enum { MOST_DRAFTS = 4 };

static const char *volatile drafts[MOST_DRAFTS];

#ifdef _WIN32
static void catch_termination(void) {} /* a process is ended there without notice */
#else
static void on_termination(int number) {
    for (int i = 0; i < MOST_DRAFTS; i++)
        if (drafts[i]) unlink(drafts[i]);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_termination(void) {
    static const int numbers[] = {SIGTERM, SIGHUP};
    struct sigaction now;
    for (int i = 0; i < 2; i++)
        if (!sigaction(numbers[i], NULL, &now) && now.sa_handler == SIG_DFL) signal(numbers[i], on_termination);
}
#endif

/* Swaps a path among those of the files that a plain `kill` removes. Null is a free place. */
void swap_draft(const char *old_path, const char *new_path) {
    catch_termination();
    for (int i = 0; i < MOST_DRAFTS; i++)
        if (drafts[i] == old_path) {
            drafts[i] = new_path;
            return;
        }
}
