// A store's index and content, and nothing that acts on them. Unlike an Engine it recovers no
// piece, and runs no sweep or chore. Opening it only replays the journal.
#pragma once

#include "fs/store/pieces/registry.h"

namespace piecefs {

struct BareStore {
  BareStore(const Layout& layout, const Clock& clock)
      : space(layout, settings),
        contents(layout, health),
        index(layout, health, space, contents),
        catalog(index, layout, settings, space, clock, never_started),
        registry(catalog, contents, space) {}

  const Settings settings = Settings::for_task("repair");
  Health health;
  Space space;
  Contents contents;
  Index index;
  Worker never_started;
  Catalog catalog;
  Registry registry;
};

}  // namespace piecefs
