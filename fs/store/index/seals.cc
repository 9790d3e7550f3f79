#include "fs/store/index/seals.h"

#include "fs/store/base/health.h"
#include "fs/store/codec.h"
#include "fs/store/index/keys.h"
#include "fs/store/index/map_faults.h"
#include "util/bytes.h"
#include "util/hash.h"

namespace piecefs {
namespace {

// A seal is the checksum, and the value's length without its padding.
constexpr size_t kSealBytes = sizeof(uint64_t) + sizeof(uint32_t);

// The checkpoint's row holds the sum, and a block's label has the checksum of its body.
bool counts_in_sum(std::string_view key) {
  return !is_in(Table::kLedger, key) && !is_in(Table::kBlockBodies, key) &&
         !is_in(Table::kCheckpoint, key);
}

uint64_t checksum_in(std::string_view sealed) {
  if (sealed.size() < kSealBytes) fail_damaged_index("a row is cut short");
  return load<uint64_t>(sealed.data());
}

uint64_t change_of_sum(const Database& database, const Batch& batch) {
  uint64_t change = 0;
  Database::Reader reader(database);
  for (const auto& [key, value] : batch) {
    if (!counts_in_sum(key)) continue;
    if (const auto old = reader.get(key)) change -= checksum_in(*old);
    if (value) change += checksum_in(*value);
  }
  return change;
}

}  // namespace

void fail_damaged_index(std::string_view what) {
  Health::stop_every_store(kIndexFault);
  fail(EIO, "the index is damaged: {}; unmount and run `piecefs rebuild`", what);
}

std::string seal(std::string_view key, std::string_view value) {
  std::string sealed;
  sealed.reserve(Database::padded_size(kSealBytes + value.size()));
  sealed += bytes_of(checksum(value, checksum(key)));
  sealed += bytes_of(static_cast<uint32_t>(value.size()));
  sealed += value;
  sealed.resize(Database::padded_size(sealed.size()));
  return sealed;
}

std::optional<std::string_view> checked_value(const Row& sealed) {
  if (sealed.value.size() < kSealBytes) return std::nullopt;
  const auto length = load<uint32_t>(&sealed.value[sizeof(uint64_t)]);
  const std::string_view value = sealed.value.substr(kSealBytes, length);
  if (checksum(value, checksum(sealed.key)) != checksum_in(sealed.value)) return std::nullopt;
  return value;
}

std::string_view unseal(const Row& sealed) {
  const auto value = checked_value(sealed);
  if (!value) fail_damaged_index("a row fails its checksum");
  return *value;
}

uint64_t sum_of_seals(const Database& database) {
  uint64_t sum = 0;
  Database::Reader reader(database);
  std::string_view previous;
  for (auto row = reader.seek(std::string(1, '\0')); row;) {
    if (row->key <= previous) fail_damaged_index("its rows are out of order");
    previous = row->key;
    if (!counts_in_sum(row->key)) {
      const char next_table = static_cast<char>(row->key.front() + 1);
      row = reader.seek({&next_table, 1});
      continue;
    }
    Database::prefetch(row->value);
    unseal(*row);
    sum += checksum_in(row->value);
    row = reader.next();
  }
  return sum;
}

void commit_with_checkpoint(Database& database, Batch batch, Checkpoint& checkpoint) {
  checkpoint.sum_of_seals += change_of_sum(database, batch);
  const std::string key = key_in(Table::kCheckpoint);
  const std::string row = seal(key, encode(checkpoint));
  batch.emplace_back(key, row);
  database.commit(batch);
}

}  // namespace piecefs
