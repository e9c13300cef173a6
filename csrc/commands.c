/* A command's life: it is submitted, is pending, and is retired by a sweep once it is over.
 * Until then it holds all that it uses, so nothing is freed under the driver.
 *
 * A command behind a user event that is not set is held back here, and the driver never sees it
 * if that event fails. Drivers abort, hang or report success when they are left to do that. */

struct commands {
    struct Command *first, *last;
};

typedef struct Queue {
    Handle handle;
    struct commands pending, held;
    struct Queue *next_busy;
    PyObject *failures;      /* statuses that no wait has raised yet, by the enqueuing thread */
    uint64_t serial;         /* of the newest command */
    uint64_t awaited_serial; /* of the newest that a wait has seen to its end */
    Py_ssize_t count, bytes; /* of the pending commands */
    double poll_seconds;
    int bit;
    char is_in_order, runs_in_flush, notes_waits, is_busy, needs_flush, is_submitting_held;
} Queue;

struct ndrange {
    size_t dimensions, global[3], local[3], offset[3];
};

struct argument {
    PyObject *owner; /* any object, if it goes to a wrapper */
    size_t size;
    enum { IS_VALUE, IS_HANDLE, IS_BYTES, IS_LOCAL } kind;
    union value { int8_t i8; int16_t i16; int32_t i32; int64_t i64; float f32; double f64; uintptr_t id; } value;
};

/* A user event is a Command without a queue. So is a buffer's loan of host memory. */
typedef struct Command {
    PyObject_VAR_HEAD
    struct Command *next;
    Queue *queue;
    Handle *context;
    PyObject *action;       /* a Kernel, or a clEnqueue wrapper */
    PyObject *waits;        /* a tuple of Commands, until it is submitted */
    PyObject *callbacks;    /* a list */
    cl_event event;         /* 0 while it is held back */
    volatile cl_int status; /* the last that was seen; it is final once it is COMPLETE or negative */
    cl_int cancellation;    /* if not 0, a marker stands in for it, and then it fails with this */
    int order;
    unsigned long thread;
    uint64_t serial;
    Py_ssize_t bytes;
    struct ndrange ndrange; /* of a launch */
    struct argument arguments[1];
} Command;

struct wait_list {
    cl_uint count;
    cl_event events[1];
};

#define WAITS(list) (list) ? (list)->count : 0, (list) ? (list)->events : NULL

static PyTypeObject *command_type, *kernel_type;
static Queue *busy_queues;       /* those with pending or held commands */
static struct commands unqueued; /* loans, and user events that have callbacks */
static PyObject *tasks;          /* callbacks that are due, for the dispatcher thread */
static PyObject *unreported;     /* the status of a driver's failure, until some wait has raised */

static cl_int enqueue_kernel(Command *command, struct wait_list *waits, cl_event *event);

static void append(struct commands *list, Command *command) {
    command->next = NULL;
    *(list->last ? &list->last->next : &list->first) = command;
    list->last = command;
}

static void remove_after(struct commands *list, Command *previous, Command *command) {
    *(previous ? &previous->next : &list->first) = command->next;
    if (list->last == command) list->last = previous;
}

static Command *new_command(Handle *context, Py_ssize_t argument_count) {
    Command *command = (Command *)PyType_GenericAlloc(command_type, argument_count);
    if (!command) return NULL;
    command->context = (Handle *)Py_XNewRef((PyObject *)context);
    command->status = QUEUED;
    return command;
}

/* This may run any Python code, such as that of an array's owner. */
static void drop_arguments(Command *command) {
    for (Py_ssize_t i = 0; i < Py_SIZE((PyObject *)command); i++) drop(&command->arguments[i].owner);
    drop(&command->action);
    drop(&command->waits);
    drop(&command->callbacks);
}

static void command_dealloc(Command *self) {
    if (self->event && !is_exiting) CALL(clReleaseEvent, self->event);
    drop_arguments(self);
    Py_XDECREF((PyObject *)self->queue);
    Py_XDECREF((PyObject *)self->context);
    free_object(self);
}

/* Ending */

/* A failed query counts as RUNNING, so that nothing is freed on its word. */
static cl_int event_status(cl_event event) {
    cl_int status;
    return CALL(clGetEventInfo, event, EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL) ? RUNNING : status;
}

