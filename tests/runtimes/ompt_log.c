// An OMPT tool that writes one line for each callback to the file named by TOOL_LOG: the thread, the
// callback and its arguments less addresses. It names each object in the word that the runtime keeps
// for it, by its thread and a count, so a line shows whether the runtime gave that word back.
//
// With TOOL_NEXT it also passes every callback on to the tool in that library. Then one run is both
// seen live and recorded, however its tasks happen to be scheduled.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>

typedef ompt_data_t *Data;
typedef const void *Code;

static FILE *out;
static ompt_start_tool_result_t *next_tool;
static ompt_callback_t next[64];
static ompt_set_result_t results[64];
static ompt_get_task_info_t get_task_info;
static ompt_get_parallel_info_t get_parallel_info;
static ompt_get_thread_data_t get_thread_data;

// Each object has a word for either tool.
typedef struct { ompt_data_t next; char name[32]; } Object;

static int thread(void) {
    static int threads;
    static _Thread_local int own;
    return own ? own : (own = __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED));
}

static Data create(Data data) {
    static _Thread_local int made;
    Object *object = calloc(1, sizeof *object);
    sprintf(object->name, "<%d>.%d", thread(), ++made);
    data->ptr = object;
    return data;
}
static Object *object(Data data) { return data->ptr ? data->ptr : create(data)->ptr; }
static const char *name(Data data) { return data ? object(data)->name : "null"; }
static Data theirs(Data data) { return data ? &object(data)->next : NULL; }

