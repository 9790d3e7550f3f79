#include "fs/fuse/operations.h"

#include <unistd.h>

#include <climits>

#include "fs/fuse/directory_stream.h"
#include "util/log.h"

namespace piecefs {
namespace {

// Only a stable node's name is cached, and no miss is, so nothing ever has to be invalidated.
constexpr double kStableSeconds = 60;
// Serves the fstat that follows an open. Every use of a path fetches fresh attributes.
constexpr double kAttributeSeconds = 1;

// One request, which is answered exactly once.
struct Request {
  NodePtr node(fuse_ino_t id) const {
    NodePtr found = served.nodes.node(id);
    if (names || dynamic_cast<DirectoryNode*>(found.get()) == nullptr) return found;
    names = served.names.pass();
    return served.nodes.node(id);  // a rename may have renewed it
  }
  std::shared_ptr<Handle> file(const fuse_file_info* info) const {
    return served.nodes.file(info->fh);
  }
  NewEntry new_entry(mode_t mode) const {
    return {mode, fuse_req_ctx(raw)->uid, fuse_req_ctx(raw)->gid};
  }
  pid_t thread() const { return fuse_req_ctx(raw)->pid; }
  void done() const { fuse_reply_err(raw, 0); }

  fuse_entry_param remember(const NodePtr& found) const {
    if (!found) fail(ENOENT, "it is gone");
    const struct stat status = found->stat();
    return {.ino = served.nodes.remember(found, status.st_ino),
            .generation = served.nodes.generation(),
            .attr = status,
            .attr_timeout = found->stable() ? kStableSeconds : kAttributeSeconds,
            .entry_timeout = found->stable() ? kStableSeconds : 0};
  }
  void reply_entry(const NodePtr& found) const {
    const fuse_entry_param entry = remember(found);
    if (fuse_reply_entry(raw, &entry) != 0) served.nodes.forget(entry.ino, 1);
  }
  void reply_attributes(Node& found) const {
    const struct stat status = found.stat();
    fuse_reply_attr(raw, &status, found.stable() ? kStableSeconds : kAttributeSeconds);
  }
  void add_file(fuse_ino_t id, HandlePtr handle, fuse_file_info* info) const {
    info->direct_io = handle->cacheable() ? 0 : 1;
    info->noflush = opens_for_writing(info->flags) ? 0 : 1;
    info->fh = served.nodes.add_file(id, info->flags, thread(), std::move(handle));
  }
  void reply_open(fuse_ino_t id, HandlePtr handle, fuse_file_info* info) const {
    add_file(id, std::move(handle), info);
    // An interrupted open gets no release.
    if (fuse_reply_open(raw, info) != 0) served.nodes.close_file(info->fh);
  }

