// DEST's half of a batch. A piece is delivered only once all of it has arrived and been checked.
#include <unistd.h>

#include "fs/store/piece.h"
#include "fs/sync/session.h"

namespace piecefs {
namespace {

size_t depth_of(const Offer& offer) {
  try {
    return piece_path_steps(offer.path).size();
  } catch (const Error& error) {
    fail(EPROTO, "the other end offered a bad path: {}", error.what());
  }
}

// Empty if it takes the offered piece's content to tell.
std::optional<OfferOutcome> compare_with_own(Replica& replica, const Offer& offer,
                                             std::optional<uint64_t> content_hash) {
  try {
    const File own = replica.open_piece(offer.path);
    if (!own) return OfferOutcome{Fate::kFailed, "DEST changed meanwhile"};
    if (own.size() != offer.size) {
      return OfferOutcome{Fate::kDiffers,
                          fmt::format("{} bytes in SOURCE, {} in DEST", offer.size, own.size())};
    }
    if (!content_hash) return std::nullopt;
    if (read_parts(own) == *content_hash) return OfferOutcome{Fate::kNeedless};
    return OfferOutcome{Fate::kDiffers, "the same size, but other content"};
  } catch (const Error& error) {
    return OfferOutcome{Fate::kDiffers, fmt::format("in DEST, {}", error.what())};
  }
}

// What it means for an offer that DEST has `occupant`. Empty if it is not decided yet.
std::optional<OfferOutcome> judge_occupant(Replica& replica, const Offer& offer, Occupant occupant,
                                           std::optional<uint64_t> content_hash) {
  if (occupant == Occupant::kNothing) return std::nullopt;
  if (occupant == Occupant::kTrashedPiece) return OfferOutcome{Fate::kTrashed};
  if (occupant == Occupant::kLivePiece) return compare_with_own(replica, offer, content_hash);
  return OfferOutcome{Fate::kDiffers, "in DEST, another kind of file has its path or part of it"};
}

OfferOutcome abandoned(const Frame& frame) {
  if (frame.payload.empty()) return {Fate::kNeedless};
  return {Fate::kFailed, "in SOURCE, " + frame.payload.substr(0, kLongestCauseBytes)};
}

PieceDescription read_description(const Offer& offer, std::string_view start) {
  PieceDescription piece{.attributes = std::vector<Attributes>(depth_of(offer))};
  Decoder payload(start);
  read_peer_fields(payload, piece);
  if (piece.size != offer.size) {
    fail(EPROTO, "the other end offered {} with {} bytes, and then announced {}", offer.path,
         offer.size, piece.size);
  }
  // As with rsync, only root gives files away.
  if (const uid_t user = geteuid(); user != 0) {
    for (Attributes& step : piece.attributes) step = {step.mode, user, getegid(), step.mtime};
  }
  return piece;
}

OfferOutcome receive_piece(Session& session, const Offer& offer) {
  const Frame start = session.channel.receive();
  if (start.kind == FrameKind::kPieceAbandoned) return abandoned(start);
  const PieceDescription piece = read_description(offer, start.as(FrameKind::kPieceStart));

  uint64_t hash = 0;
  std::string tail;  // what is not staged
  for (uint64_t received = 0; received < piece.size;) {
    const Frame frame = session.channel.receive();
    if (frame.kind == FrameKind::kPieceAbandoned) return abandoned(frame);
    const std::string_view part = frame.as(FrameKind::kPiecePart);
    if (part.size() != std::min(kPartBytes, piece.size - received)) {
      fail(EPROTO, "the other end sent a part of {} with a wrong length", offer.path);
    }
    if (tail.size() + part.size() > kLargestPackedBytes) {
      session.replica.stage(received - tail.size(), tail);
      tail.clear();
    }
    tail += part;
    hash = hash_next_part(hash, part);
    received += part.size();
    session.content_bytes += part.size();
  }
  const Frame end = session.channel.receive();
  if (end.kind == FrameKind::kPieceAbandoned) return abandoned(end);
  if (end.as(FrameKind::kPieceEnd) != encode(piece_seal(offer.path, start.payload, hash))) {
    return {Fate::kFailed, "it was damaged on the way"};
  }
  const Occupant found = session.replica.deliver(offer.path, piece, tail);
  return judge_occupant(session.replica, offer, found, hash).value_or(OfferOutcome{Fate::kCopied});
}

void answer_offers(Session& session, const std::vector<Offer>& offers) {
  Replica& replica = session.replica;
  const uint64_t free_bytes = replica.free_bytes();
  std::vector<OfferOutcome> outcomes;
  std::string wanted;
  for (const Offer& offer : offers) {
    depth_of(offer);
    const Occupant occupant = replica.examine(offer.path);
    auto outcome = judge_occupant(replica, offer, occupant, std::nullopt);
    if (!outcome && offer.size > free_bytes) {
      outcome = {Fate::kFailed, fmt::format("DEST has no room for {}", format_size(offer.size))};
    }
    if (!outcome && session.mode.dry_run && occupant == Occupant::kLivePiece) {
      outcome = session.mode.checksum ? OfferOutcome{Fate::kDiffers, "its checksums differ"}
                                      : OfferOutcome{Fate::kNeedless};
    }
    wanted.push_back(outcome || session.mode.dry_run ? 0 : 1);
    outcomes.push_back(outcome.value_or(OfferOutcome{Fate::kCopied}));
  }
  session.channel.send(FrameKind::kWanted, wanted);

  for (size_t i = 0; i < offers.size(); ++i) {
    if (wanted[i] != 0) outcomes[i] = receive_piece(session, offers[i]);
    session.count_progress();
  }
  if (wanted.contains(1)) replica.make_durable();
  session.channel.send(FrameKind::kOutcomes, encode_items(outcomes));
  session.record(offers, outcomes);
}

}  // namespace

void receive_batch(Session& session) {
  while (true) {
    const auto offers = decode_items<Offer>(session.channel.receive(FrameKind::kOffers));
    if (offers.empty()) return;
    answer_offers(session, offers);
  }
}

}  // namespace piecefs
