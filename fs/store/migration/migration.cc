#include "fs/store/migration/migration.h"

#include <cstdio>
#include <filesystem>

#include "fs/store/content/contents.h"
#include "fs/store/migration/index_copy.h"
#include "util/directory.h"
#include "util/log.h"
#include "util/memory.h"
#include "util/text.h"

namespace piecefs {
namespace {

void check_room(const Layout& layout, const Database& old) {
  // The new index is smaller than the old one, unless it is mostly directories.
  const uint64_t needed = old.used_bytes() + old.used_bytes() / 8 + 4 * kMiB;
  const auto begun = examine(layout.index, fmt::format("{}/data.mdb", kNextIndexDirectory));
  const uint64_t room = available_bytes(layout.index) + (begun ? begun->st_size : 0);
  if (room >= needed) return;
  fail(ENOSPC,
       "the store has format 1, and its new index needs {} more on the disk of {}; free that much "
       "and try again. Nothing has changed, and piecefs 0.1.0 can still mount it",
       format_size(needed - room), layout.index.name());
}

// With parts of its own, so that damage to a copy which is then begun anew stops nothing else.
void copy_format_1(const Layout& layout, const Settings& settings) {
  Health health;
  Space space(layout, settings);
  Contents contents(layout, health);
  Database database(existing_index(layout));
  check_room(layout, database);
  const Format1Index old(layout, database, space, contents);
  copy_index(old, layout, space.memory);
}

}  // namespace

Layout migrated(Layout layout, const Settings& settings) {
  if (layout.version == 1) {
    copy_format_1(layout, settings);
    release_free_memory();
    layout.mark_as_current_format();
    log(Severity::kInfo, fmt::format("the store now has format {}", kFormatVersion));
  }
  const File next = layout.index.find_below(kNextIndexDirectory, kListable);
  if (!next) return layout;
  if (examine(next, "data.mdb")) {
    check(renameat(next.descriptor(), "data.mdb", layout.index.descriptor(), "data.mdb"),
          "cannot replace the index in {}", layout.index.name());
  }
  layout.discard_next_index();
  return layout;
}

}  // namespace piecefs
