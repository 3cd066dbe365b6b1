// Stands in for Kokkos, an OpenMP runtime and an OpenCL loader, for tests that have none of them.
// It loads its tool as they do, and plays the scene that its first argument names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct { char name[64]; } Space;
typedef const char *Text;
typedef uint64_t Word;

static void *tool;
static long count;

static void *load(Text variable) { return tool = dlopen(getenv(variable), RTLD_NOW); }
static int nothing(void) { return 0; }
static void *find(Text name) { return dlsym(tool, name) ? dlsym(tool, name) : (void *)nothing; }
#define KOKKOS(name, ...) ((void (*)(__VA_ARGS__))find("kokkosp_" #name))
#define BEGIN(what) KOKKOS(begin_##what, Text, uint32_t, Word *)
#define END(what) KOKKOS(end_##what, Word)

static _Bool needs_fences = 1;

static void kernel(Text name) {
    Word fence, handle;
    if (needs_fences) {
        BEGIN(fence)("Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence", 0x02000000, &fence);
        END(fence)(fence);
    }
    BEGIN(parallel_for)(name, 2u << 24 | 3 << 17 | 5, &handle);
    END(parallel_for)(handle);
}

static void *many_kernels(void *unused) {
    void (*begin)(Text, uint32_t, Word *) = BEGIN(parallel_for), (*end)(Word) = END(parallel_for);
    Word handle;
    for (long index = 0; index < count; index++) {
        begin(index % 3 ? "a name of some length" : "short", 0, &handle);
        end(handle);
    }
    return NULL;
}

static void *other_thread(void *unused) {
    kernel("on another thread");
    return NULL;
}

static void everything(void) {
    static char data[256];
    Space host = {"Host"}, device = {"Cuda"};
    Word first, second;
    uint32_t section;
    pthread_t thread;
    KOKKOS(declare_metadata, Text, Text)("ranks", "42");
    KOKKOS(create_profile_section, Text, uint32_t *)("phase", &section);
    KOKKOS(push_profile_region, Text)("outer");
    KOKKOS(start_profile_section, uint32_t)(section);
    KOKKOS(allocate_data, Space, Text, void *, Word)(device, "field", data, 128);
    kernel("fill");
    pthread_create(&thread, NULL, other_thread, NULL);
    pthread_join(thread, NULL);
    KOKKOS(begin_deep_copy, Space, Text, void *, Space, Text, void *, Word)(host, "mirror", data + 128, device, "field", data, 128);
    BEGIN(fence)("copy fence", 0x02ffffff, &first);
    END(fence)(first);
    KOKKOS(end_deep_copy, void)();
    KOKKOS(pop_profile_region, void)();
    BEGIN(parallel_reduce)("ends first", 0, &first);
    BEGIN(parallel_scan)("ends last", 0, &second);
    END(parallel_reduce)(first);
    END(parallel_scan)(second);
    KOKKOS(stop_profile_section, uint32_t)(section);
    KOKKOS(destroy_profile_section, uint32_t)(section);
    KOKKOS(dual_view_modify, Text, void *, _Bool)("dual", data, 1);
    KOKKOS(dual_view_sync, Text, void *, _Bool)("dual", data, 0);
    KOKKOS(profile_event, Text)("done");
    KOKKOS(deallocate_data, Space, Text, void *, Word)(device, "field", data, 128);
}

static void open_scopes(void) {
    Word handle;
    uint32_t section;
    KOKKOS(create_profile_section, Text, uint32_t *)("phase", &section);
    KOKKOS(start_profile_section, uint32_t)(section);
    KOKKOS(push_profile_region, Text)("outer");
    BEGIN(parallel_for)("last", 0, &handle);
}

static void kokkos(Text scene) {
    pthread_t threads[3];
    load("KOKKOS_TOOLS_LIBS");
    KOKKOS(init_library, int, Word, uint32_t, void *)(0, 20211015, 0, NULL);
    KOKKOS(request_tool_settings, uint32_t, _Bool *)(1, &needs_fences);
    if (!strcmp(scene, "everything")) {
        everything();
    } else if (!strcmp(scene, "many")) {
        KOKKOS(push_profile_region, Text)("all of them");
        for (int index = 0; index < 3; index++) pthread_create(&threads[index], NULL, many_kernels, NULL);
        many_kernels(NULL);
        for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
        KOKKOS(pop_profile_region, void)();
    } else if (!strcmp(scene, "killed")) {
        open_scopes();
        raise(SIGKILL);
    } else if (!strcmp(scene, "waits")) {
        open_scopes();
        puts("waiting");
        fflush(stdout);
        getchar();
        many_kernels(NULL);
        printf("survived %s", getenv("TRACEREEL_RECORD_FOLDERS"));
    } else if (!strcmp(scene, "forks")) {
        kernel(fork() ? "parent" : "child");
        wait(NULL);
    } else {
        kernel(scene);
    }
    KOKKOS(finalize_library, void)();
    dlclose(tool);
}