/* Records a status. No Python code runs here, so a walk over the lists may call it. */
static void note_status(Command *command, cl_int status) {
    if (command->status <= COMPLETE) return;
    command->status = status = status <= COMPLETE && command->cancellation ? command->cancellation : status;
    if (status > COMPLETE) return;
    Queue *queue = command->queue;
    if (queue) queue->bytes -= command->bytes;
    if (queue && status < 0) {
        PyObject *thread = PyLong_FromUnsignedLong(command->thread), *code = PyLong_FromLong(status);
        if (thread && code) PyDict_SetItem(queue->failures, thread, code);
        if (code && status != EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && !PyList_Size(unreported)) PyList_Append(unreported, code);
        Py_XDECREF(thread);
        Py_XDECREF(code);
    }
    if (command->callbacks) {
        PyList_SetSlice(tasks, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, command->callbacks);
        ring_alarm();
    }
}

static int is_over(Command *command) {
    if (command->status > COMPLETE && command->event) note_status(command, event_status(command->event));
    return command->status <= COMPLETE;
}

/* Moves commands that are over to `over`, and counts them. In order, the first that is not ends the search. */
static Py_ssize_t collect(struct commands *list, int is_in_order, struct commands *over) {
    Py_ssize_t count = 0;
    for (Command *previous = NULL, *command = list->first, *next; command; command = next) {
        next = command->next;
        if (is_over(command)) {
            remove_after(list, previous, command);
            append(over, command);
            count++;
        } else if (is_in_order) break;
        else previous = command;
    }
    return count;
}

/* It comes after the walks, since what it frees may run Python code, and so other threads. */
static void retire(struct commands *over) {
    for (Command *command = over->first, *next; command; command = next) {
        next = command->next;
        drop_arguments(command);
        Py_DECREF(command);
    }
}

/* Loans: another library, or the driver, may use a buffer's host memory after its release. */

static void CL_CALL on_destroyed(cl_mem buffer, Command *loan) { loan->status = COMPLETE; }

/* If the driver cannot tell when it is done, the memory is kept for good. */
static Command *begin_loan(cl_mem buffer, PyObject *host) {
    Command *loan = new_command(NULL, 1);
    Py_INCREF(host);
    if (!loan) return NULL;
    loan->arguments[0].owner = host;
    CALL(clSetMemObjectDestructorCallback, buffer, on_destroyed, loan);
    return loan;
}

static void end_loan(Command *loan) {
    if (loan->status > COMPLETE) append(&unqueued, loan);
    else Py_DECREF(loan);
}

/* Submitting */

static cl_int flush(Queue *queue) {
    cl_int status = queue && queue->needs_flush ? CALL(clFlush, queue->handle.id) : driver_status();
    if (queue && !status) queue->needs_flush = 0;
    return status;
}

static void CL_CALL on_event_over(cl_event event, cl_int status, void *unused) { ring_alarm(); }

/* The driver's call only hastens the dispatcher, which also looks by itself. Some drivers make
 * none for an event that fails, or is over already. */
static void watch(Command *command) {
    if (command->event && command->callbacks) CALL(clSetEventCallback, command->event, COMPLETE, on_event_over, NULL);
}

static cl_int call_enqueue_wrapper(Command *command, struct wait_list *waits, cl_event *event) {
    Py_ssize_t count = Py_SIZE((PyObject *)command);
    PyObject *arguments = PyTuple_New(count + 2);
    if (!arguments) return -1;
    PyTuple_SetItem(arguments, 0, Py_NewRef((PyObject *)command->queue));
    for (Py_ssize_t i = 0; i < count; i++) PyTuple_SetItem(arguments, i + 1, Py_NewRef(command->arguments[i].owner));
    PyTuple_SetItem(arguments, count + 1, PyLong_FromVoidPtr(waits));
    return call_wrapper(command->action, arguments, event);
}

