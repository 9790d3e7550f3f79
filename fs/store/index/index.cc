#include "fs/store/index/index.h"

#include "fs/store/codec.h"
#include "util/bytes.h"
#include "util/hash.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr Duration kCheckpointDelay = std::chrono::seconds(4);
// A checkpoint holds a page in memory for each name that changed, and each change is at least one
// unit of load. This bounds that memory, the journal and the time of a replay.
constexpr size_t kCheckpointLoad = 12'000;
constexpr size_t kMostLoad = 2 * kCheckpointLoad;
constexpr size_t kRecordBytesPerLoad = 2 * kKiB;

enum class Operation { kPut = 0, kErase = 1, kClaim = 2, kSynced = 3 };

// Visits the rows of `reader` as `layers` change them. An earlier layer hides a later one.
void scan_layers(Database::Reader& reader, std::initializer_list<const Changes*> layers,
                 std::string_view prefix, std::string_view start, const Index::Visitor& visit) {
  std::vector<std::pair<Changes::const_iterator, Changes::const_iterator>> cursors;
  for (const Changes* layer : layers) cursors.emplace_back(layer->lower_bound(start), layer->end());
  std::optional<Row> stored = reader.seek(start);
  while (true) {
    const Changes::value_type* changed = nullptr;
    for (const auto& [at, end] : cursors) {
      if (at != end && (changed == nullptr || at->first < changed->first)) changed = &*at;
    }
    if (changed != nullptr && stored && stored->key < changed->first) changed = nullptr;
    if (changed == nullptr && !stored) return;
    const std::string_view key = changed != nullptr ? changed->first : stored->key;
    if (!key.starts_with(prefix)) return;
    if (changed == nullptr && !visit(*stored)) return;
    if (changed != nullptr && changed->second && !visit({key, *changed->second})) return;
    for (auto& [at, end] : cursors) {
      if (at != end && at->first == key) ++at;
    }
    if (stored && stored->key == key) stored = reader.next();
  }
}

// Content that fails one of these records' claims was damaged later. That is no torn write, and
// must not end the replay before other pieces that were synced.
uint64_t count_synced_records(const Journal& journal, const Journal::Mark& start) {
  uint64_t records = 0;
  uint64_t synced = 0;
  journal.replay(start, [&](std::string_view record) {
    Operation operation{};
    std::string_view key;
    Decoder{record}(operation, key);
    if (operation == Operation::kSynced)
      synced = records - std::min(records, decode<uint64_t>(key));
    ++records;
    return true;
  });
  return synced;
}

// For bytes that may be no record at all, or one that an earlier turn left.
bool is_sync_record_of(std::string_view bytes, const Journal::Mark& start, int format_version) try {
  constexpr size_t kLongestSyncRecordBytes = 22;
  if (bytes.size() > kLongestSyncRecordBytes) return false;
  if (!bytes.starts_with(encode(Operation::kSynced))) return false;
  Operation operation{};
  std::string_view fields;
  Decoder record(bytes);
  record(operation, fields);
  uint64_t later_records = 0;
  uint64_t turn = start.turn;
  Decoder decoder(fields);
  decoder(later_records);
  if (format_version > 1) decoder(turn);
  return record.rest().empty() && (turn == start.turn || turn == start.turn + 1);
} catch (const Error&) {
  return false;
}

const File& existing_index(const Layout& layout) {
  const File database = layout.index.find_below("data.mdb", O_PATH);
  if (!database || database.size() == 0) {
    fail(EIO, "{}/data.mdb is missing or empty; if its disk is mounted, run `piecefs rebuild`",
         layout.index.name());
  }
  return layout.index;
}

uint64_t known_turn(const File& turn_file) {
  std::array<char, sizeof(uint64_t)> bytes{};
  turn_file.read_at(0, bytes);
  return load<uint64_t>(bytes.data());
}

}  // namespace

struct Index::Checkpoint {
  uint64_t store_id = 0;
  Journal::Mark journal;

  void fields(auto& visit) { visit(store_id, journal); }
};

