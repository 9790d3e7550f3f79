// Finds the versions that the disk has, without an index.
#pragma once

#include "fs/admin/repair/rebuild.h"
#include "fs/store/content/loose_files.h"

namespace piecefs {

// A version, and the evidence for its being the current one of its name.
struct Candidate {
  Version version;
  Time stored;              // as nearly as the disk tells
  bool unfinished = false;  // an upload that was never closed

  void fields(auto& visit) { visit(version, stored, unfinished); }
};

// `path` is below blobs/.
using OnCandidate = std::function<void(std::string path, const Candidate&)>;

// In order of address. Returns the address past everything that the packs have.
uint64_t salvage_packs(const Layout& layout, const RebuildObserver& observer,
                       const OnCandidate& found);

// Returns the paths of the directories. What is no piece moves to files/blobs/: an adoption that
// was under way has not done that yet.
std::vector<std::string> salvage_loose_files(const Layout& layout, const LooseFiles& loose,
                                             const Clock& clock, const RebuildObserver& observer,
                                             const OnCandidate& found);

}  // namespace piecefs
