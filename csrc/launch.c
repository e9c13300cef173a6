/* A launch, which is in C because looking at its arguments costs more in Python than all the
 * rest. Nothing is decided here. A work size or an argument that plainly fits is taken, and any
 * other goes to its rule in webclpy/_arguments, which converts it or raises. */

typedef struct {
    Handle handle;
    const struct signature *signature;
    PyObject *parameters; /* a tuple of Parameters */
    PyObject *settings;   /* a list of what setArg was given: a value's bytes, or an object */
    struct ndrange last_ndrange;
} Kernel;

static PyObject *convert_name, *dtype_name, *plain_dtype_name, *no_bytes;

/* Work sizes */

static int read_size(PyObject *value, size_t *size) {
    int overflow;
    long long number = PyLong_CheckExact(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : -1;
    *size = (size_t)number;
    return 0 <= number && number <= UINT32_MAX;
}

static size_t read_items(PyObject *items, PyObject *(*item_of)(PyObject *, Py_ssize_t), size_t *sizes) {
    for (Py_ssize_t axis = 0; axis < Py_SIZE(items); axis++)
        if (axis == 3 || !read_size(item_of(items, axis), &sizes[axis])) return 0;
    return Py_SIZE(items);
}

/* The count of entries in an int, or in a tuple or list of up to three. For anything else, 0. */
static size_t read_sizes(PyObject *value, size_t *sizes) {
    int is_tuple = PyTuple_CheckExact(value);
    if (!is_tuple && !PyList_CheckExact(value)) return read_size(value, sizes);
    size_t count;
    GUARDED(value, count = read_items(value, is_tuple ? PyTuple_GetItem : PyList_GetItem, sizes));
    return count;
}

/* `given` holds the global size, the local size and the offset. `work_dim` is null unless the
 * call is WebCL's own. */
static int take_ndrange(const struct signature *limits, PyObject *const *given, PyObject *work_dim, struct ndrange *range) {
    size_t count = range->dimensions = read_sizes(given[0], range->global), group_size = 1, stated;
    if (!count || !limits->group_size || (given[2] != Py_None && read_sizes(given[2], range->offset) != count)) return 0;
    if (work_dim && work_dim != Py_None && !(read_size(work_dim, &stated) && stated == count)) return 0;
    if (given[1] == Py_None && !work_dim) memcpy(range->local, limits->required_size, sizeof range->local);
    else if (given[1] != Py_None && read_sizes(given[1], range->local) != count) return 0;
    int has_groups = given[1] != Py_None || limits->required_size[0];
    for (size_t axis = 0; axis < 3; axis++) {
        size_t global = axis < count ? range->global[axis] : 1, local = axis < count ? range->local[axis] : 1;
        if (!global || range->offset[axis] > UINT32_MAX - global) return 0;
        if (has_groups && (!local || local > limits->item_sizes[axis] || global % local)) return 0;
        if (limits->required_size[0] && local != limits->required_size[axis]) return 0;
        group_size *= local;
    }
    return group_size <= limits->group_size;
}

static int convert_ndrange(Kernel *kernel, Queue *queue, PyObject *const *given, PyObject *work_dim, struct ndrange *range) {
    if (take_ndrange(kernel->signature, given, work_dim, range)) return 0;
    PyObject *checked = work_dim ? PyObject_CallMethod((PyObject *)kernel, "check_webcl_ndrange", "OOOOO", queue, given[0], given[1], given[2], work_dim)
                                 : PyObject_CallMethod((PyObject *)kernel, "check_ndrange", "OOOO", queue, given[0], given[1], given[2]);
    if (!checked) return -1;
    *range = (struct ndrange){0};
    range->dimensions = read_sizes(PyTuple_GetItem(checked, 0), range->global);
    read_sizes(PyTuple_GetItem(checked, 1), range->local);
    read_sizes(PyTuple_GetItem(checked, 2), range->offset);
    Py_DECREF(checked);
    return 0;
}

/* Arguments */

static int take_integer(const struct parameter *parameter, PyObject *value, union value *out) {
    if (!PyLong_CheckExact(value) && (uintptr_t)Py_TYPE(value) != parameter->numpy_type) return 0;
    int overflow;
    int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (parameter->lane_size == 1) out->i8 = (int8_t)number;
    else if (parameter->lane_size == 2) out->i16 = (int16_t)number;
    else if (parameter->lane_size == 4) out->i32 = (int32_t)number;
    else out->i64 = number;
    return !overflow && parameter->least <= number && number <= parameter->most;
}

static int take_real(const struct parameter *parameter, PyObject *value, union value *out) {
    int overflow = 0;
    double number;
    if (PyLong_CheckExact(value)) number = (double)PyLong_AsLongLongAndOverflow(value, &overflow);
    else if (PyFloat_CheckExact(value) || (uintptr_t)Py_TYPE(value) == parameter->numpy_type) number = PyFloat_AsDouble(value);
    else return 0;
    if (overflow || !(fabs(number) <= FLT_MAX)) return 0;
    if (parameter->lane_size == 4) out->f32 = (float)number;
    else out->f64 = number;
    return 1;
}

static int take_number(const struct parameter *parameter, PyObject *value, union value *out) {
    return parameter->takes == TAKES_INTEGER ? take_integer(parameter, value, out) : parameter->takes == TAKES_REAL && take_real(parameter, value, out);
}

/* A vector's bytes, from a tuple of its numbers; or null. */
static PyObject *take_vector(const struct parameter *parameter, PyObject *numbers) {
    char bytes[ALIGNMENT] = {0};
    union value lane;
    if ((size_t)Py_SIZE(numbers) != parameter->width) return NULL;
    for (size_t i = 0; i < parameter->width; i++) {
        if (!take_number(parameter, PyTuple_GetItem(numbers, i), &lane)) return NULL;
        memcpy(bytes + i * parameter->lane_size, &lane, parameter->lane_size);
    }
    return PyBytes_FromStringAndSize(bytes, parameter->size);
}

/* A NumPy value's bytes, if it has the parameter's size and the dtype that its rule has last accepted; or null. */
static PyObject *take_bytes(const struct parameter *parameter, PyObject *rule, PyObject *value) {
    PyObject *plain = PyObject_GetAttr(rule, plain_dtype_name);
    PyObject *dtype = plain && plain != Py_None ? PyObject_GetAttr(value, dtype_name) : NULL;
    /* Unlike other ways to a copy, this does not make NumPy spell out the dtype. */
    PyObject *bytes = dtype && dtype == plain ? PySequence_Concat(no_bytes, value) : NULL;
    if (bytes && (size_t)Py_SIZE(bytes) != parameter->size) Py_CLEAR(bytes);
    Py_XDECREF(plain);
    Py_XDECREF(dtype);
    if (!bytes && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return bytes;
}

static int was_accepted(const Handle *handle, uint32_t key) {
    for (int i = 0; i < REMEMBERED_KEYS; i++)
        if (handle->accepted_keys[i] == key) return 1;
    return 0;
}

/* Takes what a rule has returned: a Handle, a value's bytes, or a size of local memory. Steals the reference. */
static void take_converted(PyObject *converted, struct argument *out) {
    out->owner = converted;
    out->kind = PyLong_CheckExact(converted) ? IS_LOCAL : PyBytes_CheckExact(converted) ? IS_BYTES : IS_HANDLE;
    if (out->kind == IS_LOCAL) out->size = PyLong_AsSize_t(converted);
    else if (out->kind == IS_BYTES) out->size = Py_SIZE(converted);
    else {
        out->size = sizeof out->value.id;
        out->value.id = ((Handle *)converted)->id;
    }
}

static int convert_argument(Kernel *kernel, Py_ssize_t index, PyObject *value, int was_set, struct argument *out) {
    const struct parameter *parameter = &kernel->signature->parameters[index];
    out->size = parameter->size;
    if (was_set && (PyBytes_CheckExact(value) || PyLong_CheckExact(value))) return take_converted(Py_NewRef(value), out), 0;
    if (parameter->width == 1 && take_number(parameter, value, &out->value)) return 0;

    Handle *handle = parameter->takes == TAKES_OBJECT ? handle_of(value) : NULL;
    if (handle && handle->context == kernel->handle.context && was_accepted(handle, parameter->key))
        return take_converted((PyObject *)handle, out), 0;
    Py_XDECREF((PyObject *)handle);
    if (is_handle(value)) return take_converted(Py_NewRef(value), out), 0; /* `run` has checked and staged an array */

    PyObject *rule = PyTuple_GetItem(kernel->parameters, index), *converted = NULL;
    if (parameter->width > 1 && PyTuple_CheckExact(value)) converted = take_vector(parameter, value);
    else if (parameter->size && parameter->width != 1) converted = take_bytes(parameter, rule, value);
    if (!converted && !PyErr_Occurred()) converted = PyObject_CallMethodObjArgs(rule, convert_name, value, NULL);
    if (!converted) return -1;
    if (parameter->takes == TAKES_OBJECT && is_handle(converted)) {
        handle = (Handle *)converted;
        handle->accepted_keys[handle->accepted_count++ % REMEMBERED_KEYS] = parameter->key;
    }
    return take_converted(converted, out), 0;
}

/* Host arrays */

enum { MEM_USE_HOST_PTR = 8, IS_C_CONTIGUOUS = 0x1, IS_NOT_SWAPPED = 0x200, IS_WRITABLE = 0x400 };

static PyObject *release_buffer; /* the wrapper of clReleaseMemObject */

/* The bytes of an array that the kernel can work in as it is, or null. */
static Handle *take_array(const struct signature *signature, const struct parameter *parameter, PyObject *value) {
    struct array_interface array;
    int flags = IS_C_CONTIGUOUS | IS_NOT_SWAPPED | (parameter->is_const ? 0 : IS_WRITABLE);
    Handle *host = parameter->alignment && signature->direct_alignment ? lend_array(value, !parameter->is_const, &array) : NULL;
    if (host && array.kind == parameter->kind && (size_t)array.item_size == parameter->lane_size && (array.flags & flags) == flags &&
        host->size && (size_t)host->size <= signature->max_allocation && host->id % Py_MAX(parameter->alignment, signature->direct_alignment) == 0)
        return host;
    Py_XDECREF((PyObject *)host);
    return NULL;
}

/* The host memory that a WebCL object lives in, None if it has none, or null if it is no such object. */
static PyObject *host_of(PyObject *value) {
    Handle *handle = handle_of(value), *whole = handle && !handle->host && handle->parent ? handle->parent : handle;
    PyObject *host = handle ? Py_NewRef(whole->host ? whole->host : Py_None) : NULL;
    Py_XDECREF((PyObject *)handle);
    return host;
}

static PyObject *buffer_in(Handle *context, Handle *host, int is_written) {
    Handle *self = (Handle *)PyType_GenericAlloc(handle_type, 0);
    cl_int status = missing_call;
    if (self && driver.clCreateBuffer) self->id = driver.clCreateBuffer(context->id, MEM_USE_HOST_PTR, host->size, (void *)host->id, &status);
    if (status) {
        Py_XDECREF((PyObject *)self);
        return self ? raise_failure(status, NULL) : NULL;
    }
    self->release = Py_NewRef(release_buffer);
    self->context = self->parent = (Handle *)Py_NewRef((PyObject *)context);
    self->size = host->size;
    set_host(self, (PyObject *)host, host->id, is_written);
    return (PyObject *)self;
}

/* kernel.in_place(arguments) gives them with a buffer in each host array, if every array plainly
 * fits and no two arguments share memory. Otherwise it gives None, and staging.py has work to do. */
static PyObject *kernel_in_place(Kernel *self, PyObject *given) {
    const struct parameter *parameters = self->signature->parameters;
    Py_ssize_t count = Py_SIZE(given);
    PyObject *values = PyTuple_New(count); /* it holds each argument's host memory at first */
    int is_plain = values && count == Py_SIZE(self->parameters);
    for (Py_ssize_t i = 0; is_plain && i < count; i++) {
        PyObject *value = PyTuple_GetItem(given, i), *host;
        if (parameters[i].takes != TAKES_OBJECT) host = Py_NewRef(Py_None);
        else if ((uintptr_t)Py_TYPE(value) != parameters[i].numpy_type) host = host_of(value);
        else host = (PyObject *)take_array(self->signature, &parameters[i], value);
        is_plain = host && !PyTuple_SetItem(values, i, host);
        for (Py_ssize_t j = 0; is_plain && host != Py_None && j < i; j++)
            is_plain = PyTuple_GetItem(values, j) == Py_None || !overlap((Handle *)PyTuple_GetItem(values, j), (Handle *)host);
    }
    for (Py_ssize_t i = 0; is_plain && i < count; i++) {
        PyObject *value = PyTuple_GetItem(given, i);
        int is_array = parameters[i].alignment && (uintptr_t)Py_TYPE(value) == parameters[i].numpy_type;
        value = is_array ? buffer_in(self->handle.context, (Handle *)PyTuple_GetItem(values, i), !parameters[i].is_const) : Py_NewRef(value);
        is_plain = value && !PyTuple_SetItem(values, i, value);
    }
    if (is_plain) return values;
    Py_XDECREF(values);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

/* Launching */

/* It keeps the lock, so that no other thread's arguments come between these and the enqueue. */
static cl_int enqueue_kernel(Command *command, struct wait_list *waits, cl_event *event) {
    Kernel *kernel = (Kernel *)command->action;
    const struct signature *signature = kernel->signature;
    const struct ndrange *range = &command->ndrange;
    cl_command_queue queue = command->queue->handle.id;
    for (size_t axis = 0; axis < range->dimensions; axis++) /* with nothing to run, it still has a place and an event */
        if (!range->global[axis]) return CALL(clEnqueueMarkerWithWaitList, queue, WAITS(waits), event);

    if (signature->links_at_launch && memcmp(range, &kernel->last_ndrange, sizeof *range)) {
        if (signature->aborts_without_linker && !linker_is_on_path()) return LINKER_NOT_AVAILABLE;
        keep_child_statuses();
        kernel->last_ndrange = *range;
    }
    for (Py_ssize_t index = 0; index < Py_SIZE((PyObject *)command); index++) {
        struct argument *argument = &command->arguments[index];
        const void *value = argument->kind == IS_LOCAL ? NULL : &argument->value;
        if (argument->kind == IS_BYTES) value = PyBytes_AsString(argument->owner);
        cl_int status = CALL(clSetKernelArg, kernel->handle.id, (cl_uint)index, argument->size, value);
        if (status) return status;
    }
    return CALL(clEnqueueNDRangeKernel, queue, kernel->handle.id, (cl_uint)range->dimensions, range->offset, range->global,
                range->local[0] ? range->local : NULL, WAITS(waits), event);
}

static int convert_launch(Queue *queue, Command *command, PyObject *const *sizes, PyObject *values, PyObject *work_dim) {
    Kernel *kernel = (Kernel *)command->action;
    Py_ssize_t count = Py_SIZE((PyObject *)command);
    int were_set = work_dim != NULL;
    if (convert_ndrange(kernel, queue, sizes, work_dim, &command->ndrange)) return -1;
    if (!were_set && Py_SIZE(values) != count) return PyObject_CallMethod((PyObject *)kernel, "refuse_count", "(O)", values), -1;
    int64_t local_memory = kernel->signature->local_memory;
    for (Py_ssize_t index = 0; index < count; index++) {
        struct argument *argument = &command->arguments[index];
        PyObject *value; /* it is held, since another thread may replace a setting meanwhile */
        if (Py_SIZE(values)) value = Py_NewRef(PyTuple_GetItem(values, index));
        else GUARDED(kernel->settings, value = Py_NewRef(PyList_GetItem(kernel->settings, index)));
        int has_failed = convert_argument(kernel, index, value, were_set, argument);
        Py_DECREF(value);
        if (has_failed) return -1;
        if (argument->kind == IS_HANDLE && is_withheld((Handle *)argument->owner))
            return PyObject_CallMethod(PyTuple_GetItem(kernel->parameters, index), "refuse_withheld", NULL), -1;
        if (argument->kind == IS_LOCAL) local_memory -= argument->size;
    }
    return local_memory < 0 ? raise_failure(LOCAL_MEMORY_EXCEEDED, command->action), -1 : 0;
}

/* queue.launch(kernel, global_size, local_size, offset, arguments, waits), with a tuple of arguments.
 * WebCL's own call adds its workDim, and has the arguments that setArg was given unless the tuple
 * has others in their form. */
static PyObject *queue_launch(Queue *self, PyObject *const *given, Py_ssize_t given_count) {
    Handle *handle = handle_of(given[0]);
    int is_kernel = handle && PyObject_TypeCheck((PyObject *)handle, kernel_type);
    int fits = is_kernel && handle->context == self->handle.context;
    Command *command = fits ? new_command(handle->context, Py_SIZE(((Kernel *)handle)->parameters)) : NULL;
    if (!command) {
        Py_XDECREF((PyObject *)handle);
        return fits ? NULL : raise_failure(is_kernel ? INVALID_CONTEXT : INVALID_KERNEL, given[0]);
    }
    command->action = (PyObject *)handle;
    PyObject *result = NULL;
    if (convert_launch(self, command, given + 1, given[4], given_count > 6 ? given[6] : NULL)) Py_DECREF(command);
    else LOCKED(result = enqueue(self, command, given[5], 0));
    return result;
}
