// .control/: filters on their way in, and the list of those that were accepted.
#pragma once

#include <map>
#include <mutex>

#include "fs/store/store.h"
#include "fs/tree/nodes/node.h"
#include "fs/tree/status/refusals.h"

namespace piecefs {

class Drop;

class ControlDirectory final : public Node {
 public:
  ControlDirectory(Store& store, Refusals& refusals);

  struct stat stat() override;
  // `rsync -a` sets the attributes of the directory that it copies into. Ours are fixed.
  void change(const AttributeChange&) override {}
  NodePtr find(const std::string& name) override;
  Lister list() override;
  Created create(const std::string& name, const NewEntry& entry, int flags) override;
  void remove(const std::string& name) override;

  // A file whose name starts with a dot is judged now.
  void rename(const std::string& name, const std::string& new_name);
  // Drops the content of `file` as if it had been renamed to `name`.
  void take(Node& file, const std::string& name);

 private:
  friend class Drop;

  // Runs `action`, and records and logs why if it fails.
  void or_refuse(uint64_t attempt, const std::string& name, const std::function<void()>& action);
  std::shared_ptr<Drop> listed(const std::string& name);
  void show(const std::string& name, std::shared_ptr<Drop> drop);
  void hide(const std::string& name, const Drop& drop);
  void remove_expired();
  void admit_new_name(const std::string& name);
  Created create_drop(const std::string& name, const Attributes& attributes, int flags);

  Store& store_;
  Refusals& refusals_;
  const uint64_t inode_ = new_virtual_inode();
  const Attributes attributes_;

  std::mutex mutex_;  // guards drops_; taken after a drop's own
  std::map<std::string, std::shared_ptr<Drop>> drops_;
};

}  // namespace piecefs