#define SAY(format, ...) fprintf(out, "<%d> %s " format "\n", thread(), __func__, __VA_ARGS__)
#define PASS(callback, type, ...) \
    if (next[ompt_callback_##callback]) ((ompt_callback_##type##_t)next[ompt_callback_##callback])(__VA_ARGS__)
#define BEGINS (endpoint == ompt_scope_begin)

static void thread_begin(ompt_thread_t kind, Data data) {
    SAY("%d %s", kind, name(create(data)));
    PASS(thread_begin, thread_begin, kind, theirs(data));
}
static void thread_end(Data data) {
    SAY("%s", name(data));
    PASS(thread_end, thread_end, theirs(data));
}
static void parallel_begin(Data task, const ompt_frame_t *frame, Data region, unsigned threads, int flags, Code code) {
    create(region);
    SAY("%s %s %u %#x frame %d %d", name(task), name(region), threads, flags, !!frame->exit_frame.ptr, frame->enter_frame_flags);
    PASS(parallel_begin, parallel_begin, theirs(task), frame, theirs(region), threads, flags, code);
}
static void parallel_end(Data region, Data task, int flags, Code code) {
    SAY("%s %s %#x", name(region), name(task), flags);
    PASS(parallel_end, parallel_end, theirs(region), theirs(task), flags, code);
}
static void task_create(Data parent, const ompt_frame_t *frame, Data task, int flags, int dependent, Code code) {
    create(task);
    SAY("%s %s %#x %d frame %d", name(parent), name(task), flags, dependent, !!frame->enter_frame.ptr);
    PASS(task_create, task_create, theirs(parent), frame, theirs(task), flags, dependent, code);
}
static void task_schedule(Data prior, ompt_task_status_t status, Data following) {
    SAY("%s %d %s", name(prior), status, name(following));
    PASS(task_schedule, task_schedule, theirs(prior), status, theirs(following));
}
static void implicit_task(ompt_scope_endpoint_t endpoint, Data region, Data task, unsigned threads, unsigned index, int flags) {
    if (BEGINS) create(task);
    const char *region_name = name(region);
    SAY("%d %s %s %u %u %#x", endpoint, region_name, name(task), threads, index, flags);
    PASS(implicit_task, implicit_task, endpoint, theirs(region), theirs(task), threads, index, flags);
}
static void dependences(Data task, const ompt_dependence_t *list, int count) {
    for (int index = 0; index < count; index++) SAY("%s %d of %d: %d", name(task), index, count, list[index].dependence_type);
    PASS(dependences, dependences, theirs(task), list, count);
}
static void task_dependence(Data source, Data sink) {
    SAY("%s %s", name(source), name(sink));
    PASS(task_dependence, task_dependence, theirs(source), theirs(sink));
}
static void work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, Data region, Data task, uint64_t count, Code code) {
    Data own_task, own_region;
    int threads, number;
    get_task_info(0, NULL, &own_task, NULL, NULL, &number);
    get_parallel_info(0, &own_region, &threads);
    SAY("%d %d %s %s %lu; asked: %s %s %s %d of %d", kind, endpoint, name(region), name(task), count,
        name(get_thread_data()), name(own_task), name(own_region), number, threads);
    PASS(work, work, kind, endpoint, theirs(region), theirs(task), count, code);
}
static void masked(ompt_scope_endpoint_t endpoint, Data region, Data task, Code code) {
    SAY("%d %s %s", endpoint, name(region), name(task));
    PASS(masked, masked, endpoint, theirs(region), theirs(task), code);
}
static void dispatch(Data region, Data task, ompt_dispatch_t kind, ompt_data_t instance) {
    uint64_t none[2] = {0}, *chunk = kind >= 3 ? instance.ptr : none;
    SAY("%s %s %d %lu %lu", name(region), name(task), kind, chunk[0], chunk[1]);
    PASS(dispatch, dispatch, theirs(region), theirs(task), kind, instance);
}
#define SYNC(callback)                                                                                           \
    static void callback(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, Data region, Data task, Code code) { \
        SAY("%d %d %s %s %d", kind, endpoint, name(region), name(task), !!code);                                 \
        PASS(callback, sync_region, kind, endpoint, theirs(region), theirs(task), code);                         \
    }
SYNC(sync_region)
SYNC(sync_region_wait)
SYNC(reduction)
#define ACQUIRE(callback)                                                                                  \
    static void callback(ompt_mutex_t kind, unsigned hint, unsigned form, ompt_wait_id_t id, Code code) { \
        SAY("%d %u %u %lx", kind, hint, form, id);                                                         \
        PASS(callback, mutex_acquire, kind, hint, form, id, code);                                         \
    }
ACQUIRE(lock_init)
ACQUIRE(mutex_acquire)
#define MUTEX(callback)                                                      \
    static void callback(ompt_mutex_t kind, ompt_wait_id_t id, Code code) { \
        SAY("%d %lx", kind, id);                                             \
        PASS(callback, mutex, kind, id, code);                               \
    }
MUTEX(mutex_acquired)
MUTEX(mutex_released)
MUTEX(lock_destroy)
static void nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t id, Code code) {
    SAY("%d %lx", endpoint, id);
    PASS(nest_lock, nest_lock, endpoint, id, code);
}
static void flush(Data data, Code code) {
    SAY("%s", name(data));
    PASS(flush, flush, theirs(data), code);
}
static void cancel(Data task, int flags, Code code) {
    SAY("%s %#x", name(task), flags);
    PASS(cancel, cancel, theirs(task), flags, code);
}
static void device_initialize(int device, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup, const char *text) {
    SAY("%d %s %s", device, type, text ? text : "null");
    PASS(device_initialize, device_initialize, device, type, handle, lookup, text);
}
static void device_finalize(int device) {
    SAY("%d", device);
    PASS(device_finalize, device_finalize, device);
}
static void device_load(int device, const char *file, int64_t offset, void *vma, size_t bytes, void *host, void *target, uint64_t module) {
    SAY("%d %s %ld %zu %lu", device, file ? file : "null", offset, bytes, module);
    PASS(device_load, device_load, device, file, offset, vma, bytes, host, target, module);
}
static void target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, Data task, Data target_task, Data target, Code code) {
    if (BEGINS) create(target);
    SAY("%d %d %d %s %s", kind, endpoint, device, name(task), name(target));
    PASS(target_emi, target_emi, kind, endpoint, device, theirs(task), NULL, theirs(target), code);
}
static void target_data_op_emi(ompt_scope_endpoint_t endpoint, Data target_task, Data target, ompt_id_t *id, ompt_target_data_op_t kind,
                               void *from, int from_device, void *to, int to_device, size_t bytes, Code code) {
    if (BEGINS) create((Data)id);
    SAY("%d %s %s %d %d %d %zu", endpoint, name(target), name((Data)id), kind, from_device, to_device, bytes);
    PASS(target_data_op_emi, target_data_op_emi, endpoint, NULL, theirs(target), &theirs((Data)id)->value, kind, from, from_device,
         to, to_device, bytes, code);
}
static void target_submit_emi(ompt_scope_endpoint_t endpoint, Data target, ompt_id_t *id, unsigned teams) {
    if (BEGINS) create((Data)id);
    SAY("%d %s %s %u", endpoint, name(target), name((Data)id), teams);
    PASS(target_submit_emi, target_submit_emi, endpoint, theirs(target), &theirs((Data)id)->value, teams);
}
static void target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, Data task, ompt_id_t id, Code code) {
    SAY("%d %d %d", kind, endpoint, device);
}
static void target_data_op(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t kind, void *from, int from_device, void *to,
                           int to_device, size_t bytes, Code code) {
    SAY("%d %d %d %zu", kind, from_device, to_device, bytes);
}
static void target_submit(ompt_id_t target, ompt_id_t id, unsigned teams) { SAY("%u", teams); }

