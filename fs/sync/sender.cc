// SOURCE's half of a batch. DEST only ever chooses among the offers, and names no path.
#include "fs/sync/session.h"

namespace piecefs {
namespace {

void send_piece(Session& session, const Offer& offer) {
  Channel& channel = session.channel;
  try {
    const File piece = session.replica.open_piece(offer.path);
    if (!piece) return channel.send(FrameKind::kPieceAbandoned, "");
    const PieceDescription description = session.replica.describe(offer.path, piece);
    const auto require_unchanged = [&](bool unchanged) {
      if (!unchanged) fail(EAGAIN, "{} changed while it was read", piece.name());
    };
    require_unchanged(description.size == offer.size);
    const std::string start = encode(description);
    channel.send(FrameKind::kPieceStart, start);
    uint64_t sent = 0;
    const uint64_t hash = read_parts(piece, [&](std::string_view part) {
      require_unchanged(part.size() == std::min(kPartBytes, offer.size - sent));
      channel.send(FrameKind::kPiecePart, part);
      sent += part.size();
      session.content_bytes += part.size();
    });
    require_unchanged(sent == offer.size);
    channel.send(FrameKind::kPieceEnd, encode(piece_seal(offer.path, start, hash)));
  } catch (const Error& error) {
    if (error.code() == EPIPE) throw;
    channel.send(FrameKind::kPieceAbandoned, error.what());
  }
}

void make_offers(Session& session, const std::vector<Offer>& offers) {
  const auto require_one_each = [&](size_t count) {
    if (count == offers.size()) return;
    fail(EPROTO, "the other end sent {} answers to {} offers", count, offers.size());
  };
  session.channel.send(FrameKind::kOffers, encode_items(offers));
  const std::string wanted = session.channel.receive(FrameKind::kWanted);
  require_one_each(wanted.size());
  for (size_t i = 0; i < offers.size(); ++i) {
    if (wanted[i] != 0 && !session.mode.dry_run) send_piece(session, offers[i]);
    session.count_progress();
  }
  const auto outcomes = decode_items<OfferOutcome>(session.channel.receive(FrameKind::kOutcomes));
  require_one_each(outcomes.size());
  session.record(offers, outcomes);
}

}  // namespace

void send_batch(Session& session, std::span<const uint64_t> handles) {
  for (size_t at = 0; at < handles.size(); at += kMostOffers) {
    const auto some = handles.subspan(at, std::min(kMostOffers, handles.size() - at));
    std::vector<Offer> offers;
    for (NamedPiece& piece : session.replica.name(some)) {
      offers.push_back({std::move(piece.path), piece.size});
    }
    if (!offers.empty()) make_offers(session, offers);
  }
  session.channel.send(FrameKind::kOffers, "");
  session.channel.flush();
}

}  // namespace piecefs
