/* Waits: for a command, for a queue, and for room in a queue that is far ahead of its device.
 * A wait polls for a moment here. If that is not enough, Python's `block` takes over, which
 * Ctrl-C can end. */

enum { MOST_PENDING = 1024, MOST_PENDING_BYTES = 128 << 20, SWEEP_EVERY = 32, SWEEP_FROM_BYTES = 1 << 20 };
enum { MOST_COPIED_BYTES = 256 << 20 };

/* A query takes a lock that the driver's own thread needs, so queries are spaced out. */
static const double POLL_INTERVAL = 2e-6;

static const double UNQUEUED_INTERVAL = 0.04;

/* Whether the event ended in time. */
static int poll_event(cl_event event, double seconds) {
    cl_int status = event_status(event);
    if (status > COMPLETE) {
        double now = seconds_now(), deadline = now + seconds;
        while (status > COMPLETE && now < deadline) {
            for (double next = now + POLL_INTERVAL; now < next; now = seconds_now()) yield_processor();
            status = event_status(event);
        }
    }
    /* Only a wait, not a query, promises that the command's writes are visible. */
    if (status == COMPLETE) CALL(clWaitForEvents, 1, &event);
    return status <= COMPLETE;
}

/* Calls a queue's method, or a function that webclpy/_runtime/waiting.py has put in the module.
 * `argument` may be null. Returns 0, or -1 with an exception. */
