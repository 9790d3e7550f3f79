#include "tests/store/store_test.h"

#include <unistd.h>

#include <utility>

namespace piecefs {

void StoreTest::create(const InitOptions& options) {
  Store::create(scratch_, options);
  reopen();
}

void StoreTest::reopen() { store_.emplace(scratch_, settings_, clock_); }

DirectoryId StoreTest::directory(const std::string& path, DirectoryId root) {
  if (path == ".") return root;
  const PieceName last = name(path, root);
  const auto found = store_->pieces.find(last).directory;
  return found ? *found : store_->directory_tree.make(last.directory, last.leaf, {0755}).id;
}

PieceName StoreTest::name(const std::string& path, DirectoryId root) {
  const auto [above, leaf] = split_path(path);
  return {directory(above, root), leaf};
}

OpenPiece StoreTest::open(const std::string& path, bool writing) {
  const PieceName wanted = name(path);
  auto piece = store_->pieces.find(wanted).piece;
  if (piece) return {std::move(piece), writing};
  if (!writing) fail(ENOENT, "there is no {}", path);
  return store_->pieces.create(wanted, {0644});
}

void StoreTest::upload(const std::string& path, std::string_view content) {
  const OpenPiece piece = open(path, true);
  piece->resize(0);
  piece->write(0, content);
  piece->flush();
}

std::string StoreTest::read(const OpenPiece& piece) {
  std::string content(piece->status().size, '\0');
  content.resize(piece->read(0, content));
  return content;
}

Files StoreTest::files(DirectoryId root) {
  Files found;
  Listing listing = store_->directory_tree.list(root);
  for (auto batch = listing.next(); !batch.empty(); batch = listing.next()) {
    for (const ListedEntry& entry : batch) {
      if (!entry.is_directory()) {
        found[entry.name] = read({store_->pieces.find({root, entry.name}).piece, false});
        continue;
      }
      for (auto& [path, content] : files(entry.directory)) found[entry.name + "/" + path] = content;
    }
  }
  return found;
}

Sweep StoreTest::sweep_keeping(const std::vector<std::string>& paths) {
  FilterFile file{BloomFilter({3, 16, 4096 + 20 * paths.size()}), clock_.now(), "ns"};
  for (const std::string& path : paths) file.filter.add({{piece_id(path)}});
  return store_->sweeper->submit(loaded_filter(encode_filter_file(file), "test"),
                                 Sweeper::kNoTimeout);
}

uint64_t StoreTest::rows_in(Table table) {
  uint64_t rows = 0;
  {
    const ReadTransaction transaction(store_->index);
    store_->index.for_each(table, [&](const Row&) { ++rows; });
  }
  return rows;
}

uint64_t StoreTest::content_bytes() const {
  uint64_t bytes = 0;
  for (const char* place : {".piecefs/packs", ".piecefs/loose"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch_ / place)) {
      if (!entry.is_regular_file()) continue;
      const File file = File::open(entry.path(), O_RDONLY);
      for (off_t at = 0; (at = lseek(file.descriptor(), at, SEEK_DATA)) >= 0;) {
        const off_t end = lseek(file.descriptor(), at, SEEK_HOLE);
        bytes += end - std::exchange(at, end);
      }
    }
  }
  return bytes;
}

}  // namespace piecefs
