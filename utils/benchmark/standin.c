/* An OpenCL driver whose calls return at once, so that only a binding's own cost is timed.
 * Both bindings reach it through an ICD loader. Whatever the source, its kernels are
 *
 *     NAME(global float *y, global const float *x, TYPE a, int n)
 *
 * with the names and types below.
 */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { INVALID_VALUE = -30 };

static void *dispatch[160];
static struct object {
    void **dispatch;
    const char *name, *type;
} object = {dispatch}, /* stands for every other handle */
  kernels[] = {{dispatch, "scale", "float"}, {dispatch, "by_typedef", "real"}, {dispatch, "by_vector", "float4"}, {dispatch, "by_struct", "Pair"}};

#define INFO size_t room, void *value, size_t *size
#define ANSWER(type, ...) return answer(&(type){__VA_ARGS__}, sizeof(type), room, value, size)
#define TEXT(text) return answer(text, strlen(text) + 1, room, value, size)

static int answer(const void *bytes, size_t length, INFO) {
    if (value && room < length) return INVALID_VALUE;
    if (value) memcpy(value, bytes, length);
    if (size) *size = length;
    return 0;
}

static int list_one(unsigned room, void **handles, unsigned *count) {
    if (handles && room) *handles = &object;
    if (count) *count = 1;
    return 0;
}

static int list_devices(void *platform, uint64_t type, unsigned room, void **devices, unsigned *count) {
    return list_one(room, devices, count);
}

int clGetPlatformInfo(void *platform, unsigned name, INFO) {
    if (name == 0x0901) TEXT("OpenCL 1.2 stand-in");
    if (name == 0x0904) TEXT("cl_khr_icd");
    TEXT("stand-in");
}

static int platform_info(void *platform, unsigned name, INFO) __attribute__((alias("clGetPlatformInfo")));

/* Info keys are unique across objects, so one function serves for all but the platform. */
static int info(void *subject, unsigned name, INFO) {
    typedef size_t triple[3];
    switch (name) {
    case 0x11D3: ANSWER(int, 0);                                   /* event status: complete */
    case 0x1000: ANSWER(uint64_t, 4);                              /* device type: GPU */
    case 0x1005: ANSWER(triple, 1024, 1024, 1024);                 /* work-item sizes */
    case 0x11B1: ANSWER(triple, 0);                                /* required group size */
    case 0x1004: case 0x11B0: ANSWER(size_t, 1024);                /* group size */
    case 0x1010: case 0x1023: ANSWER(uint64_t, 1 << 30);           /* allocation, local memory */
    case 0x102A: case 0x1093: ANSWER(uint64_t, 0);                 /* queue properties */
    case 0x1035: case 0x1181: ANSWER(int, 0);                      /* unified memory, build status */
    case 0x1027: case 0x1028: ANSWER(unsigned, 1);                 /* available, with a compiler */
    case 0x1083: case 0x1162: ANSWER(unsigned, 1);                 /* device count */
    case 0x1191: ANSWER(unsigned, 4);                              /* argument count */
    case 0x1019: ANSWER(unsigned, 1024);                           /* base address alignment */
    case 0x1102: ANSWER(size_t, 1024);                             /* buffer size */
    case 0x1100: ANSWER(unsigned, 0x10F0);                         /* memory type: buffer */
    case 0x102F: TEXT("OpenCL 1.2");
    case 0x1030: case 0x1183: TEXT("");                            /* extensions, build log */
    case 0x102B: case 0x102C: case 0x102D: TEXT("stand-in");
    case 0x1168: TEXT("scale;by_typedef;by_vector;by_struct");
    case 0x1190: TEXT(((struct object *)subject)->name);
    case 0x1031: case 0x1081: case 0x1090: case 0x1091: case 0x1161: case 0x1163: case 0x1193: case 0x1194:
        ANSWER(void *, &object);                                   /* related objects */
    default: return INVALID_VALUE;
    }
}

static int device_specific_info(void *subject, void *device, unsigned name, INFO) {
    return info(subject, name, room, value, size);
}

static int argument_info(struct object *kernel, unsigned index, unsigned name, INFO) {
    const char *const types[] = {"float*", "float*", kernel->type, "int"}, *const names[] = {"y", "x", "a", "n"};
    switch (name) {
    case 0x1196: ANSWER(unsigned, index < 2 ? 0x119B : 0x119E); /* global or private */
    case 0x1197: ANSWER(unsigned, 0x11A3);                      /* no access qualifier */
    case 0x1198: TEXT(types[index]);
    case 0x1199: ANSWER(uint64_t, index == 1);                  /* const */
    default: TEXT(names[index]);
    }
}

typedef uintptr_t any; /* an integer or pointer parameter that is not looked at */

static void *created(int *error) {
    if (error) *error = 0;
    return &object;
}

static void *create_kernel(any program, const char *name, int *error) {
    struct object *kernel = &kernels[3];
    while (kernel > kernels && strcmp(kernel->name, name)) kernel--;
    return created(error), kernel;
}

static int succeed(void) { return 0; }
static void *create_4(any a, any b, any c, int *error) { return created(error); }
static void *create_5(any a, any b, any c, any d, int *error) { return created(error); }
static void *create_6(any a, any b, any c, any d, any e, int *error) { return created(error); }
static int enqueue_4(any a, any b, any c, void **event) { return list_one(1, event, NULL); }
static int enqueue_9(any a, any b, any c, any d, any e, any f, any g, any h, void **event) { return list_one(1, event, NULL); }

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clGetPlatformInfo")) return platform_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? NULL : list_one;
}

/* Slots are numbered by cl_khr_icd's dispatch table. Any other call just succeeds. */
__attribute__((constructor)) static void fill_dispatch_table(void) {
    for (size_t slot = 0; slot < sizeof dispatch / sizeof *dispatch; slot++) dispatch[slot] = succeed;
    dispatch[1] = platform_info;
    dispatch[2] = list_devices;
    dispatch[3] = dispatch[8] = dispatch[12] = dispatch[20] = dispatch[32] = dispatch[39] = dispatch[42] = info;
    dispatch[33] = dispatch[40] = device_specific_info;
    dispatch[101] = argument_info;
    dispatch[34] = create_kernel;
    dispatch[9] = create_4;                                 /* queue */
    dispatch[14] = dispatch[26] = create_5;                 /* buffer, program */
    dispatch[4] = create_6;                                 /* context */
    dispatch[105] = enqueue_4;                              /* marker */
    dispatch[48] = dispatch[49] = dispatch[59] = enqueue_9; /* read, write, kernel */
}
