// The card's power, from the energy counter of NVIDIA's management library, which is loaded only if it is there.
#pragma once

#include <functional>

#include "bench/problem/row.hpp"

namespace ulpbench::bench {

/// The mean power of the whole current card while `work` keeps it busy, which should be for a second or more.
/// Empty if the counter ticked too seldom meanwhile. Without a counter it is empty too, and `work` is not called.
Figure watts_during(const std::function<void()>& work);

}  // namespace ulpbench::bench
