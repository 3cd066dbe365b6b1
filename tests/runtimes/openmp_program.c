// Uses each part of OpenMP that calls a tool. With OFFLOAD, that includes a device.
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static long total;

void share_work(void) {
    omp_nest_lock_t nested;
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nested);
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic, 10) reduction(+ : total)
        for (int index = 0; index < 100; index++) total += index;
#pragma omp sections
        {
#pragma omp section
            usleep(100);
#pragma omp section
            usleep(200);
        }
#pragma omp critical
        total++;
        omp_set_nest_lock(&nested);
        omp_set_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
#pragma omp master
        omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() != 0) omp_test_lock(&lock);
#pragma omp flush
    }
    omp_unset_lock(&lock);
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nested);
}

void run_tasks(int pause_us) {
    int first = 0, second = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
    {
        for (int round = 0; round < 20; round++) {
#pragma omp task depend(inout : first) shared(first)
            first += usleep(round == 10 ? pause_us : 50) + 1;
#pragma omp task depend(in : first) depend(inout : second) shared(first, second)
            second += first;
#pragma omp task untied
            {
#pragma omp taskyield
            }
        }
#pragma omp taskwait
#pragma omp taskloop num_tasks(4)
        for (int index = 0; index < 8; index++) usleep(10);
    }
    total += second;
}

#ifdef OFFLOAD
void offload(void) {
    int values[64] = {0};
#pragma omp target data map(tofrom : values)
    {
#pragma omp target
        for (int index = 0; index < 64; index++) values[index] = 1;
#pragma omp target update from(values)
    }
    total += values[63] - 1;
}
#endif

// With an argument, one task runs for long enough that open scopes cross from one chunk into the next.
int main(int count, char **arguments) {
    share_work();
    run_tasks(count > 1 ? 1200000 : 50);
#ifdef OFFLOAD
    offload();
#endif
    printf("total %ld\n", total);
}
