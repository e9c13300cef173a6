/* The few system services that the shim needs, under one set of names. */

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>

#define CL_CALL __stdcall
#define THREAD_LOCAL __declspec(thread)
typedef SRWLOCK mutex;
typedef CONDITION_VARIABLE condition;
#define MUTEX_INIT SRWLOCK_INIT
#define CONDITION_INIT CONDITION_VARIABLE_INIT
#define mutex_lock AcquireSRWLockExclusive
#define mutex_unlock ReleaseSRWLockExclusive
#define condition_wait(ready, lock, seconds) SleepConditionVariableSRW(ready, lock, (DWORD)(seconds * 1e3), 0)
#define condition_signal WakeConditionVariable
#define yield_processor SwitchToThread
#define library_symbol(library, name) (void *)GetProcAddress(library, name)
#define core_count() (size_t)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)

/* The path is in UTF-8. A library that has a folder finds those that it needs there. */
static void *library_open(const char *path) {
    wchar_t given[4096], whole[4096];
    if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, given, 4096)) return NULL;
    if (!strpbrk(path, "\\/")) return LoadLibraryW(given);
    DWORD length = GetFullPathNameW(given, 4096, whole, NULL);
    return length && length < 4096 ? LoadLibraryExW(whole, NULL, LOAD_WITH_ALTERED_SEARCH_PATH) : NULL;
}

static const char *library_error(void) {
    static char reason[1024];
    wchar_t wide[256] = L"the library could not be loaded";
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, GetLastError(), 0, wide, 256, NULL);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, reason, sizeof reason, NULL, NULL);
    return reason;
}

static double seconds_now(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / rate.QuadPart;
}

#else
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CL_CALL
#define THREAD_LOCAL _Thread_local
typedef pthread_mutex_t mutex;
typedef pthread_cond_t condition;
#define MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define CONDITION_INIT PTHREAD_COND_INITIALIZER
#define mutex_lock pthread_mutex_lock
#define mutex_unlock pthread_mutex_unlock
#define condition_signal pthread_cond_signal
#define yield_processor sched_yield
#define library_open(path) dlopen(path, RTLD_NOW | RTLD_LOCAL)
#define library_symbol dlsym
#define library_error dlerror

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static size_t core_count(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed)) return CPU_COUNT(&allowed);
#endif
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? count : 1;
}

static void condition_wait(condition *ready, mutex *lock, double seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    int64_t nanoseconds = deadline.tv_nsec + (int64_t)(seconds * 1e9);
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    pthread_cond_timedwait(ready, lock, &deadline);
}
#endif