std::vector<Row> Index::Snapshot::rows() {
  std::vector<Row> rows;
  scan_layers(*reader_, {&changes_}, prefix_, prefix_, [&](const Row& row) {
    rows.push_back(row);
    return true;
  });
  return rows;
}

void Index::create(const Layout& layout) {
  // A rebuilt index starts far ahead, so that its predecessor is refused if that turns up again.
  constexpr uint64_t kRebuildLead = uint64_t{1} << 32;
  const File earlier = layout.root.find_below("turn", O_RDONLY);
  const Checkpoint first{layout.store_id,
                         {earlier ? known_turn(earlier) + kRebuildLead : 0, random_number()}};
  Database(layout.index).commit({{key_in(Table::kCheckpoint), encode(first)}});
  const Journal journal(layout.index);
  layout.index.sync();
  replace_file(layout.root, "turn", bytes_of(first.journal.turn));
}

Index::Index(const Layout& layout, Health& health, Space& space, IndexedContent& content)
    : layout_(layout),
      health_(health),
      space_(space),
      content_(content),
      database_(existing_index(layout)),
      turn_file_(layout.root.open_below("turn", O_RDWR | O_CREAT)),
      journal_(layout.index) {
  recover();
  checkpointer_.start([this] {
    if (!health_.stopped()) checkpoint();
  });
}

void Index::recover() {
  const auto refuse = [&](std::string_view cause) {
    fail(EIO, "the index in {} {}; `piecefs rebuild` makes a new one", layout_.index.name(), cause);
  };
  if (journal_.empty() && database_.cut_short()) refuse("is cut short");
  const auto row = get(key_in(Table::kCheckpoint));
  if (!row) refuse("is damaged");
  const auto last = decode<Checkpoint>(*row);
  if (last.store_id != layout_.store_id) refuse("belongs to another store");
  // With an old copy of the index, every later piece would pass for the debris of a crash.
  if (known_turn(turn_file_) > last.journal.turn) refuse("is older than the store");

  // A crash tears only what came after the last sync.
  const auto tells_of_a_sync = [&](auto bytes) {
    return is_sync_record_of(bytes, last.journal, layout_.format_version);
  };
  if (journal_.has_past_break(last.journal, tells_of_a_sync)) content_.note_damaged_journal();
  const uint64_t synced = count_synced_records(journal_, last.journal);
  uint64_t replayed = 0;
  journal_.replay(last.journal, [&](std::string_view record) IN_TRANSACTION {
    return replay_record(record, ++replayed <= synced);
  });
  content_.sync();
  // A new chain and an unused turn, so that no record of these files passes for a later one.
  const Journal::Mark fresh{last.journal.turn + 2, random_number()};
  seal(fresh);
  commit(fresh);
  committing_.clear();
  journal_.restart(fresh);
  layout_.index.sync();
}

bool Index::replay_record(std::string_view record, bool synced) {
  Changes changes;
  for (Decoder decoder(record); !decoder.rest().empty();) {
    Operation operation{};
    std::string key;
    decoder(operation, key);
    if (operation == Operation::kPut) decoder(changes[key].emplace());
    if (operation == Operation::kErase) changes[key].reset();
    if (operation == Operation::kClaim && !synced && !content_.holds(key)) return false;
  }
  for (auto& [key, value] : changes) pending_[key] = std::move(value);
  return true;
}

std::optional<std::string> Index::get(std::string_view key) const {
  for (const Changes* layer : {&pending_, &committing_}) {
    if (const auto found = layer->find(key); found != layer->end()) return found->second;
  }
  Database::Reader reader(database_);
  const auto stored = reader.get(key);
  return stored ? std::optional<std::string>(*stored) : std::nullopt;
}

void Index::scan(std::string_view prefix, std::string_view start, const Visitor& visit) const {
  Database::Reader reader(database_);
  scan_layers(reader, {&pending_, &committing_}, prefix, std::max(prefix, start), visit);
}

void Index::for_each(Table table, const std::function<void(const Row&)>& visit) const {
  scan(key_in(table), {}, [&](const Row& row) {
    visit({row.key.substr(1), row.value});
    return true;
  });
}

