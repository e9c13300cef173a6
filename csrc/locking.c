/* The GIL guards the queues and their commands. Where Python has no GIL, one lock stands in for it,
 * and is let go wherever the GIL could be: in a wait, and wherever Python code may run. */

#ifdef Py_GIL_DISABLED
static PyMutex shim_lock;
static THREAD_LOCAL int holds_lock;

/* Returns what it was. At the end of the process, a daemon thread may be stopped with the lock. */
static int set_locked(int is_wanted) {
    int was = holds_lock;
    if (is_wanted != was && !Py_IsFinalizing()) (is_wanted ? PyMutex_Lock : PyMutex_Unlock)(&shim_lock);
    holds_lock = is_wanted;
    return was;
}

static void forget_lock(void) { shim_lock = (PyMutex){0}; }

/* For a look into an object that another thread's Python code may change. */
#define GUARDED(object, statement) do { Py_BEGIN_CRITICAL_SECTION(object); statement; Py_END_CRITICAL_SECTION(); } while (0)
#else
static int set_locked(int is_wanted) { return 0; }
static void forget_lock(void) {}
#define GUARDED(object, statement) statement
#endif

#define WITH_LOCK(is_wanted, statement) do { int was_locked = set_locked(is_wanted); statement; set_locked(was_locked); } while (0)
#define LOCKED(statement) WITH_LOCK(1, statement)
#define UNLOCKED(statement) WITH_LOCK(0, statement)
#define BLOCKING(statement) UNLOCKED(Py_BEGIN_ALLOW_THREADS statement; Py_END_ALLOW_THREADS)

/* Like Py_CLEAR, which may run any Python code. */
static void drop(PyObject **reference) {
    PyObject *object = *reference;
    *reference = NULL;
    if (object) UNLOCKED(Py_DECREF(object));
}

/* `with Held(lock):` is `with lock:`, which in Python 3.14 keeps the lock for good if Ctrl-C lands just
 * after it is taken. This lets go then too, as it is dropped. */
typedef struct {
    PyObject_HEAD
    PyObject *release;
} Held;

static PyObject *held_new(PyTypeObject *type, PyObject *given, PyObject *keywords) {
    PyObject *lock = PyTuple_GetItem(given, 0), *release = lock ? PyObject_GetAttrString(lock, "release") : NULL;
    Held *self = release ? (Held *)PyType_GenericAlloc(type, 0) : NULL;
    PyObject *taken = self ? PyObject_CallMethod(lock, "acquire", NULL) : NULL;
    if (taken) self->release = Py_NewRef(release);
    else Py_CLEAR(self);
    Py_XDECREF(taken);
    Py_XDECREF(release);
    return (PyObject *)self;
}

static PyObject *held_enter(Held *self, PyObject *unused) { Py_RETURN_NONE; }

static PyObject *held_exit(Held *self, PyObject *unused) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (self->release) Py_XDECREF(PyObject_CallNoArgs(self->release));
    Py_CLEAR(self->release);
    PyErr_Restore(type, error, traceback);
    Py_RETURN_NONE;
}
