#include "fs/store/index/database.h"

#include <lmdb.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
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
constexpr uint64_t kLeastGrowthBytes = 4 * kMiB;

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

// A damaged length could reach far past the end of the file, and that must show while a fault can
// still be an error.
void touch_end_if_huge(MDB_val value) {
  if (value.mv_size <= 2 * kLargeValueBytes) return;
  std::ignore = static_cast<const volatile char*>(value.mv_data)[value.mv_size - 1] + 0;
}

size_t memory_page_bytes() {
  static const size_t bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

// From the start of the first page that `bytes` lie in.
std::span<char> from_page_start(std::string_view bytes) {
  const size_t slack = reinterpret_cast<uintptr_t>(bytes.data()) % memory_page_bytes();
  return {const_cast<char*>(bytes.data()) - slack, bytes.size() + slack};
}

std::vector<unsigned char> page_flags(std::span<char> pages) {
  std::vector<unsigned char> flags((pages.size() + memory_page_bytes() - 1) / memory_page_bytes());
  mincore(pages.data(), pages.size(), flags.data());
  return flags;
}

bool is_in_cache(unsigned char flags) { return (flags & 1) != 0; }

}  // namespace

Batch batch_of(const Changes& changes) { return {changes.begin(), changes.end()}; }

KeyRange KeyRange::of_key(std::string_view key) {
  return {std::string(key), std::string(key) + '\0'};
}

KeyRange KeyRange::under(std::string_view prefix, std::string_view start) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  ++end.back();
  return {std::string(std::max(prefix, start)), std::move(end)};
}

Database::Reader::Reader(const Database& database)
    : table_(database.table_),
      transaction_(begin_transaction(database.environment_.get(), MDB_RDONLY)) {}

Database::Reader::~Reader() {
  mdb_cursor_close(cursor_);
  end_transaction(transaction_);
}

std::optional<std::string_view> Database::Reader::get(std::string_view key) {
  const auto row = seek(key);
  return row && row->key == key ? std::optional(row->value) : std::nullopt;
}

std::optional<Row> Database::Reader::seek(std::string_view key) {
  if (cursor_ == nullptr) {
    call_lmdb("read", [&] { return mdb_cursor_open(transaction_, table_, &cursor_); });
  }
  // A damaged key in a branch of the tree misleads a search, but not a step to a neighbour.
  const auto found = move_cursor(key, MDB_SET_RANGE);
  const auto before = move_cursor({}, found ? MDB_PREV : MDB_LAST);
  const bool is_misled = (found && found->key < key) || (before && before->key >= key);
  call_lmdb("read", [&] { return is_misled ? MDB_CORRUPTED : 0; });
  if (found) move_cursor({}, before ? MDB_NEXT : MDB_FIRST);
  return found;
}

std::optional<Row> Database::Reader::next() { return move_cursor({}, MDB_NEXT); }

std::optional<Row> Database::Reader::move_cursor(std::string_view key, int operation) {
  MDB_val at = to_lmdb(key);
  MDB_val value{};
  const bool found = call_lmdb("read", [&] {
    const int result = mdb_cursor_get(cursor_, &at, &value, static_cast<MDB_cursor_op>(operation));
    if (result == 0) touch_end_if_huge(value);
    return result;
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

uint64_t Database::used_bytes() const {
  MDB_stat pages{};
  call_lmdb("examine", [&] { return mdb_env_stat(environment_.get(), &pages); });
  return (pages.ms_branch_pages + pages.ms_leaf_pages + pages.ms_overflow_pages) * pages.ms_psize;
}

bool Database::cut_short() const { return file_.size() < expected_bytes(); }

void Database::commit(const Batch& batch) {
  MDB_txn* transaction = begin_transaction(environment_.get(), 0);
  // A transaction that faults is left alone, as it may point into the abandoned stack.
  call_lmdb("write", [&] {
    for (const auto& [key, value] : batch) {
      MDB_val lmdb_key = to_lmdb(key);
      MDB_val lmdb_value = to_lmdb(value.value_or(""));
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

void Database::keep_room_to_grow(uint64_t most_bytes) {
  const uint64_t wanted = used_bytes() / 4 * 5;
  const uint64_t size = file_.size();
  const uint64_t held = std::max(size, file_.allocated_bytes());
  if (wanted < held + kLeastGrowthBytes || wanted - held > most_bytes) return;
  // A filesystem that cannot do it loses nothing but speed.
  fallocate(file_.descriptor(), FALLOC_FL_KEEP_SIZE, size, wanted - size);
}

size_t Database::padded_size(size_t bytes) {
  constexpr size_t kPaddedBytes = kLargeValueBytes + 32;
  return bytes > kPaddedBytes / 4 ? std::max(bytes, kPaddedBytes) : bytes;
}

void Database::prefetch(std::string_view bytes) {
  // The kernel caps each call at the device's largest request, so smaller calls follow the first.
  const size_t step = 112 * kKiB / memory_page_bytes() * memory_page_bytes();
  const std::span<char> pages = from_page_start(bytes);
  if (pages.size() <= memory_page_bytes() || is_cached(bytes)) return;
  for (size_t at = 0; at < pages.size(); at += step) {
    madvise(&pages[at], pages.size() - at, MADV_WILLNEED);
  }
}

bool Database::is_cached(std::string_view bytes) {
  return std::ranges::all_of(page_flags(from_page_start(bytes)), is_in_cache);
}

CacheVisit::CacheVisit(std::string_view value)
    : pages_(from_page_start(value)), earlier_flags_(page_flags(pages_)) {}

CacheVisit::~CacheVisit() {
  const auto start = earlier_flags_.begin();
  for (auto end = start; end != earlier_flags_.end();) {
    const auto first = std::find_if_not(end, earlier_flags_.end(), is_in_cache);
    end = std::find_if(first, earlier_flags_.end(), is_in_cache);
    madvise(pages_.data() + (first - start) * memory_page_bytes(),
            (end - first) * memory_page_bytes(), MADV_PAGEOUT);
  }
}

}  // namespace piecefs
