#include "fs/sync/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include "util/bytes.h"

namespace piecefs {
namespace {

constexpr size_t kFlushBytes = 64 * kKiB;

// Passes on the result of a read or a write.
size_t moved_bytes(ssize_t result) {
  if (result == 0 || (result < 0 && (errno == EPIPE || errno == ECONNRESET))) {
    fail(EPIPE, "the connection was cut");
  }
  return check(result, "the connection failed");
}

}  // namespace

std::string_view Frame::as(FrameKind expected) const {
  if (kind != expected) {
    fail(EPROTO, "the other end sent a message of kind {:#x} where {:#x} was due",
         static_cast<uint8_t>(kind), static_cast<uint8_t>(expected));
  }
  return payload;
}

void Channel::greet(std::string_view line, std::string_view expected) {
  unsent_ = line;
  flush();
  for (std::string heard; heard != expected;) {
    std::string more(expected.size() - heard.size(), '\0');
    heard.append(more, 0, read_some(more));
    if (!expected.starts_with(heard)) {
      fail(EPROTO,
           "the other end said '{}' and not '{}'; it needs the same version of piecefs, and a "
           "shell that prints nothing",
           heard, expected);
    }
  }
}

void Channel::send(FrameKind kind, std::string_view payload) {
  unsent_.append(bytes_of(kind)).append(bytes_of<uint32_t>(payload.size())).append(payload);
  if (unsent_.size() >= kFlushBytes) flush();
}

void Channel::flush() {
  for (std::string_view rest = unsent_; !rest.empty();) {
    rest.remove_prefix(moved_bytes(write(output_, rest.data(), rest.size())));
  }
  bytes_exchanged_ += unsent_.size();
  unsent_.clear();
}

Frame Channel::receive() {
  flush();
  const std::string header = read_exactly(1 + sizeof(uint32_t));
  const auto length = load<uint32_t>(&header[1]);
  if (length > kLongestFrameBytes) {
    fail(EPROTO, "the other end announced a message of {} bytes, over the limit of {}", length,
         format_size(kLongestFrameBytes));
  }
  return {static_cast<FrameKind>(header[0]), read_exactly(length)};
}

size_t Channel::read_some(std::span<char> buffer) {
  const size_t count = moved_bytes(read(input_, buffer.data(), buffer.size()));
  bytes_exchanged_ += count;
  return count;
}

std::string Channel::read_exactly(size_t count) {
  std::string bytes(count, '\0');
  for (size_t done = 0; done < count;) done += read_some(std::span(bytes).subspan(done));
  return bytes;
}

std::pair<File, File> make_socket_pair() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  return {File(ends[0], "a socket"), File(ends[1], "a socket")};
}

}  // namespace piecefs
