/* The two calls that take Python objects, because looking at those in Python costs more than
 * all the rest: a launch, and a transfer. They decide nothing. They take numbers and arrays that
 * plainly fit and objects that Python has accepted before, and leave it the rest. */

#include <float.h>
#include <math.h>

mutex *new_mutex(void) {
    mutex *lock = malloc(sizeof *lock);
    if (lock) mutex_init(lock);
    return lock;
}

void free_mutex(mutex *lock) { free(lock); }

/* Packed by webclpy/_launcher.py. */
struct plan {
    uint64_t context, kernel, lock;
    int64_t local_memory_left, count;
    struct rule {
        int64_t kind, size, least, most; /* of a number; or of an array's element, and of its bytes */
        int64_t alignment, is_written;
        char element_kinds[8];
    } rules[];
};

/* Packed by webclpy/_grid.py. */
struct grid {
    uint32_t global[3], local[3], offset[3], dimensions;
};

/* Packed by webclpy/_parameters.py, or here. Local memory has a negated size and no value. */
struct record {
    int64_t size;
    union { int8_t i8; int16_t i16; int32_t i32; int64_t i64; float f32; double f64; cl_mem memory; } value;
};

struct argument {
    const struct record *record;
    PyObject *owner; /* of a record from Python; it keeps the record's handle alive */
    struct record packed;
    struct bytes { char *start; int64_t count; } host; /* of an array, for which `packed` gets a buffer */
};

static PyObject *fits_name, *array_struct_name, *array_type;

/* What a NumPy array's __array_struct__ points to. */
struct array_interface {
    int two, dimensions;
    char kind;
    int item_size, flags;
    intptr_t *shape, *strides;
    char *data;
};
enum { C_CONTIGUOUS = 0x1, NOT_SWAPPED = 0x200, WRITEABLE = 0x400, MEM_USE_HOST_PTR = 8 };

/* The size of the elements, if `value` is a contiguous array of one of these kinds. Else 0. */
static int plain_array(PyObject *value, const char *kinds, int is_written, struct bytes *out) {
    if ((PyObject *)Py_TYPE(value) != array_type) return 0;
    PyObject *capsule = PyObject_GetAttr(value, array_struct_name);
    const struct array_interface *view = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    int flags = C_CONTIGUOUS | NOT_SWAPPED | (is_written ? WRITEABLE : 0), item_size = 0;
    if (view && (view->flags & flags) == flags && strchr(kinds, view->kind)) {
        *out = (struct bytes){view->data, item_size = view->item_size};
        for (int axis = 0; axis < view->dimensions; axis++) out->count *= view->shape[axis];
    }
    Py_XDECREF(capsule);
    return item_size;
}

static int take_array(const struct rule *rule, PyObject *value, struct bytes *out) {
    int item_size = plain_array(value, rule->element_kinds, (int)rule->is_written, out);
    return item_size && item_size == rule->size && rule->least <= out->count && out->count <= rule->most &&
           (uintptr_t)out->start % rule->alignment == 0;
}

static int pack_integer(const struct rule *rule, PyObject *value, struct record *out) {
    if (!PyLong_CheckExact(value) && !PyIndex_Check(value)) return 0;
    int64_t number = PyLong_AsLongLong(value);
    if (number == -1 && PyErr_Occurred()) return 0;
    if (rule->size == 1) out->value.i8 = (int8_t)number;
    else if (rule->size == 2) out->value.i16 = (int16_t)number;
    else if (rule->size == 4) out->value.i32 = (int32_t)number;
    else out->value.i64 = number;
    return rule->least <= number && number <= rule->most;
}

static int pack_real(const struct rule *rule, PyObject *value, PyObject *real_types, struct record *out) {
    int is_int = PyLong_CheckExact(value);
    if (!is_int && !PyFloat_CheckExact(value) && PySet_Contains(real_types, (PyObject *)Py_TYPE(value)) != 1) return 0;
    double number = is_int ? PyLong_AsDouble(value) : PyFloat_AsDouble(value);
    if (!(fabs(number) <= FLT_MAX) || (number == -1 && PyErr_Occurred())) return 0;
    if (rule->size == 4) out->value.f32 = (float)number;
    else out->value.f64 = number;
    return 1;
}

static PyObject *remembered(PyObject *value, PyObject *key) {
    PyObject *fits = PyObject_GetAttr(value, fits_name);
    PyObject *record = fits ? PyDict_GetItemWithError(fits, key) : NULL;
    Py_XINCREF(record);
    Py_XDECREF(fits);
    return record;
}