/* Gives a command to the driver. */
static cl_int submit(Command *command) {
    Queue *queue = command->queue;
    Py_ssize_t count = command->waits && !command->cancellation ? PyTuple_Size(command->waits) : 0;
    struct wait_list *waits = count ? malloc(sizeof *waits + count * sizeof(cl_event)) : NULL;
    if (count && !waits) return OUT_OF_HOST_MEMORY;
    if (waits) waits->count = (cl_uint)count;
    cl_int status = 0;
    for (Py_ssize_t i = 0; i < count && !status; i++) {
        Command *earlier = (Command *)PyTuple_GetItem(command->waits, i);
        waits->events[i] = earlier->event;
        if (earlier->queue != queue) status = flush(earlier->queue); /* OpenCL demands it */
    }
    cl_event event = 0;
    if (status) {}
    else if (command->cancellation) status = CALL(clEnqueueMarkerWithWaitList, queue->handle.id, 0, NULL, &event);
    else if (command->ndrange.dimensions) status = enqueue_kernel(command, waits, &event);
    else status = call_enqueue_wrapper(command, waits, &event);
    if (waits) free(waits);
    if (status) return status;
    /* Such a driver is not thread-safe, so nothing is left to the dispatcher. */
    if (queue->runs_in_flush) BLOCKING(CALL(clFlush, queue->handle.id));
    command->event = event;
    queue->needs_flush = !queue->runs_in_flush;
    return 0;
}

/* Holding back */

/* COMPLETE if the driver may have the command, negative if it must be cancelled, and else QUEUED. */
static cl_int readiness(Command *command) {
    cl_int verdict = COMPLETE;
    for (Py_ssize_t i = 0; command->waits && i < PyTuple_Size(command->waits); i++) {
        Command *earlier = (Command *)PyTuple_GetItem(command->waits, i);
        int is_done = is_over(earlier);
        if (earlier->status < 0 || earlier->cancellation) return EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        if (!is_done && !(earlier->queue && earlier->event)) verdict = QUEUED;
    }
    return verdict;
}

/* Submits or cancels the held commands whose turn has come. If there were any, it returns 1, and
 * other threads may have run. */
static int submit_held(Queue *queue) {
    if (queue->is_submitting_held) return 0;
    queue->is_submitting_held = 1;
    Py_INCREF((PyObject *)queue);
    int has_moved = 0;
    cl_int inherited = 0;
    for (Command *previous = NULL, *command; (command = previous ? previous->next : queue->held.first);) {
        cl_int verdict = inherited ? inherited : readiness(command);
        if (verdict > COMPLETE || (previous && command->order & AFTER_EARLIER)) {
            if (command->order & BEFORE_LATER) break;
            previous = command;
            continue;
        }
        command->cancellation = verdict;
        cl_int status = submit(command);
        if (status) {
            PyErr_Clear();
            note_status(command, status);
        }
        if ((verdict || status) && command->order & BEFORE_LATER) inherited = EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        remove_after(&queue->held, previous, command);
        append(&queue->pending, command);
        queue->count++;
        Py_CLEAR(command->waits);
        watch(command);
        has_moved = 1;
    }
    if (has_moved) flush(queue);
    queue->is_submitting_held = 0;
    Py_DECREF((PyObject *)queue);
    return has_moved;
}

/* Moves every queue on: submits what no longer waits, and retires what is over. */
static void sweep(void) {
    if (driver_status()) return;
    for (Queue *queue = busy_queues; queue;) queue = queue->held.first && submit_held(queue) ? busy_queues : queue->next_busy;
    struct commands over = {0};
    for (Queue **link = &busy_queues, *queue; (queue = *link);) {
        queue->count -= collect(&queue->pending, queue->is_in_order, &over);
        queue->is_busy = queue->pending.first || queue->held.first;
        if (queue->is_busy) link = &queue->next_busy;
        else *link = queue->next_busy;
    }
    if (!busy_queues) discard_child_statuses();
    retire(&over);
}

/* The bytes that a queue takes on by holding an object. A buffer counts only at its first use, so
 * that a loop over new buffers is slowed and one over the same buffers is not. */
static Py_ssize_t charge(Queue *queue, Handle *handle) {
    while (handle->parent && handle->parent->size) handle = handle->parent;
    uint64_t bit = (uint64_t)1 << queue->bit;
    if (handle->charged_queues & bit) return 0;
    handle->charged_queues |= bit;
    return handle->size;
}

