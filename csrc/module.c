/* Adds the types and functions of the other files to cffi's module. _native.pyi describes them. */

#define METHOD(name, function, flags) {name, (PyCFunction)(void (*)(void))function, flags, NULL}
#define NAMED(name) "webclpy._runtime._native." name
#define SUBCLASSABLE (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE)

/* Python enters the functions that use queues and commands through these. */
#define LOCKING(function, parameters, arguments) \
    static PyObject *locked_##function parameters { PyObject *result; LOCKED(result = function arguments); return result; }
#define SIMPLE(function) LOCKING(function, (void *self, void *argument), (self, argument))
#define VECTORCALL(function) LOCKING(function, (void *self, PyObject *const *given, Py_ssize_t count), (self, given, count))

VECTORCALL(queue_enqueue) VECTORCALL(queue_drain) VECTORCALL(queue_copy_in_turn)
SIMPLE(queue_flush) SIMPLE(queue_needs_marker) SIMPLE(command_wait) SIMPLE(command_join) SIMPLE(command_add_callback)
SIMPLE(user_event_set_status) SIMPLE(user_event_abandon) SIMPLE(command_get_status) SIMPLE(command_has_failed) SIMPLE(command_get_times)
SIMPLE(sweep_now) SIMPLE(tend) SIMPLE(pending_commands)

static PyMethodDef handle_methods[] = {METHOD("live_in", handle_live_in, METH_FASTCALL), METHOD("overlaps", handle_overlaps, METH_O), {NULL}};
static PyGetSetDef handle_getters[] = {{"id", (getter)handle_int}, {"is_withheld", (getter)handle_is_withheld, (setter)handle_withhold}, {NULL}};
static PyMemberDef handle_members[] = {
    {"parent", T_OBJECT, offsetof(Handle, parent), READONLY},
    {"context", T_OBJECT, offsetof(Handle, context), READONLY},
    {"host", T_OBJECT, offsetof(Handle, host), READONLY},
    {"size", T_PYSSIZET, offsetof(Handle, size)},
    {"is_shared", T_BOOL, offsetof(Handle, is_shared)},
    {NULL},
};
static PyType_Slot handle_slots[] = {
    {Py_tp_new, handle_new}, {Py_tp_dealloc, handle_dealloc}, {Py_nb_int, handle_int},
    {Py_tp_methods, handle_methods}, {Py_tp_getset, handle_getters}, {Py_tp_members, handle_members}, {0},
};
static PyType_Spec handle_spec = {NAMED("Handle"), sizeof(Handle), 0, SUBCLASSABLE, handle_slots};

static PyMemberDef holder_members[] = {{"_handle", T_OBJECT_EX, offsetof(Holder, handle)}, {NULL}};
static PyType_Slot holder_slots[] = {{Py_tp_dealloc, holder_dealloc}, {Py_tp_members, holder_members}, {0}};
static PyType_Spec holder_spec = {NAMED("Holder"), sizeof(Holder), 0, SUBCLASSABLE, holder_slots};

static void held_dealloc(Held *self) {
    Py_DECREF(held_exit(self, NULL));
    free_object(self);
}

static PyMethodDef held_methods[] = {METHOD("__enter__", held_enter, METH_NOARGS), METHOD("__exit__", held_exit, METH_VARARGS), {NULL}};
static PyType_Slot held_slots[] = {{Py_tp_new, held_new}, {Py_tp_dealloc, held_dealloc}, {Py_tp_methods, held_methods}, {0}};
static PyType_Spec held_spec = {NAMED("Held"), sizeof(Held), 0, Py_TPFLAGS_DEFAULT, held_slots};

static PyObject *queue_new(PyTypeObject *type, PyObject *given, PyObject *keywords) {
    static int count;
    Queue *self = (Queue *)handle_new(type, given, keywords);
    if (self) self->bit = count = (count + 1) % 64;
    if (self && !(self->failures = PyDict_New())) Py_CLEAR(self);
    return (PyObject *)self;
}

static void queue_dealloc(Queue *self) {
    Py_CLEAR(self->failures);
    handle_dealloc(&self->handle);
}

static PyMethodDef queue_methods[] = {
    METHOD("enqueue", locked_queue_enqueue, METH_FASTCALL), METHOD("launch", queue_launch, METH_FASTCALL),
    METHOD("drain", locked_queue_drain, METH_FASTCALL), METHOD("flush", locked_queue_flush, METH_NOARGS),
    METHOD("copy_in_turn", locked_queue_copy_in_turn, METH_FASTCALL), {NULL},
};
static PyGetSetDef queue_getters[] = {{"needs_marker", (getter)locked_queue_needs_marker}, {NULL}};
static PyMemberDef queue_members[] = {
    {"failures", T_OBJECT, offsetof(Queue, failures), READONLY},
    {"poll_seconds", T_DOUBLE, offsetof(Queue, poll_seconds)},
    {"is_in_order", T_BOOL, offsetof(Queue, is_in_order)},
    {"runs_in_flush", T_BOOL, offsetof(Queue, runs_in_flush)},
    {"notes_waits", T_BOOL, offsetof(Queue, notes_waits)},
    {NULL},
};
static PyType_Slot queue_slots[] = {
    {Py_tp_new, queue_new}, {Py_tp_dealloc, queue_dealloc},
    {Py_tp_methods, queue_methods}, {Py_tp_getset, queue_getters}, {Py_tp_members, queue_members}, {0},
};
static PyType_Spec queue_spec = {NAMED("Queue"), sizeof(Queue), 0, SUBCLASSABLE, queue_slots};

