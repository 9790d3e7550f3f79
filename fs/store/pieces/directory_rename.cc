#include "fs/store/pieces/directory_rename.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "fs/store/base/sealed_file.h"
#include "util/bytes.h"
#include "util/directory.h"
#include "util/hash.h"

namespace piecefs {
namespace {

constexpr const char* kIntentFile = "renaming";

// A loose piece keeps these through a rename, a rebuild and `cp -a`, unlike its upload time.
std::string mark_of(std::string_view path, const Version& version) {
  return sortable(checksum(encode(path, version.size, version.attributes.mtime)));
}

[[noreturn]] void refuse_as_too_large() {
  fail(EXDEV,
       "a directory is renamed with up to {} pieces and directories, and {} of packed pieces",
       kMostRenamedEntries, format_size(kMostRenamedPackedBytes));
}

}  // namespace

std::vector<DirectoryNumbers> DirectoryRename::run(const PieceName& from, const PieceName& to,
                                                   const std::function<void()>& move_others) {
  const std::lock_guard lock(registry_.directory_rename_mutex);
  {
    const ReadTransaction transaction(catalog_.index);
    intention_ = {registry_.path_for_new(from), registry_.path_for_new(to), catalog_.clock.now()};
  }
  if (split_namespace(intention_.from).first != split_namespace(intention_.to).first) {
    fail(EXDEV, "a directory is renamed only within its namespace");
  }
  const auto top = pieces_.find(from).directory;
  if (!top) fail(ENOENT, "there is no directory {}", from.leaf);
  if (from == to) return {};
  if (intention_.to.starts_with(intention_.from + '/')) fail(EINVAL, "it cannot move into itself");
  check_target(to);
  survey(from, *top);
  if (intention_.to.size() + longest_path_bytes_ > kLongestPathBytes) {
    fail(ENAMETOOLONG, "a path is at most {} bytes", kLongestPathBytes);
  }
  // Undoing it would write each packed piece once more.
  registry_.space.admit_ordinary(2 * (packed_bytes_ + entries_ * kBlockBytes));

  intention_.loose_marks = surveyed_marks_;
  save_intent(encode(intention_));
  try {
    make_targets(to);
    for (const Branch& branch : branches_) {
      for (const std::string& leaf : branch.leaves) {
        move_piece({branch.source, leaf}, {branch.target, leaf});
      }
    }
    move_others();
  } catch (const Error&) {
    undo(to);
    save_intent("");
    throw;
  }
  std::vector<DirectoryNumbers> moved = retire_sources();
  save_intent("");
  return moved;
}

void DirectoryRename::finish_interrupted() {
  if (!examine(layout_.root, kIntentFile)) return;
  try {
    intention_ = decode<Intention>(read_sealed_file(layout_.root, kIntentFile));
    or_report_split([&] { finish_as_intended(); });
  } catch (const Error& error) {
    registry_.contents.report(
        {.description = fmt::format(
             "the rename of a directory may be half done, and {}/{} does not say which: {}",
             layout_.root.name(), kIntentFile, error.what())});
  }
  save_intent("");
}

void DirectoryRename::finish_as_intended() {
  ReadTransaction reading(catalog_.index);
  const auto from = catalog_.directories.name_at(PiecePath(intention_.from));
  reading.end();
  const auto top = from ? pieces_.find(*from).directory : std::nullopt;
  if (!top) return;
  survey(*from, *top);

  // A rebuild knows of no empty directory.
  const PiecePath path(intention_.to);
  WriteTransaction making(catalog_.index);
  const Directory* parent =
      tree_.make_route(path.route, [&](size_t) { return branches_.front().attributes; });
  if (parent == nullptr) fail(ENOTDIR, "a piece is in the way");
  const PieceName to{parent->id, path.leaf};
  making.end();

  make_targets(to);
  for (const Branch& branch : branches_) {
    for (const std::string& leaf : branch.leaves) {
      or_report_split([&] {
        settle_namesakes({branch.source, leaf}, {branch.target, leaf});
        move_piece({branch.source, leaf}, {branch.target, leaf});
      });
    }
  }
  if (const std::string others = "blobs/" + intention_.from; examine(layout_.files, others)) {
    const File above = layout_.files.make_directories("blobs/" + split_path(intention_.to).first);
    remove_if_hollow(above, to.leaf);
    move_entry(layout_.files, others, above, to.leaf);
    above.sync();
  }
  retire_sources();
}

// A rebuild brings back the trash under either name, and both records of a piece that had moved.
void DirectoryRename::settle_namesakes(const PieceName& from, const PieceName& to) {
  constexpr const char* kCause = "these were in the way of a directory's rename";
  const WriteTransaction transaction(catalog_.index);
  const auto source = catalog_.live_among(catalog_.versions_of(from));
  const auto target = catalog_.live_among(catalog_.versions_of(to));
  if (!source || !target) return;
  const std::string path = catalog_.directories.path_of(from).substr(intention_.from.size());
  const auto was_to_move = [&](const Version& version) {
    return version.location.loose() && intention_.loose_marks.contains(mark_of(path, version));
  };
  const bool has_moved = target->location.loose() ? was_to_move(*target) && !was_to_move(*source)
                                                  : target->uploaded >= intention_.start;
  if (has_moved) return catalog_.set_aside(from, *source, kCause);
  catalog_.set_aside(to, *target, kCause);
}

void DirectoryRename::check_target(const PieceName& to) {
  const Found taken = pieces_.find(to);
  if (taken.piece) fail(ENOTDIR, "{} is a piece", to.leaf);
  if (taken.directory && !tree_.is_empty(*taken.directory)) {
    fail(ENOTEMPTY, "{} is not empty", to.leaf);
  }
}

void DirectoryRename::survey(const PieceName& from, DirectoryId top) {
  branches_.push_back({.name = from, .source = top});
  for (size_t at = 0; at < branches_.size(); ++at) {
    const DirectoryId source = branches_[at].source;
    branches_[at].attributes = tree_.attributes(source).value();
    Listing listing = tree_.list(source);
    for (auto batch = listing.next(); !batch.empty(); batch = listing.next()) {
      entries_ += batch.size();
      if (entries_ > kMostRenamedEntries) refuse_as_too_large();
      for (const ListedEntry& entry : batch) {
        const PieceName name{source, entry.name};
        const size_t path_bytes = branches_[at].path_bytes + 1 + entry.name.size();
        longest_path_bytes_ = std::max(longest_path_bytes_, path_bytes);
        if (entry.is_directory()) {
          branches_.push_back({at, name, entry.directory, path_bytes});
        } else {
          count_piece(name);
          branches_[at].leaves.push_back(entry.name);
        }
      }
    }
  }
}

void DirectoryRename::count_piece(const PieceName& name) {
  const ReadTransaction transaction(catalog_.index);
  const auto version = catalog_.live_among(catalog_.versions_of(name));
  if (version && version->location.loose()) {
    const std::string path = catalog_.directories.path_of(name).substr(intention_.from.size());
    surveyed_marks_ += mark_of(path, *version);
  }
  if (version && !version->location.loose()) packed_bytes_ += version->size;
  if (packed_bytes_ > kMostRenamedPackedBytes) refuse_as_too_large();
}

// The disk must have the tree as it is, with the intent and without it.
void DirectoryRename::save_intent(std::string_view intent) const {
  catalog_.index.sync();
  write_sealed_file(layout_.root, kIntentFile, intent);
}

PieceName DirectoryRename::target_name(const Branch& branch, const PieceName& to) const {
  if (&branch == &branches_.front()) return to;
  return {branches_[branch.parent].target, branch.name.leaf};
}

void DirectoryRename::make_targets(const PieceName& to) {
  for (Branch& branch : branches_) {
    const PieceName name = target_name(branch, to);
    const auto existing = pieces_.find(name).directory;
    branch.target =
        existing ? *existing : tree_.make(name.directory, name.leaf, branch.attributes).id;
    branch.target_is_new = !existing;
  }
}

// One that a sweep takes meanwhile stays in the trash under its old path.
void DirectoryRename::move_piece(const PieceName& from, const PieceName& to) {
  const std::shared_ptr<Piece> piece = pieces_.find(from).piece;
  if (!piece) return;
  try {
    const OpenPiece open(piece, false);
    static_cast<StoredPiece&>(*piece).trash_what_an_upload_replaces();
    piece->rename(to, false);
  } catch (const Error&) {
    if (pieces_.find(from).piece) throw;
  }
}

void DirectoryRename::undo(const PieceName& to) {
  for (const Branch& branch : branches_ | std::views::reverse) {
    if (branch.target == 0) continue;
    for (const std::string& leaf : branch.leaves) {
      const PieceName home{branch.source, leaf};
      if (pieces_.find(home).piece) continue;
      or_report_split([&] { move_piece({branch.target, leaf}, home); });
    }
    if (branch.target_is_new) remove_if_empty(target_name(branch, to));
  }
}

std::vector<DirectoryNumbers> DirectoryRename::retire_sources() {
  std::vector<DirectoryNumbers> moved;
  for (const Branch& branch : branches_ | std::views::reverse) {
    WriteTransaction transaction(catalog_.index);
    Directory& target = catalog_.directories.visible(branch.target);
    target.attributes = branch.attributes;
    catalog_.directories.pass_inode_on(catalog_.directories.visible(branch.source), target);
    registry_.redirect_listings(branch.source, target.id);
    moved.push_back({target.id, target.inode()});
    transaction.end();
    remove_if_empty(branch.name);
  }
  return moved;
}

// A restore may have brought a piece back into it.
void DirectoryRename::remove_if_empty(const PieceName& name) try {
  tree_.remove(name.directory, name.leaf);
} catch (const Error& error) {
  if (error.code() != ENOTEMPTY) throw;
}

void DirectoryRename::or_report_split(const std::function<void()>& step) try {
  step();
} catch (const Error& error) {
  if (std::exchange(is_split_, true)) return;
  registry_.contents.report(
      {.kind = KnownDamage::Kind::kSplitRename,
       .description =
           fmt::format("the rename of blobs/{} to blobs/{} has left pieces under both names ({})",
                       intention_.from, intention_.to, error.what()),
       .path = intention_.from});
}

}  // namespace piecefs
