#include "fs/store/index/database.h"

#include <lmdb.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gc/support/error.h"
#include "gc/support/text.h"

namespace piecefs {
namespace {

// Only address space. It holds 500 million pieces, and fits the 39 bits of small ARM machines.
constexpr uint64_t kMapBytes = 128 * kGiB;
constexpr unsigned kMostReaders = 1024;

void check_lmdb(int result, std::string_view action) {
  if (result == 0) return;
  const bool damaged = result == MDB_INVALID || result == MDB_CORRUPTED ||
                       result == MDB_PAGE_NOTFOUND || result == MDB_VERSION_MISMATCH;
  fail(EIO, "cannot {} the index: {}{}", action, mdb_strerror(result),
       damaged ? "; `piecefs rebuild` makes a new one" : "");
}

MDB_val to_lmdb(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

std::string_view from_lmdb(MDB_val value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

using Transaction = std::unique_ptr<MDB_txn, void (*)(MDB_txn*)>;

Transaction begin_transaction(MDB_env* environment, unsigned flags) {
  MDB_txn* transaction = nullptr;
  check_lmdb(mdb_txn_begin(environment, nullptr, flags, &transaction), "use");
  return {transaction, mdb_txn_abort};
}

}  // namespace

Database::Reader::Reader(const Database& database)
    : table_(database.table_),
      transaction_(begin_transaction(database.environment_.get(), MDB_RDONLY).release()) {}

Database::Reader::~Reader() {
  mdb_cursor_close(cursor_);
  mdb_txn_abort(transaction_);
}

std::optional<std::string_view> Database::Reader::get(std::string_view key) {
  MDB_val wanted = to_lmdb(key);
  MDB_val value{};
  const int result = mdb_get(transaction_, table_, &wanted, &value);
  if (result == MDB_NOTFOUND) return std::nullopt;
  check_lmdb(result, "read");
  return from_lmdb(value);
}

std::optional<Row> Database::Reader::seek(std::string_view key) {
  if (cursor_ == nullptr) check_lmdb(mdb_cursor_open(transaction_, table_, &cursor_), "read");
  return move_cursor(key, MDB_SET_RANGE);
}

std::optional<Row> Database::Reader::next() { return move_cursor({}, MDB_NEXT); }

std::optional<Row> Database::Reader::move_cursor(std::string_view key, int operation) {
  MDB_val found = to_lmdb(key);
  MDB_val value{};
  const int result = mdb_cursor_get(cursor_, &found, &value, static_cast<MDB_cursor_op>(operation));
  if (result == MDB_NOTFOUND) return std::nullopt;
  check_lmdb(result, "read");
  return Row{from_lmdb(found), from_lmdb(value)};
}

Database::Database(const File& directory) : environment_(nullptr, mdb_env_close) {
  MDB_env* environment = nullptr;
  check_lmdb(mdb_env_create(&environment), "open");
  environment_.reset(environment);
  check_lmdb(mdb_env_set_mapsize(environment, kMapBytes), "open");
  check_lmdb(mdb_env_set_maxreaders(environment, kMostReaders), "open");
  // Read-ahead would turn each look-up into a large read of unrelated rows.
  check_lmdb(
      mdb_env_open(environment, directory.proc_path().c_str(), MDB_NOTLS | MDB_NORDAHEAD, 0600),
      "open");
  check_lmdb(mdb_dbi_open(begin_transaction(environment, MDB_RDONLY).get(), nullptr, 0, &table_),
             "open");
  file_ = directory.open_below("data.mdb", O_WRONLY);
}

uint64_t Database::expected_bytes() const {
  MDB_envinfo info{};
  MDB_stat statistics{};
  check_lmdb(mdb_env_info(environment_.get(), &info), "examine");
  check_lmdb(mdb_env_stat(environment_.get(), &statistics), "examine");
  return (info.me_last_pgno + 1) * statistics.ms_psize;
}

bool Database::cut_short() const { return file_.size() < expected_bytes(); }

void Database::commit(const Changes& changes) {
  Transaction transaction = begin_transaction(environment_.get(), 0);
  for (const auto& [key, value] : changes) {
    MDB_val lmdb_key = to_lmdb(key);
    MDB_val lmdb_value = to_lmdb(value ? *value : std::string_view());
    const int result = value ? mdb_put(transaction.get(), table_, &lmdb_key, &lmdb_value, 0)
                             : mdb_del(transaction.get(), table_, &lmdb_key, nullptr);
    if (result != MDB_NOTFOUND) check_lmdb(result, "write");
  }
  check_lmdb(mdb_txn_commit(transaction.release()), "write");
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
