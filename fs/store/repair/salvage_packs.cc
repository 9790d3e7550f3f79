#include <utility>

#include "fs/store/repair/pack_files.h"
#include "fs/store/repair/salvage.h"
#include "gc/support/error.h"

namespace piecefs {
namespace {

// A header with the longest path ends in its second block.
constexpr uint64_t kHeaderBlocks = 2;
// About one turn of a hard disk. Smaller records are read through, which is cheaper than a request
// for each header.
constexpr uint64_t kWindowBlocks = kMiB / kBlockBytes;

// Goes from header to header. Where there is none, it tries each block that is no hole: checksums
// are salted with the address, so content never passes for a header.
class PackSalvage {
 public:
  PackSalvage(const Layout& layout, uint64_t number, const RebuildObserver& observer)
      : store_id_(layout.store_id), observer_(observer), pack_(layout, number) {}

  // Returns the address past the pack's last record or block.
  uint64_t run(const OnCandidate& found, const std::function<void(uint64_t blocks)>& on_progress) {
    uint64_t address = pack_.start();
    while (const auto data = pack_.next_data(address)) {
      for (address = data->address; address < data->end;) {
        address += take(address, data->end, found);
        on_progress(address - pack_.start());
      }
      end_debris();
    }
    return std::max(address, pack_.end());
  }

 private:
  // Returns how many blocks that accounts for.
  uint64_t take(uint64_t address, uint64_t data_end, const OnCandidate& found) {
    const auto bytes = read(address, data_end);
    auto header =
        bytes ? decode_record_header(*bytes, record_salt(store_id_, address)) : std::nullopt;
    if (!header) {
      const bool is_debris = !bytes || !is_zeros(bytes->substr(0, kBlockBytes));
      if (is_debris) debris_ = {debris_ ? debris_->address : address, address + 1};
      last_blocks_ = 1;
      return 1;
    }
    end_debris();
    const Location location{address, record_header_bytes(header->path)};
    found(std::move(header->path), {{.location = location,
                                     .size = header->size,
                                     .uploaded = header->uploaded,
                                     .attributes = header->attributes},
                                    header->uploaded});
    return last_blocks_ = record_blocks(location.header_bytes, header->size);
  }

  // The bytes from `address` on, enough for a header. Empty if its block cannot be read.
  std::optional<std::string_view> read(uint64_t address, uint64_t data_end) {
    if (address + kHeaderBlocks > window_.end) {
      const bool read_through = last_blocks_ < kWindowBlocks && address >= careful_until_;
      const uint64_t wanted = std::min(kWindowBlocks, data_end - address);
      if (!fill(address, read_through ? std::max(wanted, kHeaderBlocks) : kHeaderBlocks)) {
        careful_until_ = address + kWindowBlocks;
        if (!fill(address, kHeaderBlocks) && !fill(address, 1)) return std::nullopt;
      }
    }
    return bytes_.substr(
        std::min<uint64_t>((address - window_.address) * kBlockBytes, bytes_.size()));
  }

  bool fill(uint64_t address, uint64_t blocks) try {
    window_ = {};
    bytes_ = pack_.read(address, blocks, buffer_);
    window_ = {address, address + blocks};
    return true;
  } catch (const Error&) {
    return false;
  }

  void end_debris() {
    const auto debris = std::exchange(debris_, std::nullopt);
    if (!debris) return;
    observer_.on_damage({DamageKind::kLeak, pack_.describe(debris->address),
                         fmt::format("{} cannot be read as a record",
                                     format_size((debris->end - debris->address) * kBlockBytes))});
  }

  const uint64_t store_id_;
  const RebuildObserver& observer_;
  const PackFile pack_;
  std::string buffer_;
  PackFile::Run window_;
  std::string_view bytes_;      // of the window
  uint64_t last_blocks_ = 0;    // of the record before
  uint64_t careful_until_ = 0;  // after a failed read, large ones would fail again
  std::optional<PackFile::Run> debris_;
};

}  // namespace

uint64_t salvage_packs(const Layout& layout, const RebuildObserver& observer,
                       const OnCandidate& found) {
  const std::vector<uint64_t> numbers = list_packs(layout);
  const auto length = [&](uint64_t number) {
    return PackFile(layout, number).end() - number * kPackBlocks;
  };
  uint64_t total = 0;
  for (const uint64_t number : numbers) total += length(number);
  uint64_t done = 0;
  uint64_t tail = 0;
  for (const uint64_t number : numbers) {
    tail = PackSalvage(layout, number, observer).run(found, [&](uint64_t blocks) {
      observer.on_progress(RebuildStage::kPacks, (done + blocks) * kBlockBytes,
                           total * kBlockBytes);
    });
    done += length(number);
  }
  return tail;
}

}  // namespace piecefs
