/* Ownership. A Handle is made and released in C, so Ctrl-C, which lands only in Python code, can
 * neither leak one nor cut its release short. It holds its parent, and commands hold it. */

#include <structmember.h>

enum { REMEMBERED_KEYS = 8 };

typedef struct Handle {
    PyObject_HEAD
    uintptr_t id;           /* the driver's handle, or the address of host memory */
    PyObject *release;      /* a C function that takes the id */
    struct Handle *parent;
    struct Handle *context; /* the last of the parents */
    PyObject *host;         /* the host memory that it lives in: a Handle for a buffer, an array for that Handle */
    Py_ssize_t size;        /* the bytes of memory that it keeps */
    uintptr_t written_start, written_end; /* the host bytes that a command which uses it may write */
    uint64_t charged_queues;              /* a bit for each queue that has counted its size */
    uint32_t accepted_keys[REMEMBERED_KEYS], accepted_count; /* of parameters that Python has found it fit for */
    char is_shared;         /* whether something other than our commands may be using it */
    char is_withheld;       /* whether it stands for a GL object that has not been acquired */
} Handle;

/* The base of WebCL's objects. It has a Handle, a Command, or None after a release. */
typedef struct {
    PyObject_HEAD
    PyObject *handle;
} Holder;

static PyObject *module, *array_struct_name;
static PyTypeObject *handle_type, *holder_type;
static int is_exiting;

static struct Command *begin_loan(cl_mem buffer, PyObject *host);
static void end_loan(struct Command *loan);

/* A release during the interpreter's shutdown could block, and the system frees it all anyway. */
void stop_releasing(void) { is_exiting = 1; }

/* Raises what Python's `failure` makes of a status. `action` is a wrapper, a kernel or null. */
static void *raise_failure(cl_int status, PyObject *action) {
    PyObject *error;
    UNLOCKED(error = PyObject_CallMethod(module, "failure", action ? "iO" : "i", status, action));
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

/* Calls a function that returns an outcome. Gives a status, and -1 if it raised an exception. */
static cl_int call_wrapper(PyObject *function, PyObject *arguments, uintptr_t *made) {
    PyObject *result;
    UNLOCKED(result = arguments ? PyObject_CallObject(function, arguments) : NULL);
    outcome value = result ? PyLong_AsLongLong(result) : -1;
    Py_XDECREF(result);
    Py_XDECREF(arguments);
    if (INT32_MIN <= value && value < 0) return (cl_int)value;
    *made = (uintptr_t)value;
    return 0;
}

static int is_handle(PyObject *object) { return PyObject_TypeCheck(object, handle_type); }

static int is_withheld(const Handle *handle) { return handle->is_withheld || (handle->parent && handle->parent->is_withheld); }

static void free_object(void *object) {
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

/* A new reference to the Handle of a WebCL object that has not been released. For anything else it gives null. */
static Handle *handle_of(PyObject *value) {
    PyObject *handle = NULL;
    if (PyObject_TypeCheck(value, holder_type)) GUARDED(value, handle = Py_XNewRef(((Holder *)value)->handle));
    if (handle && !is_handle(handle)) Py_CLEAR(handle);
    return (Handle *)handle;
}

static void holder_dealloc(Holder *self) {
    Py_CLEAR(self->handle);
    free_object(self);
}

/* Handle(create, release, parent, *arguments) */
static PyObject *handle_new(PyTypeObject *type, PyObject *given, PyObject *keywords) {
    PyObject *create = PyTuple_GetItem(given, 0), *release = PyTuple_GetItem(given, 1), *parent = PyTuple_GetItem(given, 2);
    Handle *self = parent ? (Handle *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self) return NULL;
    self->context = self;
    if (is_handle(parent)) {
        self->parent = (Handle *)Py_NewRef(parent);
        self->context = self->parent->context;
    }
    cl_int status = call_wrapper(create, PyTuple_GetSlice(given, 3, PyTuple_Size(given)), &self->id);
    if (status) {
        Py_DECREF(self);
        return PyErr_Occurred() ? NULL : raise_failure(status, create);
    }
    self->release = Py_NewRef(release);
    return (PyObject *)self;
}

static void handle_dealloc(Handle *self) {
    if (self->release && is_exiting) return;
    if (self->release) {
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        struct Command *loan = self->host && self->is_shared ? begin_loan(self->id, self->host) : NULL;
        PyObject *id = PyLong_FromSize_t(self->id);
        Py_XDECREF(id ? PyObject_CallFunctionObjArgs(self->release, id, NULL) : NULL);
        Py_XDECREF(id);
        Py_DECREF(self->release);
        if (loan) LOCKED(end_loan(loan));
        PyErr_Restore(type, error, traceback);
    }
    Py_XDECREF(self->host);
    Py_XDECREF(self->parent);
    free_object(self);
}

/* cffi passes any object that has __int__ as an integer. */
static PyObject *handle_int(Handle *self) { return PyLong_FromSize_t(self->id); }

static PyObject *handle_is_withheld(Handle *self, void *unused) { return PyBool_FromLong(is_withheld(self)); }

static int handle_withhold(Handle *self, PyObject *value, void *unused) { return self->is_withheld = value == Py_True, 0; }

static void set_host(Handle *self, PyObject *host, uintptr_t start, int is_written) {
    self->host = Py_NewRef(host);
    self->written_start = start;
    self->written_end = start + (is_written ? self->size : 0);
}

/* buffer.live_in(host, is_written) makes a new buffer keep the host memory that it was created on. */
static PyObject *handle_live_in(Handle *self, PyObject *const *given, Py_ssize_t count) {
    set_host(self, given[0], ((Handle *)given[0])->id, given[1] == Py_True);
    Py_RETURN_NONE;
}

/* What a NumPy array's __array_struct__ points to. */
struct array_interface {
    int two, dimensions;
    char kind;
    int item_size, flags;
    intptr_t *shape, *strides;
    char *data;
};

/* A Handle of the bytes from an array's lowest to its highest. `facts` gets the array's kind and flags. */
static Handle *lend_array(PyObject *given, int is_written, struct array_interface *facts) {
    PyObject *capsule = PyObject_GetAttr(given, array_struct_name);
    const struct array_interface *array = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Handle *self = array ? (Handle *)PyType_GenericAlloc(handle_type, 0) : NULL;
    if (self) {
        intptr_t below = 0, above = array->item_size, is_empty = 0;
        for (int axis = 0; axis < array->dimensions; axis++) {
            intptr_t reach = (array->shape[axis] - 1) * array->strides[axis];
            *(reach < 0 ? &below : &above) += reach;
            is_empty |= !array->shape[axis];
        }
        self->id = (uintptr_t)array->data + below;
        self->size = is_empty ? 0 : above - below;
        set_host(self, given, self->id, is_written);
        *facts = *array;
    }
    Py_XDECREF(capsule);
    return self;
}

/* lend(array, is_written) */
static PyObject *lend(PyObject *unused, PyObject *const *given, Py_ssize_t count) {
    struct array_interface facts;
    return (PyObject *)lend_array(given[0], given[1] == Py_True, &facts);
}

/* Whether two spans of host memory have a byte in common. */
static int overlap(const Handle *a, const Handle *b) { return a->id < b->id + b->size && b->id < a->id + a->size; }

static PyObject *handle_overlaps(Handle *self, Handle *other) { return PyBool_FromLong(overlap(self, other)); }
