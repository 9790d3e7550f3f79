// Frames between the two ends of a sync. Nothing that arrives is trusted.
#pragma once

#include "fs/store/codec.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {

// docs/sync.md has their order and fields.
enum class FrameKind : char {
  kSwap = 'S',
  kOffers = 'O',
  kWanted = 'W',
  kPieceStart = 'P',
  kPiecePart = 'D',
  kPieceEnd = 'E',
  kPieceAbandoned = 'A',
  kOutcomes = 'R',
};

constexpr uint64_t kLongestFrameBytes = 16 * kMiB;

struct Frame {
  FrameKind kind{};
  std::string payload;

  // The payload. EPROTO if the frame is of another kind.
  std::string_view as(FrameKind expected) const;
};

// Reads fields that the other end sent.
template <typename... Values>
void read_peer_fields(Decoder& payload, Values&... values) {
  try {
    payload(values...);
  } catch (const Error&) {
    fail(EPROTO, "the other end sent a message that is cut short");
  }
}

// Throws EPIPE once the other end has gone. The process must ignore SIGPIPE.
class Channel {
 public:
  // The descriptors stay the caller's.
  Channel(int input, int output) : input_(input), output_(output) {}

  // Sends `line`, and fails unless the other end sends `expected` first of all.
  void greet(std::string_view line, std::string_view expected);
  // What is sent may wait until the next receive() or flush().
  void send(FrameKind kind, std::string_view payload);
  void flush();
  Frame receive();
  std::string receive(FrameKind kind) { return std::string(receive().as(kind)); }

  // In both directions.
  uint64_t bytes_exchanged() const { return bytes_exchanged_; }

 private:
  size_t read_some(std::span<char> buffer);
  std::string read_exactly(size_t count);

  const int input_;
  const int output_;
  std::string unsent_;
  uint64_t bytes_exchanged_ = 0;
};

// Two connected sockets.
std::pair<File, File> make_socket_pair();

}  // namespace piecefs
