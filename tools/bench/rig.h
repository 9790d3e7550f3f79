// The disk and the mount that a benchmark runs on, and how it is measured.
#pragma once

#include <functional>
#include <string>

namespace piecefs {

// Returns the output of a shell command, which must succeed.
std::string shell(const std::string& command);
double seconds_for(const std::function<void()>& action);

struct Cost {
  double seconds = 0;
  uint64_t reads = 0;  // device requests
  uint64_t writes = 0;
  uint64_t bytes_written = 0;

  uint64_t requests() const { return reads + writes; }
  std::string text() const;
};

// A new ext4 on a loop device that bypasses the cache of the disk below, in a temporary directory.
class Disk {
 public:
  Disk(uint64_t bytes, uint64_t inodes);
  Disk(const Disk&) = delete;
  ~Disk();

  // Empties its cache, by mounting it anew.
  void make_cold() const;
  void sync() const;
  uint64_t free_bytes() const;
  // The requests include those that `action` left for a later sync; the time does not.
  Cost measure(const std::function<void()>& action) const;

  const std::string work;  // for mount points and inputs, off the disk
  const std::string root;

 private:
  std::string device_;
};

// A store on a disk, mounted by the real command.
class Node {
 public:
  explicit Node(const Disk& node_disk);
  Node(const Node&) = delete;
  ~Node();

  void mount();
  void unmount();
  // Mounts it anew and waits for the locator. Then no piece and no page of the index is cached.
  void make_cold();
  void await_locator() const;
  void evict_index() const;

  // Runs `touch` in .control/.
  void command(const std::string& name) const;
  // What jq's `query` finds in status.json.
  uint64_t status(const std::string& query) const;
  // Returns once deleted pieces are freed and everything is durable.
  void settle() const;
  // With the room that is set aside for it.
  uint64_t index_bytes() const;
  uint64_t anonymous_bytes() const;
  // While `action` runs, which must leave the store mounted.
  uint64_t peak_anonymous_bytes(const std::function<void()>& action) const;

  const Disk& disk;
  const std::string store;
  const std::string root;
  const std::string blobs;  // of the one satellite

 private:
  std::string pid_;
};

void print_heading(const std::string& title);
void print_row(const std::string& measure, const std::string& result);
// Both costs, and how many times faster ours is.
void print_comparison(const std::string& measure, const Cost& ours, const std::string& other_name,
                      const Cost& other);

}  // namespace piecefs