static ompt_set_result_t set_next(ompt_callbacks_t callback, ompt_callback_t function) {
    next[callback] = function;
    return results[callback] ? results[callback] : ompt_set_never;
}
static ompt_interface_fn_t lookup_for_next(const char *name) { return (ompt_interface_fn_t)set_next; }

static int initialize(ompt_function_lookup_t lookup, int device, Data data) {
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
    get_parallel_info = (ompt_get_parallel_info_t)lookup("ompt_get_parallel_info");
    get_thread_data = (ompt_get_thread_data_t)lookup("ompt_get_thread_data");
#define SET(callback) \
    SAY(#callback " %d", results[ompt_callback_##callback] = set(ompt_callback_##callback, (ompt_callback_t)callback));
    if (getenv("TOOL_PLAIN_TARGET")) {
        SET(target) SET(target_data_op) SET(target_submit)
        return 1;
    }
    SET(thread_begin) SET(thread_end) SET(parallel_begin) SET(parallel_end) SET(task_create) SET(task_schedule)
    SET(implicit_task) SET(dependences) SET(task_dependence) SET(work) SET(masked) SET(dispatch) SET(sync_region)
    SET(sync_region_wait) SET(reduction) SET(lock_init) SET(mutex_acquire) SET(mutex_acquired) SET(mutex_released)
    SET(lock_destroy) SET(nest_lock) SET(flush) SET(cancel) SET(device_initialize) SET(device_finalize) SET(device_load)
    SET(target_emi) SET(target_data_op_emi) SET(target_submit_emi)
    SAY("device %d", device);
    return next_tool ? next_tool->initialize(lookup_for_next, device, &next_tool->tool_data) : 1;
}

static void finalize(Data data) {
    SAY("%d", 0);
    if (next_tool) next_tool->finalize(&next_tool->tool_data);
    fflush(out);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize};
    out = fopen(getenv("TOOL_LOG"), "w");
    SAY("%u %s", version, runtime);
    if (getenv("TOOL_NEXT")) {
        __typeof__(ompt_start_tool) *start = dlsym(dlopen(getenv("TOOL_NEXT"), RTLD_NOW), "ompt_start_tool");
        next_tool = start(version, runtime);
    }
    return &tool;
}