/* `aid` is the parameter's (key, record method), or None if `value` is a record already.
 * A failure without an exception declines the launch. */
static int convert(const struct rule *rule, PyObject *aid, PyObject *value, struct argument *out) {
    *out = (struct argument){&out->packed, NULL, {rule->size}};
    if (aid != Py_None) {
        PyObject *key = PyTuple_GetItem(aid, 0);
        if (rule->kind == INTEGER_RULE && pack_integer(rule, value, &out->packed)) return 1;
        if (rule->kind == REAL_RULE && pack_real(rule, value, key, &out->packed)) return 1;
        if (rule->kind == ARRAY_RULE && take_array(rule, value, &out->host)) return 1;
        if (rule->kind >= OBJECT_RULE && !out->host.start) out->owner = remembered(value, key);
        if (!out->owner && PyErr_Occurred()) {
            if (!PyErr_ExceptionMatches(PyExc_Exception)) return 0;
            PyErr_Clear();
        }
        if (!out->owner && rule->kind != ARRAY_RULE) out->owner = PyObject_CallFunctionObjArgs(PyTuple_GetItem(aid, 1), value, NULL);
    } else {
        Py_INCREF(value);
        out->owner = value;
    }
    out->record = out->owner ? (const void *)PyBytes_AsString(out->owner) : NULL;
    return out->record != NULL;
}

static int arrays_overlap(const struct argument *arguments, int64_t count) {
    for (const struct argument *one = arguments; one < arguments + count; one++)
        for (const struct argument *other = arguments; one->host.start && other < one; other++)
            if (one->host.start < other->host.start + other->host.count && other->host.start < one->host.start + one->host.count)
                return 1;
    return 0;
}

static cl_int make_buffers(const struct plan *plan, struct argument *arguments) {
    cl_int status = 0;
    for (struct argument *one = arguments; !status && one < arguments + plan->count; one++) {
        if (!one->host.start) continue;
        one->packed.size = sizeof(cl_mem);
        one->packed.value.memory = driver.clCreateBuffer(plan->context, MEM_USE_HOST_PTR, one->host.count, one->host.start, &status);
    }
    return status;
}

static void release_buffers(const struct plan *plan, const struct argument *arguments) {
    for (const struct argument *one = arguments; one < arguments + plan->count; one++)
        if (one->host.start && one->packed.value.memory) driver.clReleaseMemObject(one->packed.value.memory);
}

static cl_int set_arguments(const struct plan *plan, const struct argument *arguments) {
    int64_t local_memory_left = plan->local_memory_left;
    for (cl_uint index = 0; index < plan->count; index++) {
        const struct record *record = arguments[index].record;
        int is_local = record->size < 0;
        cl_int status = driver.clSetKernelArg(plan->kernel, index, llabs(record->size), is_local ? NULL : &record->value);
        if (status) return status;
        if (is_local) local_memory_left += record->size;
    }
    return local_memory_left < 0 ? LOCAL_MEMORY_EXCEEDED : 0;
}

static outcome enqueue_kernel(const struct plan *plan, cl_command_queue queue, const struct grid *grid,
                              struct argument *arguments, const struct order *order) {
    if (!driver.clEnqueueMarkerWithWaitList) return absence;
    size_t global[3], local[3], offset[3];
    for (int axis = 0; axis < 3; axis++) {
        global[axis] = grid->global[axis];
        local[axis] = grid->local[axis];
        offset[axis] = grid->offset[axis];
    }
    cl_event event = 0;
    mutex *lock = (mutex *)(uintptr_t)plan->lock;
    cl_int status = make_buffers(plan, arguments);
    mutex_lock(lock);
    if (!status) status = set_arguments(plan, arguments);
    if (!status && global[0] && global[1] && global[2])
        status = driver.clEnqueueNDRangeKernel(queue, plan->kernel, grid->dimensions, offset, global,
                                               local[0] ? local : NULL, ORDERED(order, &event));
    else if (!status) /* nothing to run, but the command keeps its place and its event */
        status = driver.clEnqueueMarkerWithWaitList(queue, ORDERED(order, &event));
    mutex_unlock(lock);
    release_buffers(plan, arguments); /* the driver keeps them until the kernel has run */
    return conclude(status, queue, event, order);
}

/* launch(queue, plan, aids, grid, width, arguments, order) -> outcome. `width` replaces the
 * grid's first global size. Where `aids` is None, the arguments are records. */
