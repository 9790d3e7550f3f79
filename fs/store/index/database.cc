#include "fs/store/index/database.h"

#include <lmdb.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tuple>

#include "fs/store/base/health.h"
#include "fs/store/index/map_faults.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Only address space. It holds 500 million pieces, and fits the 39 bits of small ARM machines.
constexpr uint64_t kMapBytes = 128 * kGiB;
constexpr unsigned kMostReaders = 1024;

// Makes a call of LMDB, and returns whether it found what it looked for.
bool call_lmdb(std::string_view action, const auto& call) {
  int result = 0;
  if (!trapped([&] { result = call(); })) fail(EIO, "{}", kIndexFault);
  if (result == 0 || result == MDB_NOTFOUND) return result == 0;
  const bool damaged = result == MDB_INVALID || result == MDB_CORRUPTED ||
                       result == MDB_PAGE_NOTFOUND || result == MDB_VERSION_MISMATCH ||
                       result == MDB_CURSOR_FULL || result == MDB_INCOMPATIBLE;
  if (damaged) Health::stop_every_store(kIndexFault);
  fail(EIO, "cannot {} the index: {}{}", action, mdb_strerror(result),
       damaged ? "; `piecefs rebuild` makes a new one" : "");
}

MDB_val to_lmdb(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

std::string_view from_lmdb(MDB_val value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

MDB_txn* begin_transaction(MDB_env* environment, unsigned flags) {
  MDB_txn* transaction = nullptr;
  call_lmdb("use", [&] { return mdb_txn_begin(environment, nullptr, flags, &transaction); });
  return transaction;
}

// Even these two write to a map, which is the lock file's.
void end_transaction(MDB_txn* transaction) {
  trapped([&] { mdb_txn_abort(transaction); });
}

void close_environment(MDB_env* environment) {
  trapped([&] { mdb_env_close(environment); });
}

// Reads a value from disk while a failure can still be an error.
void touch_pages(MDB_val value) {
  const auto* bytes = static_cast<const volatile char*>(value.mv_data);
  for (size_t end = value.mv_size; end > 0; end -= std::min<size_t>(end, 4 * kKiB)) {
    std::ignore = bytes[end - 1] + 0;
  }
}

}  // namespace

Database::Reader::Reader(const Database& database)
    : table_(database.table_),
      transaction_(begin_transaction(database.environment_.get(), MDB_RDONLY)) {}

Database::Reader::~Reader() {
  mdb_cursor_close(cursor_);
  end_transaction(transaction_);
}

std::optional<std::string_view> Database::Reader::get(std::string_view key) {
  MDB_val wanted = to_lmdb(key);
  MDB_val value{};
  const bool found = call_lmdb("read", [&] {
    const int result = mdb_get(transaction_, table_, &wanted, &value);
    if (result == 0) touch_pages(value);
    return result;
  });
  return found ? std::optional(from_lmdb(value)) : std::nullopt;
}

std::optional<Row> Database::Reader::seek(std::string_view key) {
  if (cursor_ == nullptr) {
    call_lmdb("read", [&] { return mdb_cursor_open(transaction_, table_, &cursor_); });
  }
  return move_cursor(key, MDB_SET_RANGE);
}

std::optional<Row> Database::Reader::next() { return move_cursor({}, MDB_NEXT); }

std::optional<Row> Database::Reader::move_cursor(std::string_view key, int operation) {
  MDB_val at = to_lmdb(key);
  MDB_val value{};
  const bool found = call_lmdb("read", [&] {
    return mdb_cursor_get(cursor_, &at, &value, static_cast<MDB_cursor_op>(operation));
  });
  return found ? std::optional(Row{from_lmdb(at), from_lmdb(value)}) : std::nullopt;
}

Database::Database(const File& directory) : environment_(nullptr, close_environment) {
  catch_map_faults();
  // LMDB follows links, and overwrites what it takes for its lock file.
  for (const char* name : {"data.mdb", "lock.mdb"}) directory.find_below(name, O_RDONLY);
  MDB_env* environment = nullptr;
  call_lmdb("open", [&] { return mdb_env_create(&environment); });
  environment_.reset(environment);
  mdb_env_set_assert(environment, [](MDB_env*, const char*) { abandon_trapped_call(); });
  call_lmdb("open", [&] { return mdb_env_set_mapsize(environment, kMapBytes); });
  call_lmdb("open", [&] { return mdb_env_set_maxreaders(environment, kMostReaders); });
  const std::string path = directory.proc_path();
  // Read-ahead would turn each look-up into a large read of unrelated rows.
  call_lmdb("open", [&] {
    return mdb_env_open(environment, path.c_str(), MDB_NOTLS | MDB_NORDAHEAD, 0600);
  });
  const std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> transaction(
      begin_transaction(environment, MDB_RDONLY), end_transaction);
  call_lmdb("open", [&] { return mdb_dbi_open(transaction.get(), nullptr, 0, &table_); });
  file_ = directory.open_below("data.mdb", O_WRONLY);
}

uint64_t Database::expected_bytes() const {
  MDB_envinfo info{};
  MDB_stat statistics{};
  call_lmdb("examine", [&] { return mdb_env_info(environment_.get(), &info); });
  call_lmdb("examine", [&] { return mdb_env_stat(environment_.get(), &statistics); });
  return (info.me_last_pgno + 1) * statistics.ms_psize;
}

bool Database::cut_short() const { return file_.size() < expected_bytes(); }

void Database::commit(const Changes& changes) {
  MDB_txn* transaction = begin_transaction(environment_.get(), 0);
  // A transaction that faults is left alone, as it may point into the abandoned stack.
  call_lmdb("write", [&] {
    for (const auto& [key, value] : changes) {
      MDB_val lmdb_key = to_lmdb(key);
      MDB_val lmdb_value = to_lmdb(value ? *value : std::string_view());
      const int result = value ? mdb_put(transaction, table_, &lmdb_key, &lmdb_value, 0)
                               : mdb_del(transaction, table_, &lmdb_key, nullptr);
      if (result == 0 || (result == MDB_NOTFOUND && !value)) continue;
      mdb_txn_abort(transaction);
      return result == MDB_NOTFOUND ? MDB_CORRUPTED : result;
    }
    const int result = mdb_txn_commit(transaction);
    return result == MDB_NOTFOUND ? MDB_CORRUPTED : result;
  });
  // LMDB does not write last pages that it freed again, which would look like a truncated file.
  if (cut_short()) {
    file_.truncate(expected_bytes());
    file_.sync();
  }
}

void Database::prefetch(std::string_view value) {
  // The kernel caps each call at the device's largest request, so smaller calls follow the first.
  constexpr size_t kStepBytes = 112 * kKiB;
  static const size_t page_bytes = sysconf(_SC_PAGESIZE);
  if (value.size() <= page_bytes) return;
  const size_t slack = reinterpret_cast<uintptr_t>(value.data()) % page_bytes;
  char* const start = const_cast<char*>(value.data()) - slack;
  const size_t length = value.size() + slack;
  for (size_t at = 0; at < length; at += kStepBytes / page_bytes * page_bytes) {
    madvise(start + at, length - at, MADV_WILLNEED);
  }
}

}  // namespace piecefs
