// A Kokkos tool that writes one line for each callback to the file named by TOOL_LOG:
// the time, the thread, the callback and its arguments. It follows every pointer that it is given.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct { char name[64]; } Space;
typedef const char *Text;

static FILE *out;
static int threads;
static _Thread_local int thread;
static uint32_t sections = 700;

static void say(Text format, ...) {
    struct timespec now;
    va_list arguments;
    clock_gettime(CLOCK_REALTIME, &now);
    if (!thread) thread = __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED);
    flockfile(out);
    fprintf(out, "%lld%09ld %d ", (long long)now.tv_sec, now.tv_nsec, thread);
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
    fflush(out);
    funlockfile(out);
}

static void follow(const void *pointer, uint64_t bytes) {
    if (pointer && bytes) (void)(((volatile char *)pointer)[0] + ((volatile char *)pointer)[bytes - 1]);
}

void kokkosp_init_library(int sequence, uint64_t version, uint32_t devices, void *unused) {
    out = fopen(getenv("TOOL_LOG"), "w");
    say("init %d %lu %u", sequence, version, devices);
}
void kokkosp_request_tool_settings(uint32_t count, bool *fencing) { *fencing = !getenv("TOOL_NO_FENCE"); }
void kokkosp_parse_args(int count, char **arguments) {
    for (int index = 1; index < count; index++) say("argument %s", arguments[index]);
}
void kokkosp_finalize_library(void) { say("finalize"); }
void kokkosp_declare_metadata(Text key, Text value) { say("metadata %s=%s", key, value); }

// The handle is a pointer, as some real tools make it.
#define SCOPE(what)                                                          \
    void kokkosp_begin_##what(Text name, uint32_t device, uint64_t *handle) { \
        if (!strcmp(name, "crash the tool")) abort();                        \
        if (!strcmp(name, "end the tool")) exit(0);                          \
        *handle = (uint64_t)strdup(name);                                    \
        say("begin " #what " %#x %s", device, name);                         \
    }                                                                        \
    void kokkosp_end_##what(uint64_t handle) {                               \
        say("end " #what " %s", (Text)handle);                               \
        free((void *)handle);                                                \
    }
SCOPE(parallel_for)
SCOPE(parallel_reduce)
SCOPE(parallel_scan)
SCOPE(fence)

void kokkosp_push_profile_region(Text name) { say("push %s", name); }
void kokkosp_pop_profile_region(void) { say("pop"); }
void kokkosp_profile_event(Text name) { say("event %s", name); }
void kokkosp_allocate_data(Space space, Text label, void *data, uint64_t bytes) {
    follow(data, bytes);
    say("allocate %s %s %lu", space.name, label, bytes);
}
void kokkosp_deallocate_data(Space space, Text label, void *data, uint64_t bytes) {
    say("deallocate %s %s %lu", space.name, label, bytes);
}
void kokkosp_begin_deep_copy(Space to_space, Text to, void *to_data, Space from_space, Text from, void *from_data,
                             uint64_t bytes) {
    follow(to_data, bytes);
    say("begin copy %s %s <- %s %s %lu", to_space.name, to, from_space.name, from, bytes);
}
void kokkosp_end_deep_copy(void) { say("end copy"); }
void kokkosp_create_profile_section(Text name, uint32_t *id) { say("create section %u %s", *id = sections += 7, name); }
void kokkosp_start_profile_section(uint32_t id) { say("start section %u", id); }
void kokkosp_stop_profile_section(uint32_t id) { say("stop section %u", id); }
void kokkosp_destroy_profile_section(uint32_t id) { say("destroy section %u", id); }
void kokkosp_dual_view_sync(Text label, void *data, bool device) { say("sync %s %d", label, device); }
void kokkosp_dual_view_modify(Text label, void *data, bool device) { say("modify %s %d", label, device); }
