#include "fs/store/base/memory_plan.h"

#include <algorithm>

#include "util/memory.h"
#include "util/text.h"

namespace piecefs {

MemoryPlan MemoryPlan::within(std::optional<uint64_t> budget_bytes) {
  const uint64_t budget = budget_bytes ? *budget_bytes : memory_allowance().limit_bytes / 4;
  MemoryPlan plan{.budget_bytes = budget,
                  .upload_bytes = std::min(budget / 4, 64 * kMiB),
                  .checkpoint_bytes = std::clamp(budget / 32, kMiB, 3 * kMiB),
                  .waiting_bytes = std::min(budget / 8, 16 * kMiB),
                  .directory_bytes = std::min(budget / 16, 6 * kMiB)};
  // For checkpoints, downloads and the sets of versions.
  const uint64_t working_bytes = std::min(budget / 4, 64 * kMiB);
  plan.locator_bytes =
      budget - working_bytes - plan.upload_bytes - plan.waiting_bytes - plan.directory_bytes;
  return plan;
}

}  // namespace piecefs
