#include "fs/sync/protocol.h"

namespace piecefs {
namespace {

std::string greeting(bool source, const SyncMode& mode) {
  return fmt::format("piecefs sync 1 {}{}{}\n", source ? "source" : "dest",
                     mode.checksum ? " checksum" : "", mode.dry_run ? " dry-run" : "");
}

}  // namespace

Swap swap_over(Channel& channel, Side side) {
  return [&channel, side](std::string_view mine) {
    if (side == Side::kSource) channel.send(FrameKind::kSwap, mine);
    std::string theirs = channel.receive(FrameKind::kSwap);
    if (side == Side::kDest) channel.send(FrameKind::kSwap, mine);
    channel.flush();
    return theirs;
  };
}

uint64_t open_session(Channel& channel, Side side, const SyncMode& mode) {
  channel.greet(greeting(side == Side::kSource, mode), greeting(side != Side::kSource, mode));
  const uint64_t mine = random_number();
  const std::string answer = swap_over(channel, side)(encode(mine));
  Decoder payload(answer);
  uint64_t theirs = 0;
  read_peer_fields(payload, theirs);
  return mine ^ theirs;
}

}  // namespace piecefs