Index::Snapshot Index::snapshot(std::string prefix) const {
  Snapshot snapshot;
  snapshot.reader_ = std::make_unique<Database::Reader>(database_);
  for (const Changes* layer : {&pending_, &committing_}) {
    for (auto at = layer->lower_bound(prefix); at != layer->end() && at->first.starts_with(prefix);
         ++at) {
      snapshot.changes_.insert(snapshot.changes_.end(), *at);
    }
  }
  snapshot.prefix_ = std::move(prefix);
  return snapshot;
}

void Index::put(std::string key, std::string value) {
  Encoder{record_}(Operation::kPut, key, value);
  pending_.insert_or_assign(std::move(key), std::move(value));
}

void Index::erase(std::string key) {
  Encoder{record_}(Operation::kErase, key);
  pending_.insert_or_assign(std::move(key), std::nullopt);
}

void Index::claim(std::string_view claim) { Encoder{record_}(Operation::kClaim, claim); }

void Index::wait_for_room() {
  if (pending_load_ < kMostLoad) return;
  // The checkpointer has fallen behind. Once its commit is done, it or this thread starts the next.
  { const std::lock_guard wait_for_commit(checkpoint_mutex_); }
  if (pending_load_ >= kMostLoad) checkpoint();
}

void Index::finish_change() {
  if (record_.empty()) return;
  health_.check();  // the change may rest on a page that could not be read
  try {
    journal_.append(record_);
  } catch (const Error& error) {
    if (error.code() != ENOSPC) throw;
    space_.with_ballast_room([&]() IN_TRANSACTION { journal_.append(record_); });
  }
  ++appended_records_;
  pending_load_ += 1 + record_.size() / kRecordBytesPerLoad;
  record_.clear();
  checkpointer_.schedule(pending_load_ >= kCheckpointLoad ? Duration() : kCheckpointDelay);
}

void Index::warm(std::string_view start, size_t row_count) const {
  Database::Reader reader(database_);
  if (row_count == 1) {
    reader.get(start);
    return;
  }
  for (auto row = reader.seek(start); row && --row_count > 0;) row = reader.next();
}

bool Index::record_sync(uint64_t covered) {
  const ReadTransaction transaction(*this);
  if (pending_.empty()) return false;  // a checkpoint is about to empty the journal
  const uint64_t later_records = appended_records_ - covered;
  Encoder{record_}(Operation::kSynced, encode(later_records, journal_.turn()));
  finish_change();
  return later_records == 0;
}

void Index::sync() {
  // Callers that wait here together share one sync.
  const uint64_t wanted = appended_records_;
  const std::lock_guard lock(sync_mutex_);
  health_.check();
  if (synced_records_ >= wanted) return;
  uint64_t covered = appended_records_;
  // After a failed sync the kernel forgets the dirty pages, so a second try would prove nothing.
  health_.vital([&] {
    content_.sync();
    if (record_sync(covered)) ++covered;
    journal_.sync();
  });
  synced_records_ = covered;
}

void Index::checkpoint() {
  const std::lock_guard lock(checkpoint_mutex_);
  ReadTransaction sealing(*this);
  if (pending_.empty()) return;
  const Journal::Mark mark = journal_.next_turn();
  seal(mark);
  sealing.end();

  sync();
  health_.vital([&] {
    commit(mark);
    journal_.discard_before(mark);
  });
  Changes committed;  // freed after the lock is released
  const ReadTransaction clearing(*this);
  committed.swap(committing_);
}

void Index::seal(const Journal::Mark& mark) {
  committing_.swap(pending_);
  committing_[key_in(Table::kCheckpoint)] = encode(Checkpoint{layout_.store_id, mark});
  pending_load_ = 0;
}

void Index::commit(const Journal::Mark& mark) {
  space_.with_ballast_room([&] {
    database_.commit(committing_);
    turn_file_.write_at(0, bytes_of(mark.turn));
  });
}

}  // namespace piecefs
