// A client that does random things to one namespace, and knows what a crash may leave of them.
#pragma once

#include <map>
#include <random>

#include "tests/faults/fault_test.h"

namespace piecefs {

// The highest number that a sweep of `name_space` has, or of any if that is empty.
uint64_t last_sweep(const Path& mount, const std::string& name_space = "");

class Client {
 public:
  enum class Crash { kKill, kPowerCut };

  Client(Path mount, std::string client_namespace, uint64_t seed, Crash crash, bool packs);

  // Makes its directories below `top`: the mount, or a directory that is to be adopted.
  void make_directories(const Path& top) const;
  // Gives most of its names a piece in a directory that is to be adopted.
  void plant_pieces(const Path& top);

  // Does one operation. Throws Error if the mount fails it.
  void step();
  // Expects the mount to be as the promises allow, and goes on from what it finds.
  // The caller then empties the trash.
  void check_after_crash();

  const std::string name_space;
  uint64_t live_pieces = 0;  // at the last check
  uint64_t live_bytes = 0;
  uint64_t swept_pieces = 0;  // in all

 private:
  // The first `size` bytes of sample_content(seed). A crash may cost those past `certain`.
  struct Content {
    uint64_t seed = 0;
    size_t size = 0;
    size_t certain = 0;

    std::string bytes() const { return sample_content(seed, size); }
    bool may_have_left(const std::string& found) const;
  };
  // By "live/NAME", "trash/NAME" or "temp/NAME". What is found under a later day of the trash is
  // at "DAY/NAME".
  using State = std::map<std::string, Content>;
  using Found = std::map<std::string, std::string>;

  void upload(const std::string& key, bool synced);
  void upload_as_a_shell_does(const std::string& key);
  void append(const std::string& key);
  void shorten(const std::string& key);
  void rename(const std::string& from, const std::string& to);
  void rename_in(const std::string& key);
  void rename_out(const std::string& key);
  void remove(const std::string& key);
  void sweep();
  void restore();
  void purge();

  // Runs `action`, which leads to `next`.
  void perform(const State& next, bool durable, const std::function<void()>& action);
  Content new_content();
  std::string random_key();
  Path path_of(const std::string& key) const;
  void command(const std::string& verb) const;

  Found read_everything() const;
  bool allows(const std::string& key, const std::string* found) const;
  bool may_be_set_aside(const std::string& name, const std::string& found) const;
  void expect_survivors(const Found& found) const;
  void adopt(const Found& found);

  const Path mount_;
  const Crash crash_;
  const bool packs_;
  std::mt19937_64 random_;
  std::vector<State> possible_{State()};  // since the last that had to survive; the present is last
  std::multimap<std::string, Content> replaced_by_shell_;  // by name, since the last check
  uint64_t standing_sweep_ = 0;
  std::string history_;  // since the last check
};

}  // namespace piecefs
