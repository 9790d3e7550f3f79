#include "fs/store/content/pack_walk.h"

#include "util/error.h"

namespace piecefs {
namespace {

// About one turn of a hard disk. Smaller records are read through, which is cheaper than a request
// for each header.
constexpr uint64_t kWindowBlocks = kMiB / kBlockBytes;

}  // namespace

PackWalk::PackWalk(const Layout& layout, uint64_t number, uint64_t address)
    : store_id_(layout.store_id), pack_(layout, number), data_{std::max(address, pack_.start())} {}

std::optional<PackItem> PackWalk::next() {
  if (data_.address >= data_.end) {
    const auto data = pack_.next_data(data_.address);
    if (!data) return std::nullopt;
    data_ = *data;
  }
  PackItem item = examine(data_.address);
  data_.address = item.end();
  last_blocks_ = item.blocks;
  return item;
}

PackItem PackWalk::examine(uint64_t address) {
  using enum PackItem::Kind;
  const auto bytes = read(address);
  if (!bytes) return {kUnreadable, address};
  auto header = decode_record_header(*bytes, record_salt(store_id_, address));
  if (!header) return {is_zeros(bytes->substr(0, kBlockBytes)) ? kZeros : kDebris, address};
  const uint64_t blocks = record_blocks(record_header_bytes(*header), header->size);
  return {kRecord, address, blocks, std::move(*header)};
}

// The bytes from `address` on, enough for a header. Empty if its block cannot be read.
std::optional<std::string_view> PackWalk::read(uint64_t address) {
  if (address + kHeaderBlocks > window_.end) {
    const bool read_through = last_blocks_ < kWindowBlocks && address >= careful_until_;
    const uint64_t wanted = std::min(kWindowBlocks, data_.end - address);
    if (!fill(address, read_through ? std::max(wanted, kHeaderBlocks) : kHeaderBlocks)) {
      careful_until_ = address + kWindowBlocks;
      if (!fill(address, kHeaderBlocks) && !fill(address, 1)) return std::nullopt;
    }
  }
  return bytes_.substr(
      std::min<uint64_t>((address - window_.address) * kBlockBytes, bytes_.size()));
}

bool PackWalk::fill(uint64_t address, uint64_t blocks) try {
  window_ = {};
  bytes_ = pack_.read(address, blocks, buffer_);
  window_ = {address, address + blocks};
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace piecefs
