// What refers to a file without its name: handles, bind mounts, watches and O_PATH descriptors.
#include <sys/inotify.h>
#include <unistd.h>

#include "tests/mount/daemon_memory.h"
#include "tests/mount/demo_namespace.h"
#include "util/file.h"

namespace piecefs {
namespace {

// As an NFS server keeps.
class ExportedHandle {
 public:
  explicit ExportedHandle(const Path& path) {
    int mount_id = 0;
    handle()->handle_bytes = MAX_HANDLE_SZ;
    check(name_to_handle_at(AT_FDCWD, path.c_str(), handle(), &mount_id, 0), "no handle");
  }

  File open(const Path& mount) {
    const File top = File::open(mount, O_RDONLY);
    return {check(open_by_handle_at(top.descriptor(), handle(), O_RDONLY), "cannot open a handle"),
            "handle"};
  }

 private:
  file_handle* handle() { return reinterpret_cast<file_handle*>(bytes_.data()); }

  alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> bytes_{};
};

class FileWatch {
 public:
  explicit FileWatch(const Path& path,
                     uint32_t mask = IN_MODIFY | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF) {
    check(inotify_add_watch(events_.descriptor(), path.c_str(), mask), "cannot watch {}",
          path.string());
  }

  // All that has happened since the last call.
  uint32_t take_events() const {
    uint32_t mask = 0;
    for (inotify_event event{}; read(events_.descriptor(), &event, sizeof event) > 0;) {
      mask |= event.mask;
    }
    return mask;
  }

 private:
  File events_{inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "inotify"};
};

class References : public DemoNamespace {
 protected:
  // Enough for the daemon to put away every file that it knew before.
  static constexpr int kSmallCrowd = 9'000;

  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    DemoNamespace::SetUp();
  }

  void TearDown() override {
    // First, as unmounting waits for a daemon that still serves them.
    run("umount --quiet bound*");
    DemoNamespace::TearDown();
  }

  // Directly in the store, which is quicker.
  void make_crowd(int files) const {
    const File crowd = File::open(store_ / ".piecefs/files", O_PATH).make_directories("crowd");
    for (int i = 0; i < files; ++i) crowd.open_below(std::to_string(i), O_WRONLY | O_CREAT);
  }
  void look_up_crowd() const { output_of("find mnt/crowd -size +1000000"); }

  // Pieces and ordinary files with each kind of history. Each holds its own path.
  std::vector<std::string> make_files_of_every_kind() {
    std::vector<std::string> paths{"blobs/demo/found",
                                   "blobs/demo/rewritten",
                                   "blobs/demo/renamed",
                                   "blobs/demo/moved-in",
                                   "blobs/demo/uploaded",
                                   "moved-out",
                                   "plain",
                                   "directory/plain",
                                   "directory/linked",
                                   "blobs/plain"};
    output_of("cd mnt/blobs/demo; printf blobs/demo/found > found; touch rewritten old leaving");
    unmount();
    mount("", kNotingPid);
    output_of(R"(
      cd mnt; mkdir directory; touch coming second-name
      mv blobs/demo/old blobs/demo/renamed; mv blobs/demo/leaving moved-out
      mv coming blobs/demo/moved-in; ln second-name directory/linked)");
    for (const std::string& path : std::span(paths).subspan(1)) write_file(mount_ / path, path);
    return paths;
  }

