#include "fs/store/recovery/migration.h"

#include "util/log.h"

namespace piecefs {
namespace {

// Format 1 does not say what retention a sweep's report promised, so each gets a whole one anew.
void restart_retentions(Catalog& catalog) IN_WRITE_TRANSACTION {
  for (const auto& [number, sweep] : catalog.sweeps.all()) {
    catalog.sweeps.at(number).retention.respite = std::chrono::years(100);
    catalog.sweeps.save(sweep);
  }
}

}  // namespace

void migrate(Catalog& catalog, const Layout& layout) {
  if (layout.format_version == kFormatVersion) return;
  {
    const WriteTransaction transaction(catalog.index);
    restart_retentions(catalog);
  }
  catalog.index.checkpoint();
  layout.mark_as_current_format();
  log(Severity::kInfo, fmt::format("the store now has format {}", kFormatVersion));
}

}  // namespace piecefs
