// Runs a one-element kernel as many times as its argument says.
#include <Kokkos_Core.hpp>
#include <cstdlib>

int main(int count, char **arguments) {
    Kokkos::ScopeGuard kokkos;
    Kokkos::View<long *> total("total", 1);
    long *data = total.data();
    for (long left = std::atol(arguments[1]); left > 0; left--)
        Kokkos::parallel_for("tiny", 1, KOKKOS_LAMBDA(int at) { data[at]++; });
}
