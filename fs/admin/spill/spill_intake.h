// Takes spill into a mounted store, on a thread of its own, and reports what has to stay outside.
#pragma once

#include <set>

#include "fs/admin/spill/spill_pass.h"

namespace piecefs {

class SpillIntake {
 public:
  // Call it before the mount covers either path. A store has spill of its own if it has been its
  // own mount point.
  SpillIntake(Store& store, const std::string& store_path, const std::string& mount_point);

  // Whether everything has been tried once by the end of `patience`.
  bool wait(Duration patience) const { return tried_all_.wait(patience); }

 private:
  struct Spill {
    std::shared_ptr<const File> place;
    std::string name;

    std::string path() const { return place->name() + "/" + name; }
  };

  void find_spill(const std::string& path);
  void run_passes();
  // Whether another pass may get further.
  bool run_pass(const Spill& spill);
  void report_left(const Spill& spill, const std::map<std::string, Error>& left);
  void publish_notices();

  Store& store_;
  // Once it has started, only the worker uses these four.
  std::vector<Spill> unfinished_;
  std::map<std::string, std::string> notices_;  // by the path of each spill that is still outside
  std::set<std::string> said_;                  // so that a retry repeats no message
  Duration retry_delay_ = std::chrono::milliseconds(100);
  Event tried_all_;
  Worker worker_;  // last, so that it stops first
};

}  // namespace piecefs
