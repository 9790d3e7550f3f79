#include "fs/store/pieces/upload.h"

#include <utility>

namespace piecefs {

Upload::Upload(Registry& registry, uint64_t inode, uint64_t writer, PieceName name,
               const std::optional<Version>& replaced)
    : registry_(registry),
      inode_(inode),
      writer_(writer),
      row_{.name = std::move(name), .replaced = replaced} {}

void Upload::on_stored(uint64_t size, Closer closer) {
  if (!stored_ && row_.replaced) registry_.replaced.insert(row_.replaced->seq);
  stored_ = true;
  judge_close(size, closer);
}

void Upload::on_idle_close(uint64_t size, Closer closer) {
  if (closer != Closer::kOpener || !row_.unfinished) return;
  const WriteTransaction transaction(registry_.catalog.index);
  judge_close(size, closer);
}

void Upload::judge_close(uint64_t size, Closer closer) {
  const bool only_emptied = size == 0 && row_.replaced && row_.replaced->size > 0;
  row_.unfinished = only_emptied || closer != Closer::kOpener;
  // A writer that has closed early once may do so again, so its predecessor stays on record.
  if (row_.unfinished || (has_row_ && row_.replaced)) {
    save_row();
  } else {
    erase_row();
  }
}

void Upload::on_write() {
  if (!stored_ || row_.unfinished) return;
  const WriteTransaction transaction(registry_.catalog.index);
  row_.unfinished = true;
  save_row();
}

void Upload::trash_replaced() {
  if (!stored_ || !row_.replaced || row_.replaced->size == 0) return;
  Catalog& catalog = registry_.catalog;
  const WriteTransaction transaction(catalog.index);
  if (!catalog.freeing().contains(row_.replaced->seq)) return;
  registry_.replaced -= SeqSet(row_.replaced->seq);
  const Version kept =
      catalog.publish_again(row_.name, *std::exchange(row_.replaced, std::nullopt));
  catalog.trash_renamed(row_.name, kept, format_day(catalog.clock.now()));
  catalog.contest({kept});
  if (has_row_) save_row();
}

void Upload::finish() {
  if (!stored_ || (!has_row_ && !row_.replaced)) return;
  const WriteTransaction transaction(registry_.catalog.index);
  erase_row();
  if (row_.replaced) registry_.replaced -= SeqSet(row_.replaced->seq);
}

void Upload::save_row() {
  registry_.catalog.index.put(open_upload_key(inode_), encode(row_));
  has_row_ = true;
}

void Upload::erase_row() {
  if (has_row_) registry_.catalog.index.erase(open_upload_key(inode_));
  has_row_ = false;
}

}  // namespace piecefs