static PyObject *launch(PyObject *module, PyObject *const *given, Py_ssize_t given_count) {
    if (given[0] == Py_None || !PyLong_CheckExact(given[4])) return PyLong_FromLong(DECLINED);
    cl_command_queue queue = (uintptr_t)PyLong_AsVoidPtr(given[0]);
    const struct plan *plan = (const void *)PyBytes_AsString(given[1]);
    const struct order *order = (const void *)PyBytes_AsString(given[6]);
    PyObject *aids = given[2], *values = given[5];
    struct grid grid = *(const struct grid *)PyBytes_AsString(given[3]);
    unsigned long long width = PyLong_AsUnsignedLongLong(given[4]);
    grid.global[0] = (uint32_t)width;
    if (width > UINT32_MAX || PyTuple_Size(values) != plan->count) {
        PyErr_Clear();
        return PyLong_FromLong(DECLINED);
    }

    struct argument few[16], *arguments = plan->count <= 16 ? few : malloc(plan->count * sizeof *few);
    if (!arguments) return PyErr_NoMemory();
    Py_ssize_t count = 0;
    int converted = 1;
    for (; converted && count < plan->count; count++) {
        PyObject *aid = aids == Py_None ? Py_None : PyTuple_GetItem(aids, count);
        converted = convert(&plan->rules[count], aid, PyTuple_GetItem(values, count), &arguments[count]);
    }
    outcome result = DECLINED;
    if (converted && !arrays_overlap(arguments, count)) {
        Py_BEGIN_ALLOW_THREADS
        result = enqueue_kernel(plan, queue, &grid, arguments, order);
        Py_END_ALLOW_THREADS
    }
    while (count--) Py_XDECREF(arguments[count].owner);
    if (arguments != few) free(arguments);
    return !converted && PyErr_Occurred() ? NULL : PyLong_FromLongLong(result);
}

/* transfer(queue, buffer, key, reads, offset, size, array, order) -> outcome.
 * Under `key`, the buffer remembers its (handle, size). */
static PyObject *transfer(PyObject *module, PyObject *const *given, Py_ssize_t given_count) {
    const struct order *order = (const void *)PyBytes_AsString(given[7]);
    outcome result = DECLINED;
    int reads = given[3] == Py_True;
    PyObject *known = given[0] == Py_None ? NULL : remembered(given[1], given[2]);
    if (known && PyLong_CheckExact(given[4]) && PyLong_CheckExact(given[5]) && driver.clEnqueueReadBuffer) {
        cl_command_queue queue = (uintptr_t)PyLong_AsVoidPtr(given[0]);
        cl_mem buffer = (uintptr_t)PyLong_AsVoidPtr(PyTuple_GetItem(known, 0));
        int64_t room = PyLong_AsLongLong(PyTuple_GetItem(known, 1));
        int64_t offset = PyLong_AsLongLong(given[4]), size = offset < 0 ? 0 : PyLong_AsLongLong(given[5]);
        struct bytes host;
        int item_size = size > 0 && size <= room - offset ? plain_array(given[6], "biufc", reads, &host) : 0;
        if (item_size && size % item_size == 0 && size <= host.count) {
            Py_BEGIN_ALLOW_THREADS
            cl_event event = 0;
            cl_int status = reads ? driver.clEnqueueReadBuffer(queue, buffer, 0, offset, size, host.start, ORDERED(order, &event))
                                  : driver.clEnqueueWriteBuffer(queue, buffer, 0, offset, size, host.start, ORDERED(order, &event));
            result = conclude(status, queue, event, order);
            Py_END_ALLOW_THREADS
        }
    }
    if (result == DECLINED) PyErr_Clear();
    Py_XDECREF(known);
    return PyLong_FromLongLong(result);
}

/* Adds both to a module. It and numpy.ndarray come as ids: cffi cannot pass Python objects. */
void export_hot_calls(uintptr_t module, uintptr_t ndarray) {
    static PyMethodDef methods[] = {
        {"launch", (PyCFunction)(void (*)(void))launch, METH_FASTCALL, NULL},
        {"transfer", (PyCFunction)(void (*)(void))transfer, METH_FASTCALL, NULL},
        {NULL},
    };
    PyGILState_STATE state = PyGILState_Ensure();
    array_type = (PyObject *)ndarray;
    fits_name = PyUnicode_InternFromString("_fits");
    array_struct_name = PyUnicode_InternFromString("__array_struct__");
    PyModule_AddFunctions((PyObject *)module, methods);
    PyGILState_Release(state);
}
