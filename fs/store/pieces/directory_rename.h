// Renames a directory within its namespace.
//
// Ids, records and loose files all go by paths, and the trash hangs on the old directories. So new
// directories are made, and each piece is renamed by itself. A file says that this is under way,
// and a mount that finds it finishes the work, even after a rebuild.
#pragma once

#include "fs/store/pieces/directory_tree.h"
#include "fs/store/pieces/pieces.h"

namespace piecefs {

// Serves one rename.
class DirectoryRename {
 public:
  DirectoryRename(Registry& registry, DirectoryTree& tree, Pieces& pieces, const Layout& layout)
      : registry_(registry),
        catalog_(registry.catalog),
        tree_(tree),
        pieces_(pieces),
        layout_(layout) {}

  // As Store::rename_directory.
  std::vector<DirectoryNumbers> run(const PieceName& from, const PieceName& to,
                                    const std::function<void()>& move_others);
  // Does nothing unless the last mount ended in one.
  void finish_interrupted();

 private:
  struct Intention {
    std::string from;  // below blobs/
    std::string to;
    Time start;
    std::string loose_marks;  // 8 bytes for each loose piece that is to move

    void fields(auto& visit) { visit(from, to, start, loose_marks); }
  };
  // One directory of the tree. Each comes after its parent.
  struct Branch {
    size_t parent = 0;
    PieceName name;
    DirectoryId source = 0;
    size_t path_bytes = 0;  // below the top
    Attributes attributes;
    std::vector<std::string> leaves;
    DirectoryId target = 0;
    bool target_is_new = false;
  };

  void survey(const PieceName& from, DirectoryId top);
  void count_piece(const PieceName& name);
  void check_target(const PieceName& to);
  void save_intent(std::string_view intent) const;
  void finish_as_intended();
  void settle_namesakes(const PieceName& from, const PieceName& to);

  void make_targets(const PieceName& to);
  PieceName target_name(const Branch& branch, const PieceName& to) const;
  void move_piece(const PieceName& from, const PieceName& to);
  void undo(const PieceName& to);
  std::vector<DirectoryNumbers> retire_sources();
  void remove_if_empty(const PieceName& name);
  void or_report_split(const std::function<void()>& step);

  Registry& registry_;
  Catalog& catalog_;
  DirectoryTree& tree_;
  Pieces& pieces_;
  const Layout& layout_;

  Intention intention_;
  std::vector<Branch> branches_;
  std::string surveyed_marks_;
  uint64_t entries_ = 0;
  uint64_t packed_bytes_ = 0;
  size_t longest_path_bytes_ = 0;  // below the top
  bool is_split_ = false;
};

}  // namespace piecefs