  fuse_req_t raw;
  Served& served;
  mutable std::shared_lock<std::shared_mutex> names;  // once it has met a stored directory
};

Served& served_by(fuse_req_t raw) { return *static_cast<Served*>(fuse_req_userdata(raw)); }

std::string checked(const char* name) {
  std::string text = name;
  if (text.size() > NAME_MAX) fail(ENAMETOOLONG, "a name is at most {} bytes", NAME_MAX);
  return text;
}

// Wraps a handler, so that no exception reaches libfuse's C frames.
template <auto kHandler, typename... Arguments>
void serve(fuse_req_t raw, Arguments... arguments) {
  Store& store = served_by(raw).tree.store;
  bool admitted = false;
  try {
    store.admit_request();
    admitted = true;
    kHandler(Request{raw, served_by(raw)}, arguments...);
  } catch (const Error& error) {
    // An ordinary file may be the first to notice that the disk is gone.
    const bool failing = !store.stopped() && (error.code() == EIO || error.code() == EROFS);
    const bool met_the_stop = admitted && store.stopped();
    log(failing || met_the_stop ? Severity::kError : Severity::kDebug, error.what());
    if (failing) store.stop_if_disk_is_gone(error.what());
    fuse_reply_err(raw, store.stopped() ? EIO : error.code());
  } catch (const std::exception& error) {
    log(Severity::kError, error.what());
    fuse_reply_err(raw, EIO);
  }
}

void on_init(void*, fuse_conn_info* connection) {
  // The kernel then clears set-id bits itself, and does not ask for attributes at every read.
  connection->want &= ~(FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
  // Each thread has a buffer for the largest request, and 64 of the default 1 MiB would stay
  // resident.
  connection->max_write = 256 * kKiB;
  connection->max_background = 64;
  connection->congestion_threshold = 48;
}

void on_lookup(Request request, fuse_ino_t parent, const char* name) {
  if (const NodePtr found = request.node(parent)->find(checked(name))) {
    return request.reply_entry(found);
  }
  fuse_reply_err(request.raw, ENOENT);
}

void on_forget(fuse_req_t raw, fuse_ino_t id, uint64_t references) {
  served_by(raw).nodes.forget(id, references);
  fuse_reply_none(raw);
}

void on_getattr(Request request, fuse_ino_t id, fuse_file_info*) {
  request.reply_attributes(*request.node(id));
}

void on_setattr(Request request, fuse_ino_t id, struct stat* wanted, int fields,
                fuse_file_info* info) {
  const auto gate = request.served.nodes.gate(id);  // a new size gives a piece a new bookmark
  const NodePtr node = request.node(id);
  const auto has = [fields](int field) { return (fields & field) != 0; };
  if (has(FUSE_SET_ATTR_SIZE)) {
    const std::shared_ptr<Handle> file =
        info != nullptr ? request.file(info) : node->open(O_WRONLY);
    file->resize(wanted->st_size);
    if (info == nullptr) file->flush();
  }
  const Time now = request.served.tree.store.clock.now();
  AttributeChange change;
  if (has(FUSE_SET_ATTR_MODE)) change.mode = wanted->st_mode;
  if (has(FUSE_SET_ATTR_UID)) change.uid = wanted->st_uid;
  if (has(FUSE_SET_ATTR_GID)) change.gid = wanted->st_gid;
  if (has(FUSE_SET_ATTR_ATIME)) change.atime = from_timespec(wanted->st_atim);
  if (has(FUSE_SET_ATTR_MTIME)) change.mtime = from_timespec(wanted->st_mtim);
  if (has(FUSE_SET_ATTR_ATIME_NOW)) change.atime = now;
  if (has(FUSE_SET_ATTR_MTIME_NOW)) change.mtime = now;
  if ((fields & ~FUSE_SET_ATTR_SIZE) != 0) node->change(change);
  request.reply_attributes(*node);
}

// Only for a mount that root has to itself, where the kernel checks no permissions.
void on_access(Request request, fuse_ino_t id, int wanted) {
  const mode_t mode = request.node(id)->stat().st_mode;
  const bool runs = S_ISDIR(mode) || (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
  if ((wanted & X_OK) != 0 && !runs) fail(EACCES, "it is not executable");
  request.done();
}

void on_readlink(Request request, fuse_ino_t id) {
  fuse_reply_readlink(request.raw, request.node(id)->read_link().c_str());
}

void on_mknod(Request request, fuse_ino_t parent, const char* name, mode_t mode, dev_t) {
  const NodePtr directory = request.node(parent);
  if (!S_ISREG(mode)) return request.reply_entry(directory->make(name, request.new_entry(mode)));
  const Created created = directory->create(name, request.new_entry(mode), O_WRONLY);
  created.handle->flush();
  request.reply_entry(created.node);
}

void on_mkdir(Request request, fuse_ino_t parent, const char* name, mode_t mode) {
  on_mknod(std::move(request), parent, name, S_IFDIR | mode, 0);
}

void on_symlink(Request request, const char* target, fuse_ino_t parent, const char* name) {
  NewEntry entry = request.new_entry(S_IFLNK | ACCESSPERMS);
  entry.link_target = target;
  request.reply_entry(request.node(parent)->make(name, entry));
}

void on_link(Request request, fuse_ino_t id, fuse_ino_t parent, const char* name) {
  request.reply_entry(request.node(parent)->link(name, *request.node(id)));
}

void on_unlink(Request request, fuse_ino_t parent, const char* name) {
  request.node(parent)->remove(name);
  request.done();
}

void on_rmdir(Request request, fuse_ino_t parent, const char* name) {
  request.node(parent)->remove_directory(name);
  request.done();
}

void rename_directory(const Request& request, fuse_ino_t parent, const char* name,
                      fuse_ino_t new_parent, const char* new_name, unsigned flags) {
  NodeTable& nodes = request.served.nodes;
  request.names.unlock();
  const auto closed = request.served.names.close();
  const NodePtr from = nodes.node(parent);
  for (const NodePtr& successor : request.served.tree.rename_directory(
           dynamic_cast<DirectoryNode&>(*from), name, *nodes.node(new_parent), new_name, flags)) {
    nodes.renew(successor, successor->stat().st_ino);
  }
  request.done();
}

void on_rename(Request request, fuse_ino_t parent, const char* name, fuse_ino_t new_parent,
               const char* new_name, unsigned flags) {
  const NodePtr source = request.node(parent)->find(name);
  if (!source) fail(ENOENT, "there is no {}", name);
  if (request.names && dynamic_cast<DirectoryNode*>(source.get()) != nullptr) {
    return rename_directory(request, parent, name, new_parent, new_name, flags);
  }
  const auto gate = request.served.nodes.gate_of(source);
  const std::lock_guard closed(*gate);
  const Tree::Renamed renamed = request.served.tree.rename(
      *request.node(parent), name, *request.node(new_parent), new_name, flags);
  if (renamed.became) request.served.nodes.replace(renamed.inode, renamed.became);
  request.done();
}

void on_create(Request request, fuse_ino_t parent, const char* name, mode_t mode,
               fuse_file_info* info) {
  Created created = request.node(parent)->create(name, request.new_entry(mode), info->flags);
  const fuse_entry_param entry = request.remember(created.node);
  request.add_file(entry.ino, std::move(created.handle), info);
  if (fuse_reply_create(request.raw, &entry, info) == 0) return;
  request.served.nodes.close_file(info->fh);
  request.served.nodes.forget(entry.ino, 1);
}

void on_open(Request request, fuse_ino_t id, fuse_file_info* info) {
  const auto gate = request.served.nodes.gate(id);
  const std::shared_lock passing(*gate);
  request.reply_open(id, request.node(id)->open(info->flags), info);
}

std::span<char> scratch_buffer(size_t size) {
  thread_local std::vector<char> buffer;
  if (buffer.size() < size) buffer.resize(size);
  return {buffer.data(), size};
}

void on_read(Request request, fuse_ino_t, size_t size, off_t offset, fuse_file_info* info) {
  const std::span<char> buffer = scratch_buffer(size);
  fuse_reply_buf(request.raw, buffer.data(), request.file(info)->read(offset, buffer));
}

void on_write(Request request, fuse_ino_t id, const char* bytes, size_t size, off_t offset,
              fuse_file_info* info) {
  const auto gate = request.served.nodes.gate(id);
  const std::shared_lock passing(*gate);
  request.file(info)->write(offset, {bytes, size});
  fuse_reply_write(request.raw, size);
}

void on_fallocate(Request request, fuse_ino_t, int mode, off_t offset, off_t length,
                  fuse_file_info* info) {
  request.file(info)->allocate(mode, offset, length);
  request.done();
}

// False where it cannot be told: the opener may have exited, or be hidden from the daemon.
bool is_another_process(pid_t thread, pid_t opener) {
  const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
  if (thread == opener || exists(fmt::format("/proc/{}/task/{}", thread, opener))) return false;
  return exists(fmt::format("/proc/{}", thread)) && exists(fmt::format("/proc/{}", opener));
}

void on_flush(Request request, fuse_ino_t, fuse_file_info* info) {
  if (is_another_process(request.thread(), request.served.nodes.opener(info->fh))) {
    request.file(info)->flush_inherited();
  } else {
    request.file(info)->flush();
  }
  request.done();
}

void on_fsync(Request request, fuse_ino_t, int data_only, fuse_file_info* info) {
  data_only != 0 ? request.file(info)->sync_data() : request.file(info)->sync();
  request.done();
}

void on_release(fuse_req_t raw, fuse_ino_t, fuse_file_info* info) {
  served_by(raw).nodes.close_file(info->fh);
  fuse_reply_err(raw, 0);
}

void on_opendir(Request request, fuse_ino_t id, fuse_file_info* info) {
  request.reply_open(id, std::make_unique<DirectoryStream>(), info);
}

void on_readdir(Request request, fuse_ino_t id, size_t size, off_t offset, fuse_file_info* info) {
  const std::span<char> buffer = scratch_buffer(size);
  size_t used = 0;
  const auto stream = std::static_pointer_cast<DirectoryStream>(request.file(info));
  stream->read_entries(*request.node(id), offset, [&](const DirectoryEntry& entry, uint64_t next) {
    struct stat status{};
    status.st_ino = entry.inode;
    status.st_mode = entry.type;
    const size_t length = fuse_add_direntry(request.raw, buffer.data() + used, size - used,
                                            entry.name.c_str(), &status, static_cast<off_t>(next));
    const bool fits = length <= size - used;
    if (fits) used += length;
    return fits;
  });
  fuse_reply_buf(request.raw, buffer.data(), used);
}

void on_fsyncdir(Request request, fuse_ino_t id, int, fuse_file_info*) {
  request.node(id)->sync_directory();
  request.done();
}

void on_statfs(Request request, fuse_ino_t) {
  struct statvfs statistics = request.served.tree.store.disk_usage();
  statistics.f_namemax = NAME_MAX;
  fuse_reply_statfs(request.raw, &statistics);
}

}  // namespace

// Extended attributes are left out, as any answer costs a request at every write. So are locks,
// which the kernel then keeps itself.
const fuse_lowlevel_ops& operations() {
  static const fuse_lowlevel_ops table{
      .init = on_init,
      .lookup = serve<on_lookup>,
      .forget = on_forget,
      .getattr = serve<on_getattr>,
      .setattr = serve<on_setattr>,
      .readlink = serve<on_readlink>,
      .mknod = serve<on_mknod>,
      .mkdir = serve<on_mkdir>,
      .unlink = serve<on_unlink>,
      .rmdir = serve<on_rmdir>,
      .symlink = serve<on_symlink>,
      .rename = serve<on_rename>,
      .link = serve<on_link>,
      .open = serve<on_open>,
      .read = serve<on_read>,
      .write = serve<on_write>,
      .flush = serve<on_flush>,
      .release = on_release,
      .fsync = serve<on_fsync>,
      .opendir = serve<on_opendir>,
      .readdir = serve<on_readdir>,
      .releasedir = on_release,
      .fsyncdir = serve<on_fsyncdir>,
      .statfs = serve<on_statfs>,
      .access = serve<on_access>,
      .create = serve<on_create>,
      .fallocate = serve<on_fallocate>,
  };
  return table;
}

}  // namespace piecefs
