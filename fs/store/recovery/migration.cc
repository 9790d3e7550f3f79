#include "fs/store/recovery/migration.h"

#include "util/log.h"

namespace piecefs {
namespace {

// Format 1 does not say what retention a sweep's report promised, so each gets a whole one anew.
void restart_retentions(Catalog& catalog) {
  catalog.timeline.observe();
  for (const auto& [number, stored] : catalog.sweeps.all()) {
    if (stored.in_trash.pieces == 0) continue;
    Sweep& sweep = catalog.sweeps.at(number);
    const Duration age = catalog.clock.now() - catalog.timeline.corrected(sweep.swept_at);
    sweep.grace = std::max(sweep.grace, age);
    catalog.sweeps.save(sweep);
  }
}

}  // namespace

void migrate(Catalog& catalog, const Layout& layout) {
  if (layout.format_version == kFormatVersion) return;
  catalog.index.change([&] { restart_retentions(catalog); });
  catalog.index.checkpoint();
  layout.mark_as_current_format();
  log(Severity::kInfo, fmt::format("the store now has format {}", kFormatVersion));
}

}  // namespace piecefs
