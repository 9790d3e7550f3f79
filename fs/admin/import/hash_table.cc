#include "fs/admin/import/hash_table.h"

#include <algorithm>

#include "util/bytes.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr size_t kSummedSlotBytes = kTableSlotBytes - sizeof(uint64_t);
constexpr uint8_t kFixedKind = 0;
constexpr uint8_t kAppendingKind = 1;
constexpr uint64_t kSlotsPerRead = kMiB / kTableSlotBytes;

uint64_t field(std::string_view slot, size_t offset, size_t width) {
  uint64_t number = 0;
  std::memcpy(&number, &slot[offset], width);
  return number;
}

TableRecord fields_of(std::string_view slot) {
  const auto expiry = static_cast<uint32_t>(field(slot, 53, 3));
  return {.id = load<PieceId>(slot.data()),
          .log = field(slot, 38, 8),
          .offset = field(slot, 32, 6),
          .length = static_cast<uint32_t>(field(slot, 46, 4)),
          .created_day = static_cast<uint32_t>(field(slot, 50, 3)),
          .expiry_day = expiry >> 1,
          .trashed = (expiry & 1) != 0};
}

}  // namespace

std::optional<TableRecord> decode_table_record(std::string_view slot) {
  if (slot.size() != kTableSlotBytes ||
      checksum(slot.substr(0, kSummedSlotBytes)) >> 1 != field(slot, kSummedSlotBytes, 8)) {
    return std::nullopt;
  }
  return fields_of(slot);
}

void HashTable::for_each_slot(const auto& visit) const {
  std::string bytes;
  for (uint64_t first = 0; first < counts_.size(); first += kSlotsPerRead) {
    const uint64_t count = std::min<uint64_t>(kSlotsPerRead, counts_.size() - first);
    bytes.resize(count * kTableSlotBytes);
    if (file_.read_at(kTableHeaderBytes + first * kTableSlotBytes, bytes) != bytes.size()) {
      fail(EIO, "{} shrank while it was being read", name());
    }
    for (uint64_t i = 0; i < count; ++i) {
      visit(first + i, std::string_view(&bytes[i * kTableSlotBytes], kTableSlotBytes));
    }
  }
}

void HashTable::for_each_record(const auto& visit) const {
  for_each_slot([&](uint64_t slot, std::string_view bytes) {
    if (counts_[slot]) visit(slot, fields_of(bytes));
  });
}

HashTable::HashTable(File file, size_t batch_records)
    : file_(std::move(file)), batch_records_(batch_records) {
  read_header();
  find_records();
  const uint64_t hashes_per_batch = batch_records_ * sizeof(TableRecord) / sizeof(uint64_t);
  const uint64_t parts = (records_ + hashes_per_batch - 1) / hashes_per_batch;
  for (uint64_t part = 0; part < parts; ++part) drop_replaced(part, parts);
  std::erase_if(logs_, [](const auto& log) { return log.second.pieces == 0; });
}

void HashTable::read_header() {
  constexpr size_t kSummedBytes = kTableHeaderBytes - sizeof(uint64_t);
  std::string header(kTableHeaderBytes, '\0');
  if (file_.read_at(0, header) != header.size() || !header.starts_with("HTBL") ||
      checksum({header.data(), kSummedBytes}) != load_sortable(&header[kSummedBytes])) {
    fail(EINVAL, "{} is not a hashstore table, or its header is damaged", name());
  }
  const uint8_t kind = header[9];
  if (kind != kFixedKind && kind != kAppendingKind) {
    fail(EINVAL, "{} is a table of the unknown kind {}; piecefs reads 0 (hashtbl) and 1 (memtbl)",
         name(), kind);
  }
  appends_ = kind == kAppendingKind;
  created_day_ = std::byteswap(load<uint32_t>(&header[4]));
  last_day_ = created_day_;
  const uint64_t slot_bits = load_sortable(&header[10]);
  const uint64_t slots = (file_.size() - kTableHeaderBytes) / kTableSlotBytes;
  const uint64_t width = std::bit_width(slots);
  if (!appends_ && width <= slot_bits) fail(EINVAL, "{} is cut short", name());
  counts_.resize(slots);
}

void HashTable::find_records() {
  static constexpr std::array<char, kTableSlotBytes> kEmptySlot{};
  uint64_t used_end = 0;
  for_each_slot([&](uint64_t slot, std::string_view bytes) {
    if (bytes == bytes_of(kEmptySlot)) return;
    // Appending skips no slot.
    if (appends_) garbled_slots_ += slot - used_end;
    used_end = slot + 1;
    const auto record = decode_table_record(bytes);
    if (!record) {
      ++garbled_slots_;
      return;
    }
    counts_[slot] = true;
    ++records_;
    logs_[record->log] += Tally::one(record->length);
    fingerprint_ = checksum(bytes, fingerprint_);
    last_day_ = std::max(last_day_, record->created_day);
  });
}

// Short hashes find the few ids that may come twice, and only those are compared whole.
void HashTable::drop_replaced(uint64_t part, uint64_t parts) {
  std::vector<uint64_t> hashes;
  hashes.reserve(records_ / parts + records_ / parts / 16);
  for_each_record([&](uint64_t, const TableRecord& record) {
    const uint64_t hash = checksum(bytes_of(record.id));
    if (hash % parts == part) hashes.push_back(hash);
  });
  std::sort(hashes.begin(), hashes.end());
  std::vector<uint64_t> repeated;
  for (size_t i = 1; i < hashes.size(); ++i) {
    if (hashes[i] == hashes[i - 1]) repeated.push_back(hashes[i]);
  }
  if (repeated.empty()) return;
  hashes = std::vector<uint64_t>();

  struct Seen {
    uint64_t slot, log, length;
  };
  std::map<PieceId, Seen> latest;
  for_each_record([&](uint64_t slot, const TableRecord& record) {
    const uint64_t hash = checksum(bytes_of(record.id));
    if (hash % parts != part || !std::binary_search(repeated.begin(), repeated.end(), hash)) return;
    const auto [seen, is_first] = latest.try_emplace(record.id);
    if (!is_first) {
      counts_[seen->second.slot] = false;
      logs_[seen->second.log] -= Tally::one(seen->second.length);
    }
    seen->second = {slot, record.log, record.length};
  });
}

void HashTable::for_each_listed(const std::function<void(const TableRecord&)>& visit) const {
  for_each_record([&](uint64_t, const TableRecord& record) { visit(record); });
}

void HashTable::for_each_log(const Logs& wanted, const LogVisitor& visit) const {
  for (auto next = wanted.begin(); next != wanted.end();) {
    std::map<uint64_t, std::vector<TableRecord>> batch;
    uint64_t size = 0;
    do {
      batch[next->first].reserve(next->second.pieces);
      size += next->second.pieces;
      ++next;
    } while (next != wanted.end() && size + next->second.pieces <= batch_records_);

    const uint64_t first = batch.begin()->first, last = batch.rbegin()->first;
    for_each_record([&](uint64_t, const TableRecord& record) {
      if (record.log < first || record.log > last) return;
      if (const auto log = batch.find(record.log); log != batch.end()) {
        log->second.push_back(record);
      }
    });
    for (auto& [number, records] : batch) {
      if (records.size() != wanted.at(number).pieces) {
        fail(EIO, "{} changed while it was being read", name());
      }
      std::sort(records.begin(), records.end(),
                [](const auto& left, const auto& right) { return left.offset < right.offset; });
      visit(number, records);
    }
  }
}

}  // namespace piecefs
