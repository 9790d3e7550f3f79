#include "fs/tree/control/sync_handle.h"

#include "fs/sync/delivery.h"
#include "util/memory_lease.h"
#include "util/paged_string.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kLongestRequestBytes = 16 * kMiB;
// A string that grows holds its old bytes beside room for twice as many.
constexpr uint64_t kCopiesOfRequest = 3;
// An estimate for a list's set of seqs with one answer, or for an answer of names.
constexpr uint64_t kAnsweringBytes = 16 * kMiB;

template <typename... Values>
void read_fields(Decoder& request, Values&... values) {
  try {
    request(values...);
  } catch (const Error&) {
    fail(EINVAL, "the request is cut short");
  }
}

template <typename Value>
std::vector<Value> read_array(const Decoder& request, size_t most_items) {
  if (request.rest().size() > most_items * sizeof(Value)) {
    fail(EINVAL, "the request has over {} items", most_items);
  }
  return load_array<Value>(request.rest());
}

class SyncHandle final : public Handle {
 public:
  explicit SyncHandle(Store& store) : store_(store), delivery_(store) {}

  bool cacheable() const override { return false; }
  void sync() override { store_.sync(); }

  void write(uint64_t offset, std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    if (offset == 0) request_.clear();
    if (offset != request_.size()) fail(EINVAL, "a request is written in order");
    if (offset + bytes.size() > kLongestRequestBytes) fail(EFBIG, "the request is too long");
    request_memory_.grow_to(kCopiesOfRequest * (offset + bytes.size()));
    request_ += bytes;
    answer_.clear();
  }

  size_t read(uint64_t offset, std::span<char> buffer) override {
    const std::lock_guard lock(mutex_);
    try {
      if (answer_.empty()) answer_ = encode(0) + carry_out(Decoder(request_));
    } catch (const Error& error) {
      // The adapter must see these, to find out whether the disk is gone.
      if (error.code() == EIO || error.code() == EROFS) throw;
      answer_ = encode(error.code()) + error.what();
    }
    return read_from(answer_, offset, buffer);
  }

 private:
  std::string carry_out(Decoder request) {
    SyncVerb verb{};
    uint64_t number = 0;
    std::string_view path;
    read_fields(request, verb);
    switch (verb) {
      case SyncVerb::kStartList:
        read_fields(request, number);
        answer_memory_.grow_to(kAnsweringBytes);
        inventory_ = store_.inventory(number, read_array<CellRange>(request, kCells));
        return encode(inventory_->unread_pieces());
      case SyncVerb::kListMore:
        return list_more();
      case SyncVerb::kName:
        return name(read_array<Seq>(request, kMostNamedAtOnce));
      case SyncVerb::kExamine:
        read_fields(request, path);
        return encode(occupant_of(store_, path));
      case SyncVerb::kStage:
        read_fields(request, number);
        delivery_.stage(number, request.rest());
        return "";
      case SyncVerb::kDeliver: {
        read_fields(request, path);
        PieceDescription piece{.attributes =
                                   std::vector<Attributes>(piece_path_steps(path).size())};
        read_fields(request, piece);
        return encode(delivery_.deliver(path, piece, request.rest()));
      }
    }
    fail(EINVAL, "the daemon does not know this request; mount the store again");
  }

  std::string list_more() {
    if (!inventory_) fail(EINVAL, "no list was started");
    std::vector<InventoryEntry> entries;
    return encode(inventory_->read_more(entries)).append(array_bytes(entries));
  }

  std::string name(const std::vector<Seq>& seqs) {
    answer_memory_.grow_to(kAnsweringBytes);
    std::string names;
    for (const NamedPiece& piece : store_.name_live_pieces(seqs)) Encoder{names}(piece);
    return names;
  }

  Store& store_;
  std::mutex mutex_;  // guards the members below
  MemoryLease request_memory_;
  MemoryLease answer_memory_;
  PagedString request_;
  std::string answer_;
  std::unique_ptr<Inventory> inventory_;
  Delivery delivery_;
};

}  // namespace

HandlePtr make_sync_handle(Store& store) { return std::make_unique<SyncHandle>(store); }

}  // namespace piecefs
