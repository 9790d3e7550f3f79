#include "fs/store/recovery/recovery.h"

#include "fs/store/catalog/open_uploads.h"
#include "fs/store/recovery/noted_files.h"
#include "fs/store/recovery/pack_tail.h"
#include "util/log.h"

namespace piecefs {
namespace {

void settle_open_upload(const OpeningStore& store, uint64_t inode,
                        OpenUpload upload) IN_WRITE_TRANSACTION {
  Catalog& catalog = store.catalog;
  const auto stored = catalog.live_among(catalog.versions_of(upload.name));
  if (!stored || stored->inode != inode) return;  // it was deleted meanwhile
  if (upload.unfinished) displace(store, upload.name, *stored);
  if (!upload.replaced || !catalog.freeing().contains(upload.replaced->seq)) return;

  const Version predecessor = catalog.publish_again(upload.name, *upload.replaced);
  if (!upload.unfinished) displace(store, upload.name, predecessor);
}

void settle_open_uploads(const OpeningStore& store) {
  const WriteTransaction transaction(store.index);
  std::map<uint64_t, OpenUpload> uploads;
  store.index.for_each(Table::kUploads, [&](const Row& row) {
    uploads[decode<uint64_t>(row.key)] = decode<OpenUpload>(row.value);
  });
  for (const auto& [inode, upload] : uploads) {
    settle_open_upload(store, inode, upload);
    store.index.erase(open_upload_key(inode));
  }
}

// Records keep their own order, whatever the clock did between them.
std::vector<Leftover> in_order_stored(std::vector<Leftover> records,
                                      const std::vector<Leftover>& files) {
  std::vector<Leftover> all;
  auto file = files.begin();
  for (Leftover& record : records) {
    for (; file != files.end() && file->stored < record.stored; ++file) all.push_back(*file);
    all.push_back(std::move(record));
  }
  all.insert(all.end(), file, files.end());
  return all;
}

}  // namespace

uint64_t recover(const OpeningStore& store) {
  Catalog& catalog = store.catalog;
  const std::vector<Leftover> files = settle_noted_files(store);
  settle_open_uploads(store);
  PackTail tail = settle_pack_tail(store);

  const std::vector<Leftover> leftovers =
      free_superseded(store, in_order_stored(std::move(tail.records), files));
  // Before the tail passes what was freed, or a power cut could bring that back as a leak.
  store.health.vital([&] { store.contents.sync(); });

  uint64_t taken_in = 0;
  for (const Leftover& leftover : leftovers) {
    or_leave_for_rebuild(store, "blobs/" + leftover.path, [&] {
      if (take_in_leftover(store, leftover)) ++taken_in;
    });
  }
  if (taken_in > 0) {
    log(Severity::kWarning,
        fmt::format("recovery took in {} pieces that the index lacked", taken_in));
  }

  WriteTransaction transaction(store.index);
  if (catalog.counters.pack_tail != tail.end) {
    catalog.counters.pack_tail = tail.end;
    catalog.save_counters();
  }
  transaction.end();
  store.contents.packs.resume_at(tail.end);
  // An old note must not be taken for one about a later file.
  store.contents.loose.notes.clear_settled([&] { store.index.checkpoint(); });
  if (store.contents.has_lost_syncs()) {
    store.index.checkpoint();
    store.contents.forget_lost_syncs();
  }
  return taken_in;
}

}  // namespace piecefs
