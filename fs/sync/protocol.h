// What the two ends of a sync tell each other about pieces. docs/sync.md has the whole protocol.
#pragma once

#include "fs/sync/channel.h"
#include "gc/reconcile/range_digests.h"

namespace piecefs {

// Both ends have the same.
struct SyncMode {
  bool checksum = false;
  bool dry_run = false;
};

constexpr size_t kMostOffers = 1024;
// Room for a path and more, and little enough for that many outcomes to fit into a frame.
constexpr size_t kLongestCauseBytes = 8 * kKiB;
// A piece travels in parts of exactly this size, but for the last.
constexpr uint64_t kPartBytes = kMiB;

struct Offer {
  std::string path;  // below blobs/
  uint64_t size = 0;

  void fields(auto& visit) { visit(path, size); }
};

// kCopied includes what a dry run would copy. kNeedless: SOURCE has lost it, or DEST has gained it.
enum class Fate : uint64_t { kCopied, kNeedless, kTrashed, kDiffers, kFailed };

struct OfferOutcome {
  Fate fate = Fate::kCopied;
  std::string cause;

  void fields(auto& visit) { visit(fate, cause); }
};

template <typename Item>
std::string encode_items(const std::vector<Item>& items) {
  std::string payload;
  for (const Item& item : items) Encoder{payload}(item);
  return payload;
}

template <typename Item>
std::vector<Item> decode_items(std::string_view payload) {
  std::vector<Item> items;
  for (Decoder decoder(payload); !decoder.rest().empty();) {
    if (items.size() == kMostOffers) fail(EPROTO, "the other end sent over {} items", kMostOffers);
    read_peer_fields(decoder, items.emplace_back());
  }
  return items;
}

// The hash of a piece's content so far, with one more part.
inline uint64_t hash_next_part(uint64_t hash, std::string_view part) {
  return checksum(part, hash + 1);
}
// What ends a piece. It covers the path and the description too.
inline uint64_t piece_seal(std::string_view path, std::string_view start, uint64_t content_hash) {
  return checksum(encode(path, start), content_hash);
}

// SOURCE speaks first, so that neither end writes while the other does.
Swap swap_over(Channel& channel, Side side);

// Greets the other end, and returns the salt that they agree on.
uint64_t open_session(Channel& channel, Side side, const SyncMode& mode);

}  // namespace piecefs
