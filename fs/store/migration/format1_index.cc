#include "fs/store/migration/format1_index.h"

#include "fs/store/codec.h"
#include "util/memory.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Its pages lie in no order, so a hard disk gives the whole file sooner than it gives a table.
void read_through_if_it_fits(const Layout& layout) {
  const File file = layout.index.open_below("data.mdb", O_RDONLY);
  if (file.size() > memory_allowance().available_bytes / 4 * 3) return;
  std::string buffer(4 * kMiB, '\0');
  for (uint64_t at = 0; file.read_at(at, buffer) > 0;) at += buffer.size();
}

}  // namespace

Format1Index::Format1Index(const Layout& layout, Database& database, Space& space,
                           IndexedContent& content)
    : layout_(layout), database_(database) {
  commit_journal(database, space, content);
  read_through_if_it_fits(layout);
  load_sets();
  load_directories();
}

void Format1Index::refuse(std::string_view how) const {
  refuse_index(layout_, fmt::format("is damaged: {}", how));
}

void Format1Index::commit_journal(Database& database, Space& space, IndexedContent& content) {
  Journal journal(layout_.index);
  if (journal.empty() && database.cut_short()) refuse_index(layout_, "is cut short");
  std::optional<Checkpoint> last;
  scan('J', "", [&](const Row& row) { last = decode<Checkpoint>(row.value); });
  if (!last) refuse("it has no checkpoint");
  Replay replay = replay_journal(layout_, journal, *last, content, 1);
  mark = last->journal;
  if (journal.empty()) return;
  if (replay.damage_is_unrecorded) fail(ENOSPC, "the disk has no room to record a damaged journal");

  mark = mark_after_replay(*last);
  replay.changes["J"] = encode(last->store_id, mark);
  space.with_ballast_room([&] { database.commit(batch_of(replay.changes)); });
  journal.restart(mark);
  // Otherwise its old records could come back, and look like those of a damaged journal.
  journal.sync();
}

void Format1Index::scan(char table, std::string_view start,
                        const std::function<void(const Row&)>& visit) const {
  Database::Reader reader(database_);
  scan_layers(reader, {}, KeyRange::under({&table, 1}, start), [&](const Row& row) {
    visit(row);
    return true;
  });
}

void Format1Index::load_sets() {
  std::map<std::string, SeqSet, std::less<>> sets;
  scan('B', "", [&](const Row& row) {
    StoredSeqSet::load_row(row, sets[decode<std::string>(row.key.substr(1))]);
  });
  freeing = sets["freeing"];
  live_ = sets["live"];
  kept = live_;
  uint64_t counted = 0;
  scan('T', "", [&](const Row& row) {
    const auto record = decode<Namespace>(row.value);
    namespace_names_[record.number] = record.name;
    counted += record.live.pieces;
    const uint64_t live = kept.count(first_seq(record.number), record.next_seq - 1);
    if (record.live.pieces > 0 && live != record.live.pieces) refuse("its pieces do not add up");
  });
  scan('S', "", [&](const Row& row) {
    const auto sweep = decode<Sweep>(row.value);
    counted += sweep.in_trash.pieces;
    const SeqSet& trashed = sets[fmt::format("sweep {}", sweep.number)];
    if (trashed.count() != sweep.in_trash.pieces) refuse("a sweep's pieces do not add up");
    kept |= trashed;
  });
  if (kept.count() != counted || !(kept & freeing).empty()) refuse("its pieces do not add up");
}

void Format1Index::load_directories() {
  for (const DirectoryId id : {kBlobsRoot, kTrashRoot}) {
    // A root that was never changed has no row.
    directories[id] =
        Directory::root(id, attributes_of(layout_.files.open_below("blobs", O_PATH).stat()));
  }
  scan('D', "", [&](const Row& row) {
    const auto id = decode<DirectoryId>(row.key.substr(1));
    Directory& directory = directories[id];
    std::string name;
    Decoder{row.value}(directory.parent, name, directory.attributes, directory.hidden,
                       directory.unindexed);
    directory.id = id;
    if (directory.parent != 0) directory.name = std::move(name);
  });
  for (const auto& [id, directory] : directories) {
    if (id <= kTrashRoot && directory.parent == 0) continue;
    // A directory is younger than its parent, so no route goes round in a circle.
    const auto parent = directories.find(directory.parent);
    if (parent == directories.end() || directory.parent >= id) refuse("a directory has no parent");
    parent->second.had_children = true;
  }
}

void Format1Index::check_name(const LedgerRow& row) const {
  const auto found = directories.find(row.name.directory);
  if (found == directories.end()) refuse("a piece has no directory");
  std::string path = row.name.leaf;
  const Directory* at = &found->second;
  bool is_hidden = at->hidden;
  while (at->parent > kTrashRoot) {
    path.insert(0, at->name + "/");
    at = &directories.at(at->parent);
    is_hidden |= at->hidden;
  }
  if (piece_id(path) != row.id) refuse("a piece's id is not that of its name");
  const auto owner = namespace_names_.find(namespace_number(row.seq));
  if (at->parent != kBlobsRoot || owner == namespace_names_.end() || owner->second != at->name) {
    refuse("a piece is outside its namespace");
  }
  if (is_hidden && live_.contains(row.seq)) refuse("a live piece's directory was removed");
}

}  // namespace piecefs
