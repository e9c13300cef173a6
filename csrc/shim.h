/* What C and Python share beside opencl.h. The types that C adds to the module are described in
 * webclpy/_runtime/_native.pyi. */

/* An error code, which is a negative cl_int; or else a new handle, or 0 for plain success. */
typedef int64_t outcome;

/* Error codes of our own, clear of OpenCL's and its vendors'. */
enum { CALL_MISSING = -100001, FORKED = -100002, LOCAL_MEMORY_EXCEEDED = -100003 };

/* How a command is ordered in its queue. An in-order queue gives every command both. */
enum { AFTER_EARLIER = 1, BEFORE_LATER = 2 };

/* The arguments for a parameter that launch.c takes without asking Python. */
enum { TAKES_NOTHING, TAKES_INTEGER, TAKES_REAL, TAKES_OBJECT };

struct parameter {
    int takes;
    size_t size, width;   /* of a value: its bytes, and its count of numbers */
    size_t lane_size;     /* of one number, or of an array's element */
    int64_t least, most;  /* of an integer */
    uintptr_t numpy_type; /* the id of the parameter's own NumPy scalar type, or for a pointer of ndarray */
    uint32_t key;         /* the same for all parameters that accept the same objects */
    size_t alignment;     /* of an array that a pointer can work in; 0 if none plainly fits */
    char kind;            /* NumPy's letter for that array's elements */
    int is_const;
};

/* What a kernel allows on every device of its context. */
struct signature {
    size_t group_size, item_sizes[3], required_size[3];
    int64_t local_memory; /* the bytes that are left for `local` arguments */
    size_t direct_alignment, max_allocation;
    int links_at_launch, aborts_without_linker;
    struct parameter parameters[];
};

struct pinning {
    cl_command_queue queue;
    cl_mem buffer;
    void *address;
};

void add_types(uintptr_t module_id);

const char *open_loader(const char *path);
cl_platform_id open_driver(const char *path);
cl_platform_id open_framework(const char *path, const cl_platform_id *platforms, size_t count);
void disown_driver(void);
cl_int driver_status(void);
void *shield_signals(void);
void restore_signals(void *saved);
size_t swap_thread_stack_size(size_t size);
void stop_releasing(void);
void skip_exit_handlers(int status);
void swap_draft(const char *old_path, const char *new_path);

outcome take_memory(size_t size, int zeroed);
void return_memory(uintptr_t address);
void copy_memory(uintptr_t target, uintptr_t source, size_t size);
void free_spare_memory(double idle_seconds);
outcome pin_memory(cl_command_queue queue, cl_mem buffer, size_t size);
void unpin_memory(uintptr_t pinning);

outcome watch_mapping(uintptr_t start, size_t size);
int is_torn(uintptr_t watch);
void end_watch(uintptr_t watch);

void await_alarm(double seconds);
void ring_alarm(void);
