#pragma once

#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail::host {

void merge(const HostEngine& engine, const Merge& job);
void fold(const Fold& job);

}  // namespace riffle::detail::host
