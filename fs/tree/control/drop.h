// One file in .control/. What is written is judged at each close, since no close is known to be the
// last. Only an accepted filter is kept.
#pragma once

#include <atomic>

#include "fs/tree/control/control.h"
#include "fs/tree/control/incoming_filter.h"

namespace piecefs {

class Drop final : public Node {
 public:
  // `kept_bytes` is set for a filter that an earlier mount accepted.
  Drop(ControlDirectory& directory, std::string name, const Attributes& attributes, Time arrived,
       std::optional<uint64_t> kept_bytes);

  struct stat stat() override;
  bool disposable() override;
  void change(const AttributeChange& change) override;
  HandlePtr open(int flags) override;

  void rename(const std::string& name);
  void discard();
  // Frees what waited for a rename, as the kernel may remember the node for long.
  void expire();
  // Takes no lock.
  bool idle_since_before(Time time) const { return writers_ == 0 && arrived_.load() < time; }

  const uint64_t inode = new_virtual_inode();

 private:
  class DropHandle;

  void edit(uint64_t copy, const std::function<void()>& change);
  void flush(uint64_t copy);
  void close_writer();
  // These need mutex_.
  void check_newest(uint64_t copy) const;
  IncomingFilter& content();
  void drop_content();
  void judge(const std::string& name, Duration patience);
  void keep(const File& saved, const std::string& name);
  void describe(const File& kept, Time arrived) const;
  bool waits_for_rename() const { return name_.starts_with('.'); }
  std::shared_ptr<Drop> self() { return std::static_pointer_cast<Drop>(shared_from_this()); }

  ControlDirectory& directory_;
  std::atomic<int> writers_ = 0;
  // Counts truncations. Only the newest copy may write, as a mix of two filters denies live pieces.
  std::atomic<uint64_t> copy_ = 0;
  std::atomic<Time> arrived_;

  std::mutex mutex_;  // guards the members below
  std::string name_;
  Attributes attributes_;
  std::optional<uint64_t> kept_bytes_;       // of the accepted filter on disk
  std::unique_ptr<IncomingFilter> content_;  // while it is being written, or waits for its rename
  bool unjudged_ = false;
  std::optional<Error> refusal_;  // of content_ as it is
  bool removed_ = false;
};

}  // namespace piecefs