  static std::string content_of(const File& anchor) { return read_file(anchor.proc_path()); }
};

TEST_F(References, AHandleFromBeforeARemountOpensNoOtherFile) {
  output_of("mkdir mnt/one mnt/two; echo x > mnt/x; echo y > mnt/y");
  remount();
  std::vector<ExportedHandle> handles;
  for (const char* path : {"blobs/demo/a", "one", "x"}) handles.emplace_back(mount_ / path);
  EXPECT_EQ(handles.front().open(mount_).read_all(), "a\n");
  remount();
  // These take the numbers that the others had, and keep them in the kernel's cache.
  std::vector<File> others;
  for (const char* path : {"blobs/demo/b", "two", "y"}) {
    others.push_back(File::open(mount_ / path, O_PATH));
  }
  for (ExportedHandle& handle : handles) {
    EXPECT_EQ(error_of([&] { handle.open(mount_); }).code(), ESTALE);
  }
}

TEST_F(References, AHandleOfADeletedFileOpensNoSuccessor) {
  for (const Path& path : {mount_ / "plain", demo_ / "piece"}) {
    write_file(path, "first");
    ExportedHandle handle(path);
    std::filesystem::remove(path);
    write_file(path, "second");
    // The kernel may know the deleted file for a while.
    EXPECT_TRUE(eventually([&] {
      const int code = error_of([&] { EXPECT_EQ(handle.open(mount_).read_all(), "first"); }).code();
      EXPECT_THAT(code, testing::AnyOf(0, ESTALE));
      return code != 0;
    }));
  }
}

TEST_F(References, AllKindsOutlastManyLookUpsInLittleMemory) {
  make_crowd(66'000);
  const std::vector<std::string> paths = make_files_of_every_kind();
  std::vector<File> anchors;
  std::vector<FileWatch> watches;
  std::vector<ExportedHandle> handles;
  for (const std::string& path : paths) {
    output_of(fmt::format("touch bound{0}; mount --bind mnt/{1} bound{0}", anchors.size(), path));
    anchors.push_back(File::open(mount_ / path, O_PATH));
    watches.emplace_back(mount_ / path);
    handles.emplace_back(mount_ / path);
  }
  output_of("echo cover > cover; mount --bind cover mnt/blobs/demo/a");
  const uint64_t memory_before = daemon_memory_bytes(scratch_, "RssAnon");

  look_up_crowd();

  EXPECT_LT(daemon_memory_bytes(scratch_, "RssAnon"), memory_before + 24 * kMiB);
  EXPECT_EQ(read_file(demo_ / "a"), "cover\n");
  for (size_t i = 0; i < paths.size(); ++i) {
    SCOPED_TRACE(paths[i]);
    EXPECT_EQ(run(fmt::format("cat bound{}", i)).output, paths[i]);
    EXPECT_EQ(watches[i].take_events(), 0);
    EXPECT_EQ(content_of(anchors[i]), paths[i]);
    EXPECT_EQ(handles[i].open(mount_).read_all(), paths[i]);
    output_of("echo more >> mnt/" + paths[i]);
    EXPECT_EQ(watches[i].take_events(), IN_MODIFY);
  }
}

TEST_F(References, AWatchHearsOfAWriteByNameAfterManyLookUps) {
  make_crowd(kSmallCrowd);
  const std::vector<std::string> paths = make_files_of_every_kind();
  std::vector<FileWatch> watches;
  watches.reserve(paths.size());
  for (const std::string& path : paths) watches.emplace_back(mount_ / path);
  // The first write gives even the piece that was only found a new version.
  for (int round = 0; round < 2; ++round) {
    look_up_crowd();
    for (size_t i = 0; i < paths.size(); ++i) {
      output_of("echo more >> mnt/" + paths[i]);
      EXPECT_EQ(watches[i].take_events(), IN_MODIFY) << paths[i];
    }
  }
}

TEST_F(References, ADescriptorFollowsItsFileThroughChangesBetweenManyLookUps) {
  make_crowd(kSmallCrowd);
  output_of("cd mnt; mkdir from; for f in from/inner coming replaced link; do echo $f > $f; done");
  remount();
  std::map<std::string, File> anchors;
  for (const char* path : {"blobs/demo/a", "blobs/demo/b", "blobs/demo/sub/c", "from/inner",
                           "coming", "replaced", "link"}) {
    anchors[path] = File::open(mount_ / path, O_PATH);
  }
  look_up_crowd();
  write_file(anchors["blobs/demo/a"].proc_path(), "rewritten");
  output_of(R"(
    cd mnt; mv blobs/demo/b left; mv blobs/demo/sub/c blobs/demo/d; mv from to
    mv coming blobs/demo/came; echo new > new; mv new replaced; ln link to/other; rm link)");
  sweep_keeping("demo", "a came");
  look_up_crowd();

  EXPECT_EQ(content_of(anchors["blobs/demo/a"]), "rewritten");
  EXPECT_EQ(content_of(anchors["blobs/demo/b"]), "b\n");
  EXPECT_EQ(content_of(anchors["blobs/demo/sub/c"]), "sub/c\n");  // from the trash
  for (const std::string path : {"from/inner", "coming", "replaced", "link"}) {
    EXPECT_EQ(content_of(anchors[path]), path + "\n");
  }
}

TEST_F(References, AFileIsFoundAgainWithoutListingItsDirectory) {
  make_crowd(kSmallCrowd);
  output_of("mkdir mnt/directory; printf content > mnt/directory/file");
  const File anchor = File::open(mount_ / "directory/file", O_PATH);
  look_up_crowd();
  const FileWatch listings(store_ / ".piecefs/files/directory", IN_ACCESS);
  EXPECT_EQ(File::open(anchor.proc_path(), O_RDONLY).size(), 7);
  EXPECT_EQ(listings.take_events(), 0);
}

TEST_F(References, APieceThatWasPurgedMeanwhileIsStale) {
  make_crowd(kSmallCrowd);
  remount();
  const File anchor = File::open(demo_ / "sub/c", O_PATH);
  look_up_crowd();
  output_of("cp ab.filter mnt/.control/; touch mnt/.control/purge-1");
  write_file(demo_ / "other", "another piece");
  EXPECT_EQ(error_of([&] { content_of(anchor); }).code(), ESTALE);
}

}  // namespace
}  // namespace piecefs
