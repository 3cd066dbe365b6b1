// An OMPT tool for the calls of mock_runtime.c, which needs no OpenMP header. It logs as kokkos_log.c does,
// less the time, and numbers each object in the word that the runtime keeps for it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t *Data;

static FILE *out;
static int threads, objects;
static _Thread_local int thread;

static int id(Data data) { return data ? (*data ? *data : (*data = ++objects)) : 0; }
#define SAY(format, ...) fprintf(out, "%d %s " format "\n", thread ? thread : (thread = ++threads), __func__, __VA_ARGS__)

static void thread_begin(int kind, Data data) { SAY("%d %d", kind, id(data)); }
static void thread_end(Data data) { SAY("%d", id(data)); }
static void parallel_begin(Data task, Data frame, Data region, unsigned size, int flags, char *code) {
    SAY("%d %d %u %#x %d", id(task), id(region), size, flags, (*(volatile char *)code, 1));
}
static void parallel_end(Data region, Data task, int flags, char *code) { SAY("%d %d %d", id(region), id(task), !!code); }
static void task_create(Data parent, Data frame, Data task) { SAY("%d %d %d %d", id(parent), !!frame[0], !!frame[1], id(task)); }
static void task_schedule(Data prior, int status, Data next) { SAY("%d %d %d", id(prior), status, id(next)); }
static void implicit_task(int endpoint, Data region, Data task, unsigned size) {
    int region_id = id(region);
    SAY("%d %d %d %u", endpoint, region_id, id(task), size);
}
static void dependences(Data task, Data list, int count) { SAY("%d %d %d", id(task), count, (int)list[1]); }
static void work(int kind, int endpoint) { SAY("%d %d", kind, endpoint); }

static int initialize(void *(*lookup)(const char *)) {
    void *functions[] = {[1] = thread_begin, thread_end, parallel_begin, parallel_end, task_create, task_schedule,
                         implicit_task, [18] = dependences, [20] = work};
    int (*set)(int, void *) = lookup("ompt_set_callback");
    for (int callback = 1; callback <= 20; callback++)
        if (functions[callback]) set(callback, functions[callback]);
    SAY("dispatch %d", set(32, NULL));
    return 1;
}
static void finalize(void) { SAY("%d", objects); }

void *ompt_start_tool(unsigned version, const char *runtime) {
    static void *tool[3] = {initialize, finalize};
    if (!getenv("TOOL_LOG")) return NULL;
    out = fopen(getenv("TOOL_LOG"), "w");
    SAY("%u %s", version, runtime);
    return tool;
}
