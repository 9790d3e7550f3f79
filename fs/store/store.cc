#include "fs/store/store.h"

#include "fs/store/recovery/migration.h"
#include "util/log.h"

namespace piecefs {

void Store::create(const std::string& path, const InitOptions& options) {
  Layout::create(path, options, Index::create);
}

Store::Store(const std::string& path, const Settings& store_settings, const Clock& store_clock)
    : settings(store_settings),
      clock(store_clock),
      layout(path, settings.task),
      space(layout, settings.capacity_bytes),
      contents(layout, health),
      index(layout, health, space, contents),
      catalog(index, layout, settings, space, clock, chores),
      registry(catalog, contents, space),
      indexer(registry, health, layout),
      folders(registry, indexer),
      pieces(registry, indexer, layout),
      trash(registry, folders, settings) {
  migrate(catalog, layout);
  recovery = recover(*this);
  {
    const WriteTransaction transaction(index);
    trash.fix_retentions();
  }
  sweeper.emplace(registry, trash, indexer, layout, settings);
  janitor.emplace(registry, trash, health, settings, chores);
  if (!settings.task.empty()) return;
  indexer.start([this] {
    sweeper->wake();
    chores.schedule();
  });
}

Store::~Store() {
  try {
    close();
  } catch (const std::exception& error) {
    log(Severity::kError, error.what());
  }
}

void Store::stop_if_disk_is_gone(std::string_view cause) noexcept {
  if (!takes_writes(layout.root) || !takes_writes(layout.index)) health.mark_stopped(cause);
}

void Store::close() {
  contents.damage.save();
  indexer.stop();
  sweeper->stop();
  janitor->stop();
  contents.loose.notes.clear_settled([&] { index.checkpoint(); });
}

}  // namespace piecefs
