#include "fs/tree/status/status_nodes.h"

#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

constexpr mode_t kReadable = S_IRUSR | S_IRGRP | S_IROTH;
constexpr mode_t kSearchable = kReadable | S_IXUSR | S_IXGRP | S_IXOTH;

Attributes status_attributes(const Store& store, mode_t mode) {
  return {mode, store.places().owner, store.places().group, store.clock.now()};
}

class TextHandle final : public Handle {
 public:
  explicit TextHandle(std::string text) : text_(std::move(text)) {}
  bool cacheable() const override { return false; }
  size_t read(uint64_t offset, std::span<char> buffer) override {
    return read_from(text_, offset, buffer);
  }

 private:
  const std::string text_;
};

class StatusFile final : public Node {
 public:
  StatusFile(const Store& store, uint64_t inode, std::function<std::string()> render)
      : store_(store), inode_(inode), render_(std::move(render)) {}

  struct stat stat() override {
    return make_stat(inode_, S_IFREG, status_attributes(store_, kReadable), render_().size());
  }
  HandlePtr open(int flags) override {
    if (opens_for_writing(flags)) fail(EPERM, "the status is read-only");
    return std::make_unique<TextHandle>(render_());
  }

 private:
  const Store& store_;
  const uint64_t inode_;
  const std::function<std::string()> render_;
};

class StatusDirectory final : public Node {
 public:
  struct Child {
    mode_t type;
    uint64_t inode;
    NodePtr node;
  };
  using Children = std::map<std::string, Child>;

  StatusDirectory(const Store& store, uint64_t inode, std::function<Children()> children)
      : store_(store), inode_(inode), children_(std::move(children)) {}

  struct stat stat() override {
    return make_stat(inode_, S_IFDIR, status_attributes(store_, kSearchable));
  }
  NodePtr find(const std::string& name) override { return children_()[name].node; }
  Lister list() override {
    std::vector<DirectoryEntry> entries;
    for (const auto& [name, child] : children_())
      entries.push_back({name, child.type, child.inode});
    return list_once(std::move(entries));
  }

 private:
  const Store& store_;
  const uint64_t inode_;
  const std::function<Children()> children_;
};

StatusDirectory::Child status_file(const Store& store, uint64_t inode,
                                   std::function<std::string()> render) {
  return {S_IFREG, inode, std::make_shared<StatusFile>(store, inode, std::move(render))};
}

StatusDirectory::Children report_files(Store& store) {
  StatusDirectory::Children reports;
  for (const uint64_t number : store.sweep_numbers()) {
    const auto render = [&store, number] {
      return render_report(store.sweep_status(number), store.settings.mount_point);
    };
    reports[std::to_string(number)] =
        status_file(store, inode_number(InodeKind::kVirtual, number), render);
  }
  return reports;
}

}  // namespace

NodePtr make_status_directory(Store& store, const Refusals& refusals) {
  const auto rendering = [&](std::string (*render)(const Status&)) {
    return status_file(store, new_virtual_inode(), [&store, &refusals, render] {
      return render(gather_status(store, refusals));
    });
  };
  const uint64_t sweeps_inode = new_virtual_inode();
  const StatusDirectory::Children children{
      {"summary", rendering(render_summary)},
      {"status.json", rendering(render_json)},
      {"metrics", rendering(render_metrics)},
      {"sweeps",
       {S_IFDIR, sweeps_inode, std::make_shared<StatusDirectory>(store, sweeps_inode, [&store] {
          return report_files(store);
        })}}};
  return std::make_shared<StatusDirectory>(
      store, new_virtual_inode(), [children] { return StatusDirectory::Children(children); });
}

}  // namespace piecefs
