// What docs/durability.md lets a power cut leave of one namespace. Paths are below that.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace piecefs {

// The first `size` bytes of sample_content(seed).
struct ModelContent {
  uint64_t seed = 0;
  size_t size = 0;
  size_t safe_bytes = 0;  // a cut may tear those after them
  // It waited in a file to be packed, and a recovery may hold what is left of that in the trash.
  bool had_draft = false;

  std::string bytes() const;
  bool may_leave(const std::string& found) const;
  bool draft_may_leave(const std::string& found) const;
};

struct ModelState {
  std::map<std::string, ModelContent> live;
  std::map<std::string, ModelContent> trash;  // of one sweep
  std::set<std::string> directories;
};

// What a store has after its recovery.
struct Remains {
  std::map<std::string, std::string> live;
  std::multimap<std::string, std::string> trash;  // of all days
  std::set<std::string> directories;
};

// The states since the last that is sure to be durable. A cut may leave each name as it was in any.
class Promises {
 public:
  const ModelState& present() const { return states_.back(); }
  // Call before the operation that leads to `next`, as it can take effect without returning.
  void allow(ModelState next) { states_.push_back(std::move(next)); }
  // Nothing older than the present may come back, and nothing in it may be torn.
  void make_durable();

  // Describes each promise that is broken.
  std::vector<std::string> broken_by(const Remains& remains) const;
  // The live pieces of `remains` that are not torn, and its directories.
  ModelState whole_part_of(const Remains& remains) const;

 private:
  using Broken = std::vector<std::string>;

  void check_live(const Remains& remains, Broken& broken) const;
  void check_trash(const Remains& remains, Broken& broken) const;
  void check_directories(const Remains& remains, Broken& broken) const;
  void check_renamed(const Remains& remains, Broken& broken) const;

  bool ever(const auto& holds) const;
  bool always(const auto& holds) const;

  std::vector<ModelState> states_{1};
};

}  // namespace piecefs
