#include "fs/admin/spill/spill_pass.h"

#include <unistd.h>

#include "fs/admin/spill/node_entries.h"
#include "fs/store/base/guards.h"
#include "util/directory.h"

namespace piecefs {
namespace {

// One sync serves a batch. Its files stay open, and take their space twice, until then.
constexpr size_t kSpillBatchFiles = 256;
constexpr uint64_t kSpillBatchBytes = 64 * kMiB;

[[noreturn]] void fail_as_no_piece() { fail(EINVAL, "it is not a piece"); }

}  // namespace

SpillPass::Result SpillPass::run(const std::string& name) {
  const auto spill = enter(place_, {name, S_IFDIR});
  const auto former_name = name_before_spill(name);
  if (former_name == "blobs") {
    take_pieces(spill, kBlobsRoot);
  } else if (former_name == "trash") {
    take_trash(*spill);
  } else if (has_filled_log(*spill)) {
    fail(EINVAL, "it may hold pieces, which `piecefs import-hashstore` can take from there");
  } else {
    remove_if_hollow(place_, name);
  }
  finish_batch();
  remove_emptied_directories();
  return std::move(result_);
}

void SpillPass::take_pieces(const std::shared_ptr<const File>& directory, DirectoryId target) {
  for_each_entry(*directory, [&](const DirectoryEntry& entry) {
    if (S_ISREG(entry.type) && target != kBlobsRoot) {
      take_piece(directory, {target, entry.name});
      return;
    }
    const auto below = enter(*directory, entry);
    take_pieces(below, find_or_make_directory({target, entry.name}, *below));
  });
}

// They become live again, as a satellite's restore may have missed them. The next filter decides.
void SpillPass::take_trash(const File& trash) {
  for_each_entry(trash, [&](const DirectoryEntry& name_space) {
    const auto days = enter(trash, name_space);
    for_each_entry(*days, [&](const DirectoryEntry& day) {
      if (!is_day(day.name)) fail_as_no_piece();
      const auto pieces = enter(*days, day);
      take_pieces(pieces, find_or_make_directory({kBlobsRoot, name_space.name}, *days));
    });
  });
}

void SpillPass::take_piece(const std::shared_ptr<const File>& directory, const PieceName& name) {
  SpilledFile file(store_, directory, name);
  file.upload(worker_);
  batch_bytes_ += file.size();
  batch_.push_back(std::move(file));
  if (batch_.size() >= kSpillBatchFiles || batch_bytes_ >= kSpillBatchBytes) finish_batch();
}

void SpillPass::finish_batch() {
  if (batch_.empty()) return;
  store_.sync();
  for (const SpilledFile& file : batch_) {
    try {
      file.delete_if_stored();
      ++result_.taken;
    } catch (const Error& error) {
      result_.left.emplace(file.path(), error);
    }
  }
  batch_.clear();
  batch_bytes_ = 0;
}

void SpillPass::remove_emptied_directories() {
  for (const std::string& path : walked_) {
    const auto [parent_path, leaf] = split_path(path);
    const File parent = place_.open_below(parent_path, kListable);
    if (unlinkat(parent.descriptor(), leaf.c_str(), AT_REMOVEDIR) == 0) continue;
    if (errno != ENOTEMPTY) check(-1, "cannot remove {}/{}", place_.name(), path);
    // An upload that was under way when the guard came may have landed behind the walk.
    if (result_.left.empty()) fail(EAGAIN, "a process is still adding to it");
  }
}

void SpillPass::for_each_entry(const File& directory, const Visitor& visit) {
  for (const DirectoryEntry& entry : directory.list()) {
    if (worker_.stopping()) return;
    try {
      visit(entry);
    } catch (const Error& error) {
      if (store_.stopped()) throw;
      result_.left.emplace(directory.name() + "/" + entry.name, error);
    }
  }
  walked_.push_back(directory.name().substr(place_.name().size() + 1));
}

std::shared_ptr<const File> SpillPass::enter(const File& parent,
                                             const DirectoryEntry& entry) const {
  if (!S_ISDIR(entry.type)) fail_as_no_piece();
  File directory = parent.open_below(entry.name, kListable);
  if (directory.stat().st_dev != place_.stat().st_dev) fail(EXDEV, "it is another filesystem");
  if (examine(directory, kStoreDirectory)) fail(EINVAL, "it is a store");
  return std::make_shared<const File>(std::move(directory));
}

DirectoryId SpillPass::find_or_make_directory(const PieceName& name, const File& like) {
  const Found found = store_.find(name);
  if (found.piece) fail(EEXIST, "the store has a piece of that name");
  if (found.directory) return *found.directory;
  try {
    return store_.make_directory(name, attributes_of(like.stat())).id;
  } catch (const Error& error) {
    if (error.code() == EEXIST) fail(EAGAIN, "a client made it in the store meanwhile");
    throw;
  }
}

}  // namespace piecefs