static void kernel_dealloc(Kernel *self) {
    Py_CLEAR(self->parameters);
    Py_CLEAR(self->settings);
    handle_dealloc(&self->handle);
}

static PyMemberDef kernel_members[] = {
    {"signature_address", T_PYSSIZET, offsetof(Kernel, signature)},
    {"parameters", T_OBJECT, offsetof(Kernel, parameters)},
    {"settings", T_OBJECT, offsetof(Kernel, settings)},
    {NULL},
};
static PyMethodDef kernel_methods[] = {METHOD("in_place", kernel_in_place, METH_O), {NULL}};
static PyType_Slot kernel_slots[] = {{Py_tp_dealloc, kernel_dealloc}, {Py_tp_methods, kernel_methods}, {Py_tp_members, kernel_members}, {0}};
static PyType_Spec kernel_spec = {NAMED("Kernel"), sizeof(Kernel), 0, SUBCLASSABLE, kernel_slots};

static PyMethodDef command_methods[] = {
    METHOD("wait", locked_command_wait, METH_NOARGS), METHOD("join", locked_command_join, METH_NOARGS),
    METHOD("add_callback", locked_command_add_callback, METH_O),
    METHOD("set_status", locked_user_event_set_status, METH_O), METHOD("abandon", locked_user_event_abandon, METH_O), {NULL},
};
static PyGetSetDef command_getters[] = {
    {"id", (getter)command_get_id}, {"status", (getter)locked_command_get_status}, {"has_failed", (getter)locked_command_has_failed},
    {"has_ended", (getter)command_has_ended}, {"times", (getter)locked_command_get_times}, {NULL},
};
static PyMemberDef command_members[] = {
    {"queue", T_OBJECT, offsetof(Command, queue), READONLY},
    {"context", T_OBJECT, offsetof(Command, context), READONLY},
    {"thread", T_ULONG, offsetof(Command, thread), READONLY},
    {NULL},
};
static PyType_Slot command_slots[] = {
    {Py_tp_new, command_new}, {Py_tp_dealloc, command_dealloc},
    {Py_tp_methods, command_methods}, {Py_tp_getset, command_getters}, {Py_tp_members, command_members}, {0},
};
static PyType_Spec command_spec = {NAMED("Command"), offsetof(Command, arguments), sizeof(struct argument), Py_TPFLAGS_DEFAULT, command_slots};

static PyMethodDef functions[] = {
    METHOD("lend", lend, METH_FASTCALL), METHOD("sweep", locked_sweep_now, METH_NOARGS),
    METHOD("tend", locked_tend, METH_NOARGS), METHOD("pending_commands", locked_pending_commands, METH_NOARGS), {NULL},
};

static PyTypeObject *add_type(PyType_Spec *spec, PyTypeObject *base) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpecWithBases(spec, (PyObject *)base);
    if (type) PyModule_AddType(module, type);
    return type;
}

/* The module comes as its id, since cffi cannot pass a Python object. */
void add_types(uintptr_t module_id) {
    PyGILState_STATE state = PyGILState_Ensure();
    module = Py_NewRef((PyObject *)module_id);
    convert_name = PyUnicode_InternFromString("convert");
    dtype_name = PyUnicode_InternFromString("dtype");
    plain_dtype_name = PyUnicode_InternFromString("plain_dtype");
    no_bytes = PyBytes_FromString("");
    array_struct_name = PyUnicode_InternFromString("__array_struct__");
    PyObject *lib = PyObject_GetAttrString(module, "lib");
    release_buffer = lib ? PyObject_GetAttrString(lib, "clReleaseMemObject") : NULL;
    Py_XDECREF(lib);
    holder_type = add_type(&holder_spec, NULL);
    handle_type = add_type(&handle_spec, NULL);
    kernel_type = add_type(&kernel_spec, handle_type);
    command_type = add_type(&command_spec, NULL);
    add_type(&queue_spec, handle_type);
    add_type(&held_spec, NULL);
    PyModule_AddFunctions(module, functions);
    PyModule_AddObjectRef(module, "tasks", tasks = PyList_New(0));
    PyModule_AddObjectRef(module, "unreported", unreported = PyList_New(0));
    PyGILState_Release(state);
}