static int call_python(void *owner, const char *name, void *argument) {
    PyObject *result;
    UNLOCKED(result = PyObject_CallMethod(owner, name, argument ? "(O)" : NULL, argument));
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static int note_wait(Queue *queue, double started) {
    PyObject *seconds = PyFloat_FromDouble(seconds_now() - started);
    int result = seconds ? call_python(queue, "note_wait", seconds) : -1;
    Py_XDECREF(seconds);
    return result;
}

/* Returns 0 once the command is over, whether or not it failed; or -1 with an exception. */
static int await_command(Command *command) {
    Queue *queue = command->queue;
    cl_int status = flush(queue);
    if (status) return raise_failure(status, NULL), -1;
    Py_INCREF((PyObject *)command);
    double started = queue && queue->notes_waits ? seconds_now() : 0;
    int has_ended = !command->event && command->status <= COMPLETE;
    if (command->event) BLOCKING(has_ended = poll_event(command->event, queue ? queue->poll_seconds : 0));
    int result = 0;
    for (;; has_ended = 0) {
        if (!has_ended && (result = call_python(module, "block", command))) break;
        sweep();
        if (!is_over(command)) continue;
        drop_arguments(command); /* another thread's command may be ahead of it in the list */
        if (queue && command->serial > queue->awaited_serial) queue->awaited_serial = command->serial;
        break;
    }
    if (started && !result) result = note_wait(queue, started);
    Py_DECREF(command);
    return result;
}

/* The oldest command's bytes do not count, so one command of any size never holds up the next. */
static int make_room(Queue *queue) {
    if (queue->count && (queue->serial % SWEEP_EVERY == 0 || queue->bytes >= SWEEP_FROM_BYTES)) sweep();
    while (queue->pending.first && !queue->held.first) {
        Command *command = queue->pending.first;
        if (queue->count >= MOST_PENDING) for (int i = 0; i < MOST_PENDING / 2; i++) command = command->next;
        else if (queue->bytes - command->bytes < MOST_PENDING_BYTES) break;
        if (await_command(command->status > COMPLETE ? command : queue->pending.first)) return -1;
    }
    return 0;
}

static PyObject *raise_if_failed(Queue *queue, Command *command) {
    if (queue && PyDict_Size(queue->failures) && call_python(queue, "raise_failure", NULL)) return NULL;
    if (command && command->status < 0 && call_python(module, "raise_command_failure", command)) return NULL;
    Py_RETURN_NONE;
}

static PyObject *command_wait(Command *self, PyObject *unused) {
    return await_command(self) ? NULL : raise_if_failed(self->queue, self);
}

static PyObject *command_join(Command *self, PyObject *unused) { return await_command(self) ? NULL : Py_NewRef(Py_None); }

static int may_write(Command *command, Handle *host) {
    for (Py_ssize_t i = 0; i < Py_SIZE((PyObject *)command); i++) {
        struct argument *argument = &command->arguments[i];
        for (Handle *used = argument->kind == IS_HANDLE ? (Handle *)argument->owner : NULL; used; used = used->parent)
            if (used->written_start < used->written_end && used->written_start < host->id + host->size && host->id < used->written_end) return 1;
    }
    return 0;
}

/* The last command up to a serial that is not known to be over, and that may write to `host` if there is one. */
static Command *last_unfinished(Queue *queue, uint64_t serial, Handle *host) {
    Command *found = NULL;
    for (int is_held = 0; is_held < 2; is_held++)
        for (Command *command = (is_held ? queue->held : queue->pending).first; command; command = command->next)
            if (command->status > COMPLETE && command->serial <= serial && (!host || may_write(command, host))) found = command;
    return found;
}

/* queue.drain() waits for the commands enqueued so far. queue.drain(host) waits only for those
 * that may write to that host memory, and raises only if there are any. */
static PyObject *queue_drain(Queue *self, PyObject *const *given, Py_ssize_t count) {
    Handle *host = count ? (Handle *)given[0] : NULL;
    if (driver_status()) return raise_failure(FORKED, NULL);
    uint64_t serial = self->serial;
    int has_waited = 0;
    for (Command *command; (command = last_unfinished(self, serial, host)); has_waited = 1)
        if (await_command(command)) return NULL;
    return raise_if_failed(host && !has_waited ? NULL : self, NULL);
}

/* queue.copy_in_turn(host, buffer, size, reads) stands in for a blocking transfer between two host
 * addresses, and so saves waking the driver's threads. It keeps the lock while it copies, so no
 * other command can begin. It returns False, with nothing copied, where only the driver can keep
 * the order. */
static PyObject *queue_copy_in_turn(Queue *self, PyObject *const *given, Py_ssize_t count) {
    size_t size = PyLong_AsSize_t(given[2]);
    if (!self->is_in_order || self->handle.is_shared || size > MOST_COPIED_BYTES) Py_RETURN_FALSE;
    PyObject *drained = queue_drain(self, NULL, 0);
    if (!drained) return NULL;
    Py_DECREF(drained);
    if (self->pending.first || self->held.first) Py_RETURN_FALSE; /* another thread has enqueued meanwhile */
    int reads = given[3] == Py_True;
    copy_memory(PyLong_AsSize_t(given[!reads]), PyLong_AsSize_t(given[reads]), size);
    Py_RETURN_TRUE;
}

static PyObject *queue_needs_marker(Queue *self, void *unused) {
    return PyBool_FromLong(self->handle.is_shared || self->awaited_serial != self->serial);
}

static PyObject *queue_flush(Queue *self, PyObject *unused) {
    self->needs_flush |= self->handle.is_shared;
    cl_int status = flush(self);
    return status ? raise_failure(status, NULL) : Py_NewRef(Py_None);
}

/* It flushes, or a loop that polls might never end. */
static PyObject *command_get_status(Command *self, void *unused) {
    cl_int status = flush(self->queue);
    if (status) return raise_failure(status, NULL);
    sweep();
    if (is_over(self)) drop_arguments(self);
    return PyLong_FromLong(self->status);
}

static PyObject *command_get_id(Command *self, void *unused) { return PyLong_FromSize_t(self->event); }

static PyObject *command_get_times(Command *self, void *unused) {
    static const cl_uint keys[] = {PROFILING_COMMAND_QUEUED, PROFILING_COMMAND_START, PROFILING_COMMAND_END};
    unsigned long long times[3];
    for (int i = 0; i < 3; i++)
        if (!is_over(self) || self->status || CALL(clGetEventProfilingInfo, self->event, keys[i], sizeof *times, &times[i], NULL)) Py_RETURN_NONE;
    return Py_BuildValue("KKK", times[0], times[1], times[2]);
}

static PyObject *command_has_ended(Command *self, void *unused) { return PyBool_FromLong(self->status <= COMPLETE); }

static PyObject *command_has_failed(Command *self, void *unused) { return PyBool_FromLong(is_over(self) && self->status < 0); }

static PyObject *command_add_callback(Command *self, PyObject *callback) {
    cl_int status = flush(self->queue);
    if (status) return raise_failure(status, NULL);
    PyObject *first = PyList_New(0); /* made beforehand, as a collection could let other threads run */
    if (!first) return NULL;
    int result = PyList_Append(self->status <= COMPLETE ? tasks : self->callbacks ? self->callbacks : first, callback);
    if (PyList_Size(first)) {
        self->callbacks = Py_NewRef(first);
        if (self->queue) watch(self);
        else append(&unqueued, (Command *)Py_NewRef((PyObject *)self)); /* another library may set it */
    }
    Py_DECREF(first);
    if (self->queue || self->status <= COMPLETE) ring_alarm();
    return result ? NULL : Py_NewRef(Py_None);
}

/* tend() does what a program that never waits leaves undone. Returns whether anything is left. */
static PyObject *tend(PyObject *unused, PyObject *nothing) {
    static double last_time;
    for (Queue *queue = busy_queues; queue; queue = queue->next_busy) flush(queue);
    if (unqueued.first && seconds_now() > last_time + UNQUEUED_INTERVAL) {
        struct commands over = {0};
        last_time = seconds_now();
        collect(&unqueued, 0, &over);
        retire(&over);
    }
    sweep();
    return PyBool_FromLong(busy_queues || unqueued.first);
}

static PyObject *sweep_now(PyObject *unused, PyObject *nothing) {
    sweep();
    Py_RETURN_NONE;
}

static PyObject *pending_commands(PyObject *unused, PyObject *nothing) {
    PyObject *list = PyList_New(0);
    for (Queue *queue = busy_queues; list && queue; queue = queue->next_busy)
        for (Command *command = queue->pending.first; command; command = command->next) PyList_Append(list, (PyObject *)command);
    return list;
}
