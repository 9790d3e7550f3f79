// A seeded client of a store's public interface, which keeps the Promises that it was given.
#pragma once

#include <random>

#include "fs/store/store.h"
#include "tests/power/promises.h"
#include "tests/power/simulated_disk.h"
#include "tests/support/fake_clock.h"

namespace piecefs {

class Workload {
 public:
  // Makes a store at `path`.
  Workload(const Path& path, uint64_t seed, bool packs);

  // Opens the store at `path` and works on it until the power of `disk` is cut.
  void run_until_cut(const Path& path, const SimulatedDisk& disk);
  // Opens and closes it.
  void recover(const Path& path);
  // Opens it, and describes each promise that is broken. If none is, the next run can start there.
  std::vector<std::string> check_after_cut(const Path& path);

  // Of the last run.
  const std::string& history() const { return history_; }

 private:
  // One that has begun, and what holds once it has returned.
  enum class Outcome { kUnsynced, kDurable };

  void open(const Path& path);
  void close();

  Outcome step(const Path& store_path);
  Outcome upload(const std::string& path);
  Outcome append(const std::string& path);
  Outcome rename(const std::string& from, const std::string& to);
  Outcome remove(const std::string& path);
  Outcome make_directory(const std::string& name);
  Outcome remove_directory(const std::string& name);
  Outcome sync();
  Outcome remount(const Path& store_path);
  Outcome sweep();
  Outcome restore();
  Outcome purge();

  void announce(const std::string& operation, ModelState next);
  std::string random_path();
  size_t random_size();
  PieceName name_of(const std::string& path);
  OpenPiece open_piece(const std::string& path, bool writing);
  void remove_unreadable(Remains& remains);
  void purge_all();
  void start_from(const Remains& remains);

  const bool packs_;
  std::mt19937_64 random_;
  std::optional<uint64_t> memory_bytes_;
  FakeClock clock_;
  std::unique_ptr<Store> store_;
  Promises promises_;
  std::optional<uint64_t> unpurged_sweep_;
  std::string history_;
};

}  // namespace piecefs
