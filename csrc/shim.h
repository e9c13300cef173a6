/* What the shim offers Python beside the wrappers of opencl.h. */

/* A new handle if positive, an error code if negative, else plain success. */
typedef int64_t outcome;

/* Error codes of our own, clear of OpenCL's and its vendors'. */
enum { CALL_MISSING = -100001, FORKED = -100002, LOCAL_MEMORY_EXCEEDED = -100003, DECLINED = -100004 };

/* Which arguments for a parameter `launch` can convert by itself. */
enum { NO_RULE, INTEGER_RULE, REAL_RULE, OBJECT_RULE, ARRAY_RULE };

/* What an enqueue returns: nothing; its event; or its event only if a brief poll does not see it finish. */
enum { DETACHED, TRACKED, AWAITED };

const char *open_loader(const char *path);
cl_platform_id open_driver(const char *path);
void disown_driver(void);
cl_int driver_status(void);
void *save_signal_handlers(void);
void restore_signal_handlers(void *saved);
void skip_exit_handlers(void);

mutex *new_mutex(void);
void free_mutex(mutex *lock);
void export_hot_calls(uintptr_t module, uintptr_t ndarray);

cl_int event_status(cl_event event);
cl_int poll_event(cl_event event, double seconds);

cl_int post_when_done(cl_event event, uintptr_t ticket);
void post_notice(uintptr_t ticket);
uintptr_t take_notice(void);
cl_int clear_when_freed(cl_mem memory, int *flag);

uintptr_t address_of(const char *pointer);