static void join_queue(Command *command, int is_held) {
    Queue *queue = command->queue;
    command->serial = ++queue->serial;
    queue->bytes += command->bytes;
    queue->count += !is_held;
    append(is_held ? &queue->held : &queue->pending, (Command *)Py_NewRef((PyObject *)command));
    if (!queue->is_busy) {
        queue->is_busy = 1;
        queue->next_busy = busy_queues;
        busy_queues = queue;
    }
}

static int make_room(Queue *queue);

/* Puts a new command, which has its action and arguments, on a queue. Steals the reference. */
static PyObject *enqueue(Queue *queue, Command *command, PyObject *waits, int order) {
    if (make_room(queue)) {
        Py_DECREF(command);
        return NULL;
    }
    command->queue = (Queue *)Py_NewRef((PyObject *)queue);
    command->waits = waits == Py_None ? NULL : Py_NewRef(waits);
    command->order = queue->is_in_order ? AFTER_EARLIER | BEFORE_LATER : order;
    command->thread = PyThread_get_thread_ident();
    int is_held = queue->held.first || readiness(command) != COMPLETE;
    cl_int status = is_held ? driver_status() : submit(command);
    if (status) {
        if (!PyErr_Occurred()) raise_failure(status, command->action);
        Py_DECREF(command);
        return NULL;
    }

    for (Py_ssize_t i = 0; i < Py_SIZE((PyObject *)command); i++) {
        struct argument *argument = &command->arguments[i];
        if (argument->kind == IS_HANDLE) command->bytes += charge(queue, (Handle *)argument->owner);
    }
    join_queue(command, is_held);
    if (is_held) submit_held(queue);
    else Py_CLEAR(command->waits);
    if (queue->runs_in_flush) sweep();
    return (PyObject *)command;
}

/* queue.enqueue(wrapper, arguments, waits, order) */
static PyObject *queue_enqueue(Queue *self, PyObject *const *given, Py_ssize_t given_count) {
    Py_ssize_t count = PyTuple_Size(given[1]);
    Command *command = count < 0 ? NULL : new_command(self->handle.context, count);
    if (!command) return NULL;
    command->action = Py_NewRef(given[0]);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *owner = Py_NewRef(PyTuple_GetItem(given[1], i));
        command->arguments[i] = (struct argument){.owner = owner, .kind = is_handle(owner) ? IS_HANDLE : IS_VALUE};
    }
    return enqueue(self, command, given_count > 2 ? given[2] : Py_None, given_count > 3 ? (int)PyLong_AsLong(given[3]) : 0);
}

/* User events, and other libraries' events */

/* Command(context) makes a user event. Command(context, event, queue) retains another library's,
 * which is pending like one of ours if it has a queue. */
static PyObject *command_new(PyTypeObject *type, PyObject *given, PyObject *keywords) {
    Handle *context;
    unsigned long long event = 0;
    PyObject *queue = Py_None;
    if (!PyArg_ParseTuple(given, "O!|KO", handle_type, &context, &event, &queue)) return NULL;
    Command *self = new_command(context, 0);
    if (!self) return NULL;
    cl_int status = event ? CALL(clRetainEvent, (cl_event)event) : missing_call;
    if (!event && driver.clCreateUserEvent) event = driver.clCreateUserEvent(context->id, &status);
    if (status) {
        Py_DECREF(self);
        return raise_failure(status, NULL);
    }
    self->event = (cl_event)event;
    if (queue != Py_None) {
        self->queue = (Queue *)Py_NewRef(queue);
        self->queue->needs_flush = 1;
        self->thread = PyThread_get_thread_ident();
        LOCKED(join_queue(self, 0));
    }
    return (PyObject *)self;
}

/* event.set_status(status) returns False if the status was set before. */
static PyObject *user_event_set_status(Command *self, PyObject *given) {
    if (is_exiting || is_over(self)) Py_RETURN_FALSE;
    cl_int status = (cl_int)PyLong_AsLong(given), refusal = CALL(clSetUserEventStatus, self->event, status);
    if (refusal) return raise_failure(refusal, NULL);
    note_status(self, status);
    sweep();
    Py_RETURN_TRUE;
}

/* event.abandon(ignored) fails a user event that nobody can set any more. */
static PyObject *user_event_abandon(Command *self, PyObject *ignored) {
    if (!is_exiting && !is_over(self)) {
        CALL(clSetUserEventStatus, self->event, EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        note_status(self, EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    Py_RETURN_NONE;
}
