#include "fs/admin/repair/verification.h"

#include "fs/admin/repair/bare_store.h"
#include "fs/admin/repair/verifier.h"
#include "fs/store/engine/engine.h"
#include "fs/store/migration/migration.h"

namespace piecefs {
namespace {

struct ClosedStoreVerifier {
  ClosedStoreVerifier(const std::string& path, const Clock& clock)
      : layout(migrated(Layout(path), {})),
        store(layout, clock),
        verifier(store.registry, layout, false) {}

  const Layout layout;
  BareStore store;
  Verifier verifier;
};

}  // namespace

Verification verify_open_store(Store& store) {
  Engine& engine = engine_of(store);
  const auto verifier = std::make_shared<Verifier>(engine.registry, engine.layout, true);
  return [verifier] { return verifier->step(); };
}

Verification verify_closed_store(const std::string& path, const Clock& clock) try {
  const auto opened = std::make_shared<ClosedStoreVerifier>(path, clock);
  return [opened] { return opened->verifier.step(); };
} catch (const Error& error) {
  // The path itself exists, so what is missing is a part of the store.
  if (error.code() != EIO && error.code() != ENOENT) throw;
  const Damage damage{DamageKind::kIndex, path, error.what()};
  return [damage] { return VerifyStep{.last = true, .damage = {damage}}; };
}

}  // namespace piecefs
