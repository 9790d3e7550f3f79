// How the commands talk to a mount's daemon.
//
// A client makes the file kRequestFile in .control/. It writes a request from the file's start, and
// reading from the start then runs it and gives the answer. Both are lists of words. A request's
// first word is one of the verbs here. An answer's is an errno, and then the cause unless that is
// 0.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fs/store/codec.h"

namespace piecefs {

constexpr std::string_view kRequestFile = ".piecefs-request";

using Words = std::vector<std::string>;

inline std::string encode_words(const Words& words) {
  std::string bytes;
  for (const std::string& word : words) Encoder{bytes}(word);
  return bytes;
}

inline Words decode_words(std::string_view bytes) {
  Words words;
  for (Decoder decoder(bytes); !decoder.rest().empty();) decoder(words.emplace_back());
  return words;
}

// Numbers and records are words as encode() makes them. Paths are below blobs/.
namespace verb {

// The next bytes of a filter. It fails as soon as the filter is refused.
constexpr const char* kFilterPart = "filter-part";
// Namespace, name, date, and maybe a margin: starts a Comparison.
constexpr const char* kCompare = "compare";
// The answer to the last ids gives the next.
constexpr const char* kNextIds = "next-ids";

// These give a sweep's state, report and JSON. They wait only briefly, so that signals get through
// to both sides: while it is queued, the client goes on with kAwait. The filter's name, or an
// EntryCheck after a comparison.
constexpr const char* kSweep = "sweep";
constexpr const char* kDryRun = "dry-run";
constexpr const char* kAwait = "await";
// A filter's checksum: for the last sweep that it made.
constexpr const char* kFindSweep = "find-sweep";

// These choose pieces, as a dry run does. The first takes a sweep's number.
constexpr const char* kChooseSwept = "choose-swept";
constexpr const char* kChooseHits = "choose-hits";
// Gives some of them as ListedPieces, and none at the end.
constexpr const char* kNextPieces = "next-pieces";

// These give a text and JSON.
// A path, and the mount point to show it under.
constexpr const char* kWhy = "why";
// A namespace or an empty word, and then keys and values in turn. The new `keep` patterns that
// match no piece follow in its answer.
constexpr const char* kRules = "rules";

// A day or an empty word, and then paths. It gives the Tally that came back, how many could not,
// and the paths that had no trash.
constexpr const char* kRestore = "restore";

}  // namespace verb
}  // namespace piecefs