static void (*callbacks[64])(Word, Word, Word, Word, Word, Word);
static Word initial_task, region;

static int set_callback(int id, void *function) {
    callbacks[id] = function;
    return id == 32 ? 1 : 5;
}
static void *lookup(Text name) { return strcmp(name, "ompt_set_callback") ? NULL : set_callback; }
static void call(int id, Word a, Word b, Word c, Word d, Word e, Word f) {
    if (callbacks[id]) callbacks[id](a, b, c, d, e, f);
}
#define AT(object) (Word) & object

__attribute__((noinline)) static Word code_of_caller(void) { return (Word)__builtin_return_address(0); }

static void *worker(void *unused) {
    Word thread = 0, task = 0, child = 0, frame[3] = {0, 8}, dependences[] = {AT(region), 3};
    call(1, 2, AT(thread), 0, 0, 0, 0);
    call(7, 1, AT(region), AT(task), 2, 1, 2);
    // Code from GCC never reports the end of a `single`.
    call(20, 3, 1, AT(region), AT(task), 1, 0);
    call(5, AT(task), AT(frame), AT(child), 4, 1, code_of_caller());
    call(18, AT(child), AT(dependences), 1, 0, 0, 0);
    call(6, AT(task), 7, AT(child), 0, 0, 0);
    if (count) raise(SIGKILL);
    call(6, AT(child), 1, AT(task), 0, 0, 0);
    call(7, 2, 0, AT(task), 0, 1, 2);
    call(2, AT(thread), 0, 0, 0, 0, 0);
    return NULL;
}

static void openmp(void) {
    struct { int (*initialize)(void *, int, void *); void (*finalize)(void *); Word data; } *started;
    Word thread = 0, outermost = 0, frame[3] = {0};
    pthread_t other;
    load("OMP_TOOL_LIBRARIES");
    started = ((void *(*)(unsigned, Text))find("ompt_start_tool"))(201611, "mock");
    started->initialize(lookup, 0, &started->data);
    call(1, 1, AT(thread), 0, 0, 0, 0);
    call(7, 1, AT(outermost), AT(initial_task), 1, 1, 1);
    call(3, AT(initial_task), AT(frame), AT(region), 2, 0x80000002, code_of_caller());
    pthread_create(&other, NULL, worker, NULL);
    pthread_join(other, NULL);
    call(4, AT(region), AT(initial_task), 0x80000002, 0, 0, 0);
    call(7, 2, 0, AT(initial_task), 0, 1, 1);
    call(2, AT(thread), 0, 0, 0, 0, 0);
    started->finalize(&started->data);
}

static Word queue_flags;

static Word create_queue(Word context, Word device, Word flags, int *status) { return queue_flags = flags, 0x1000; }
static int enqueue(Word queue, Word kernel, unsigned dimensions, Word offset, Word global, Word group, unsigned waits,
                   Word list, Word *event) { return *event = 0x2000, 0; }
static int on_completion(Word event, int status, void (*function)(Word, int, void *), void *data) {
    if (!count) function(event, 0, data);
    return 0;
}
static int name_of(Word object, unsigned query, size_t bytes, char *value, size_t *size) {
    if (query != 0x102b && query != 0x1190) return -30;
    if (value) strcpy(value, query == 0x1190 ? "axpy" : "mock");
    return *size = 5, 0;
}
// The device's clock has an origin of its own. A kernel is queued, submitted, started and ended 100 ns apart.
static int time_of(Word event, unsigned query, size_t bytes, Word *value) {
    return *value = 7000 + 100 * (query - 0x1280), queue_flags & 2 ? 0 : -7;
}

static void opencl(void) {
    void *driver[149] = {[3] = name_of, [9] = create_queue, [39] = name_of, [45] = time_of, [59] = enqueue, [81] = on_completion};
    Word (**layer)(Word, Word, Word, Word, Word, Word, Word, Word, Word);
    size_t global[] = {64, 4}, group[] = {8, 2};
    unsigned slots;
    load("OPENCL_LAYERS");
    ((int (*)(unsigned, void *, void *, void *))find("clInitLayer"))(149, driver, &slots, &layer);
    layer[59](layer[9](1, 2, 0, 0, 0, 0, 0, 0, 0), 3, 2, 0, AT(global), AT(group), 0, 0, 0);
}

int main(int given, char **arguments) {
    count = given > 2 ? atol(arguments[2]) : 0;
    if (!strcmp(arguments[1], "openmp")) openmp();
    else if (!strcmp(arguments[1], "opencl")) opencl();
    else kokkos(arguments[1]);
}
