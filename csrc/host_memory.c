/* Aligned host memory for buffers and results. Large blocks are kept for a moment after use,
 * since a loop asks for the same sizes again, and new pages cost more than filling them. */

enum { ALIGNMENT = 128, LEAST_SPARE = 128 << 10, MOST_SPARE_BYTES = 256 << 20, MOST_SPARES = 32, HUGE_PAGES_FROM = 4 << 20 };

/* It lies just before the bytes that it describes. */
struct block {
    void *allocation;
    size_t size;
    double returned_at;
};

static struct block *spares[MOST_SPARES]; /* oldest first */
static size_t spare_count, spare_bytes;
static mutex spares_lock = MUTEX_INIT;

static struct block *remove_spare(size_t index) {
    struct block *block = spares[index];
    memmove(&spares[index], &spares[index + 1], (--spare_count - index) * sizeof *spares);
    spare_bytes -= block->size;
    return block;
}

/* The newest that fits without much waste, as it is the likeliest to be in a cache. */
static struct block *take_spare(size_t size) {
    struct block *block = NULL;
    mutex_lock(&spares_lock);
    for (size_t i = spare_count; i-- && !block;)
        if (size <= spares[i]->size && spares[i]->size - size <= size / 8) block = remove_spare(i);
    mutex_unlock(&spares_lock);
    return block;
}

outcome take_memory(size_t size, int zeroed) {
    if (driver_status()) return FORKED;
    struct block *block = size < LEAST_SPARE ? NULL : take_spare(size);
    if (block) return (uintptr_t)(zeroed ? memset(block + 1, 0, size) : block + 1);

    size_t room = size + sizeof *block + ALIGNMENT;
    void *allocation = zeroed ? calloc(1, room) : malloc(room);
    if (!allocation) return OUT_OF_HOST_MEMORY;
    uintptr_t start = ((uintptr_t)allocation + sizeof *block + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
#ifdef MADV_HUGEPAGE
    if (size >= HUGE_PAGES_FROM) madvise((void *)(start / 4096 * 4096), size, MADV_HUGEPAGE);
#endif
    ((struct block *)start)[-1] = (struct block){allocation, size};
    return start;
}

void return_memory(uintptr_t address) {
    struct block *block = (struct block *)address - 1;
    if (block->size < LEAST_SPARE || block->size > MOST_SPARE_BYTES / 2 || driver_status()) {
        free(block->allocation);
        return;
    }
    block->returned_at = seconds_now();
    mutex_lock(&spares_lock);
    while (spare_count == MOST_SPARES || spare_bytes + block->size > MOST_SPARE_BYTES) free(remove_spare(0)->allocation);
    spares[spare_count++] = block;
    spare_bytes += block->size;
    mutex_unlock(&spares_lock);
}

void free_spare_memory(double idle_seconds) {
    mutex_lock(&spares_lock);
    while (spare_count && spares[0]->returned_at + idle_seconds <= seconds_now()) free(remove_spare(0)->allocation);
    mutex_unlock(&spares_lock);
}

/* Copying */

enum { LEAST_PIECE = 4 << 20, MOST_PIECES = 4 };

struct piece {
    uintptr_t target, source;
    size_t size;
    PyThread_type_lock is_copying;
};

static void copy_piece(void *pointer) {
    struct piece *piece = pointer;
    memcpy((void *)piece->target, (void *)piece->source, piece->size);
    if (piece->is_copying) PyThread_release_lock(piece->is_copying);
}

/* Like memmove. One core cannot fill the memory bus, so a few threads share a large copy. */
void copy_memory(uintptr_t target, uintptr_t source, size_t size) {
    int is_apart = target + size <= source || source + size <= target;
    size_t count = is_apart && size >= 2 * LEAST_PIECE ? Py_MIN(Py_MIN(size / LEAST_PIECE, MOST_PIECES), core_count()) : 1;
    size_t share = size / count / ALIGNMENT * ALIGNMENT;
    struct piece pieces[MOST_PIECES];
    for (size_t i = 0; i + 1 < count; i++, target += share, source += share, size -= share) {
        pieces[i] = (struct piece){target, source, share, PyThread_allocate_lock()};
        int is_locked = pieces[i].is_copying && PyThread_acquire_lock(pieces[i].is_copying, NOWAIT_LOCK);
        if (!is_locked || PyThread_start_new_thread(copy_piece, &pieces[i]) == (unsigned long)-1) copy_piece(&pieces[i]);
    }
    memmove((void *)target, (void *)source, size);
    for (size_t i = 0; i + 1 < count; i++) {
        if (!pieces[i].is_copying) continue;
        PyThread_acquire_lock(pieces[i].is_copying, WAIT_LOCK);
        PyThread_free_lock(pieces[i].is_copying);
    }
}

/* Pinned memory is a buffer that the driver keeps on the host, and that stays mapped. */

enum { MAP_READ_WRITE = 3 };

outcome pin_memory(cl_command_queue queue, cl_mem buffer, size_t size) {
    struct pinning *pinning = driver.clEnqueueMapBuffer ? malloc(sizeof *pinning) : NULL;
    if (!pinning) return driver.clEnqueueMapBuffer ? OUT_OF_HOST_MEMORY : missing_call;
    cl_int status;
    *pinning = (struct pinning){queue, buffer, driver.clEnqueueMapBuffer(queue, buffer, 1, MAP_READ_WRITE, 0, size, 0, NULL, NULL, &status)};
    if (!status) return (uintptr_t)pinning;
    free(pinning);
    return status;
}

void unpin_memory(uintptr_t id) {
    struct pinning *pinning = (struct pinning *)id;
    CALL(clEnqueueUnmapMemObject, pinning->queue, pinning->buffer, pinning->address, 0, NULL, NULL);
    CALL(clFinish, pinning->queue);
    free(pinning);
}
