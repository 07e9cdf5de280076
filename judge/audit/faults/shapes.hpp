// Draws the shapes and views at which kernels break. Most are cheap to run.
#pragma once

#include "judge/audit/calls/domain.hpp"

namespace ulpbench::audit {

/// The first shapes of every audit. Each extent leaves a remainder in every tile, where most faults are.
std::vector<Setting> tail_settings(const Domain& domain);

/// Each axis at its limit, and just under it.
std::vector<Setting> limit_settings(const Domain& domain);

/// A thin result beside a K that is long enough to be split.
Setting thin_setting(const Domain& domain);

/// `drawn` counts the earlier draws. The few large shapes grow with it, so that a short audit stays quick.
Setting draw_setting(const Form& form, const Domain& domain, std::int64_t drawn, Random& random);

/// A failing setting with one thing changed, to learn what the failure depends on.
Setting draw_neighbour(const Form& form, const Domain& domain, Setting setting, Random& random);

}  // namespace ulpbench::audit
