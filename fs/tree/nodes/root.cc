#include "fs/tree/nodes/root.h"

namespace piecefs {
namespace {

class FixedLink final : public Node {
 public:
  FixedLink(std::string target, const Attributes& attributes)
      : target_(std::move(target)), attributes_(attributes) {}

  struct stat stat() override { return make_stat(inode_, S_IFLNK, attributes_, target_.size()); }
  std::string read_link() override { return target_; }

 private:
  const uint64_t inode_ = new_virtual_inode();
  const std::string target_;
  const Attributes attributes_;
};

// The kernel looks a name up before it makes it, so only removals need a guard.
class Root final : public Node {
 public:
  Root(OrdinaryPtr ordinary, const std::map<std::string, NodePtr>& reserved)
      : ordinary_(std::move(ordinary)), reserved_(reserved) {}

  struct stat stat() override {
    struct stat status = ordinary_->stat();
    status.st_nlink = 1;
    return status;
  }
  bool stable() const override { return true; }
  void change(const AttributeChange& change) override { ordinary_->change(change); }

  NodePtr find(const std::string& name) override {
    const auto found = reserved_.find(name);
    return found != reserved_.end() ? found->second : ordinary_->find(name);
  }
  Lister list() override {
    std::vector<DirectoryEntry> entries = ordinary_->entries();
    std::erase_if(entries, [&](const auto& entry) { return reserved_.contains(entry.name); });
    for (const auto& [name, node] : reserved_) {
      // A copy of the mount would take its filters along, and sweep the destination if that is one.
      if (name == ".control") continue;
      const struct stat status = node->stat();
      entries.push_back({name, status.st_mode & S_IFMT, status.st_ino});
    }
    return list_once(std::move(entries));
  }
  Created create(const std::string& name, const NewEntry& entry, int flags) override {
    return ordinary_->create(name, entry, flags);
  }
  NodePtr make(const std::string& name, const NewEntry& entry) override {
    return ordinary_->make(name, entry);
  }
  NodePtr link(const std::string& name, Node& file) override { return ordinary_->link(name, file); }
  void remove(const std::string& name) override { ordinary_->remove(unreserved(name)); }
  void remove_directory(const std::string& name) override {
    ordinary_->remove_directory(unreserved(name));
  }
  void sync_directory() override { ordinary_->sync_directory(); }

 private:
  std::string unreserved(const std::string& name) const {
    if (reserved_.contains(name)) fail(EPERM, "{} is a fixed part of the mount", name);
    return name;
  }

  const OrdinaryPtr ordinary_;
  const std::map<std::string, NodePtr>& reserved_;
};

}  // namespace

NodePtr make_root(OrdinaryPtr ordinary, const std::map<std::string, NodePtr>& reserved) {
  return std::make_shared<Root>(std::move(ordinary), reserved);
}

NodePtr make_fixed_link(std::string target, const Attributes& attributes) {
  return std::make_shared<FixedLink>(std::move(target), attributes);
}

}  // namespace piecefs
