/* The two calls that take Python objects, because looking at those in Python costs more than
 * all the rest: a launch, and a blocking transfer. They decide nothing. They take numbers that
 * are plainly in range and objects that Python has accepted before, and leave it the rest. */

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
    uint64_t kernel, lock;
    int64_t local_memory_left, count;
    struct rule {
        int64_t kind, size, least, most;
    } rules[];
};

/* Packed by webclpy/_grid.py. */
struct grid {
    uint32_t global[3], local[3], offset[3], dimensions;
};

/* Packed by webclpy/_parameters.py, or here. Local memory has a negated size and no value. */
struct record {
    int64_t size;
    union { int8_t i8; int16_t i16; int32_t i32; int64_t i64; float f32; double f64; } value;
};

struct argument {
    const struct record *record;
    PyObject *owner; /* of a record from Python; it keeps the record's handle alive */
    struct record packed;
};

static PyObject *fits_name, *array_struct_name;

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

/* `aid` is the parameter's (key, record method), or None if `value` is a record already. */
static int convert(const struct rule *rule, PyObject *aid, PyObject *value, struct argument *out) {
    *out = (struct argument){&out->packed, NULL, {rule->size}};
    if (aid != Py_None) {
        PyObject *key = PyTuple_GetItem(aid, 0);
        if (rule->kind == INTEGER_RULE && pack_integer(rule, value, &out->packed)) return 1;
        if (rule->kind == REAL_RULE && pack_real(rule, value, key, &out->packed)) return 1;
        if (rule->kind == OBJECT_RULE) out->owner = remembered(value, key);
        if (!out->owner && PyErr_Occurred()) {
            if (!PyErr_ExceptionMatches(PyExc_Exception)) return 0;
            PyErr_Clear();
        }
        if (!out->owner) out->owner = PyObject_CallFunctionObjArgs(PyTuple_GetItem(aid, 1), value, NULL);
    } else {
        Py_INCREF(value);
        out->owner = value;
    }
    out->record = out->owner ? (const void *)PyBytes_AsString(out->owner) : NULL;
    return out->record != NULL;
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
                              const struct argument *arguments, const struct order *order) {
    if (!driver.clEnqueueMarkerWithWaitList) return absence;
    size_t global[3], local[3], offset[3];
    for (int axis = 0; axis < 3; axis++) {
        global[axis] = grid->global[axis];
        local[axis] = grid->local[axis];
        offset[axis] = grid->offset[axis];
    }
    cl_event event = 0;
    mutex *lock = (mutex *)(uintptr_t)plan->lock;
    mutex_lock(lock);
    cl_int status = set_arguments(plan, arguments);
    if (!status && global[0] && global[1] && global[2])
        status = driver.clEnqueueNDRangeKernel(queue, plan->kernel, grid->dimensions, offset, global,
                                               local[0] ? local : NULL, ORDERED(order, &event));
    else if (!status) /* nothing to run, but the command keeps its place and its event */
        status = driver.clEnqueueMarkerWithWaitList(queue, ORDERED(order, &event));
    mutex_unlock(lock);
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
    outcome result = 0;
    if (converted) {
        Py_BEGIN_ALLOW_THREADS
        result = enqueue_kernel(plan, queue, &grid, arguments, order);
        Py_END_ALLOW_THREADS
    }
    while (count--) Py_XDECREF(arguments[count].owner);
    if (arguments != few) free(arguments);
    return converted ? PyLong_FromLongLong(result) : NULL;
}

/* What a NumPy array's __array_struct__ points to. */
struct array_interface {
    int two, dimensions;
    char kind;
    int item_size, flags;
    intptr_t *shape, *strides;
    char *data;
};
enum { C_CONTIGUOUS = 0x1, WRITEABLE = 0x400 };

static char *plain_bytes(PyObject *array, int64_t size, int flags) {
    PyObject *capsule = PyObject_GetAttr(array, array_struct_name);
    const struct array_interface *view = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    char *data = NULL;
    if (view && (view->flags & flags) == flags && strchr("biufc", view->kind) && size % view->item_size == 0) {
        int64_t room = view->item_size;
        for (int axis = 0; axis < view->dimensions; axis++) room *= view->shape[axis];
        if (size <= room) data = view->data;
    }
    Py_XDECREF(capsule);
    return data;
}

/* transfer(queue, buffer, key, reads, offset, size, array) -> outcome of an AWAITED order.
 * Under `key`, the buffer remembers its (handle, size). */
static PyObject *transfer(PyObject *module, PyObject *const *given, Py_ssize_t given_count) {
    static const struct order awaited = {AWAITED, 0};
    outcome result = DECLINED;
    int reads = given[3] == Py_True;
    PyObject *known = given[0] == Py_None ? NULL : remembered(given[1], given[2]);
    if (known && PyLong_CheckExact(given[4]) && PyLong_CheckExact(given[5]) && driver.clEnqueueReadBuffer) {
        cl_command_queue queue = (uintptr_t)PyLong_AsVoidPtr(given[0]);
        cl_mem buffer = (uintptr_t)PyLong_AsVoidPtr(PyTuple_GetItem(known, 0));
        int64_t room = PyLong_AsLongLong(PyTuple_GetItem(known, 1));
        int64_t offset = PyLong_AsLongLong(given[4]), size = offset < 0 ? 0 : PyLong_AsLongLong(given[5]);
        char *host = size > 0 && size <= room - offset ? plain_bytes(given[6], size, C_CONTIGUOUS | reads * WRITEABLE) : NULL;
        if (host) {
            Py_BEGIN_ALLOW_THREADS
            cl_event event = 0;
            cl_int status = reads ? driver.clEnqueueReadBuffer(queue, buffer, 0, offset, size, host, 0, NULL, &event)
                                  : driver.clEnqueueWriteBuffer(queue, buffer, 0, offset, size, host, 0, NULL, &event);
            result = conclude(status, queue, event, &awaited);
            Py_END_ALLOW_THREADS
        }
    }
    if (result == DECLINED) PyErr_Clear();
    Py_XDECREF(known);
    return PyLong_FromLongLong(result);
}

/* Adds both to a module, given its id: cffi itself cannot pass Python objects. */
void export_hot_calls(uintptr_t module) {
    static PyMethodDef methods[] = {
        {"launch", (PyCFunction)(void (*)(void))launch, METH_FASTCALL, NULL},
        {"transfer", (PyCFunction)(void (*)(void))transfer, METH_FASTCALL, NULL},
        {NULL},
    };
    PyGILState_STATE state = PyGILState_Ensure();
    fits_name = PyUnicode_InternFromString("_fits");
    array_struct_name = PyUnicode_InternFromString("__array_struct__");
    PyModule_AddFunctions((PyObject *)module, methods);
    PyGILState_Release(state);
}
