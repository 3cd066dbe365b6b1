// Uses each part of Kokkos that calls a tool.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

int main(int count, char **arguments) {
    Kokkos::ScopeGuard kokkos(count, arguments);
    Kokkos::Tools::declareMetadata("case", "small");
    Kokkos::Profiling::ProfilingSection section("steps");
    Kokkos::View<double *> field("field", 1000), copy("copy", 1000);
    double total = 0;
    for (int step = 0; step < 3; step++) {
        section.start();
        Kokkos::Profiling::pushRegion("step");
        Kokkos::parallel_for("fill", 1000, KOKKOS_LAMBDA(int at) { field(at) = at; });
        Kokkos::parallel_for(1000, KOKKOS_LAMBDA(int at) { field(at) += 1; });
        Kokkos::parallel_reduce("sum", 1000, KOKKOS_LAMBDA(int at, double &sum) { sum += field(at); }, total);
        section.stop();
        Kokkos::parallel_scan("prefix", 1000, KOKKOS_LAMBDA(int at, double &sum, bool) { sum += field(at); });
        Kokkos::deep_copy(copy, field);
        Kokkos::fence();
        Kokkos::Profiling::markEvent("step done");
        Kokkos::Profiling::popRegion();
    }
    std::printf("total %.0f\n", total);
}
