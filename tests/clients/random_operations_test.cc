// Random file operations, at the mount and at a plain directory, must give the same results.
// What may differ is in docs/differences.md. For other seeds: --gtest_random_seed=N.
#include <sys/fsuid.h>
#include <unistd.h>

#include <random>

#include "tests/clients/world.h"
#include "tests/support/mount_test.h"
#include "util/text.h"

namespace piecefs {
namespace {

namespace fs = std::filesystem;

struct Variant {
  const char* name;
  const char* init_options;
  bool several_users;
};

// A test's name should not hold the addresses of these strings.
std::ostream& operator<<(std::ostream& out, const Variant& variant) { return out << variant.name; }

class RandomOperations : public MountTest, public testing::WithParamInterface<Variant> {
 protected:
  using Action = std::function<std::string(World&)>;

  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    if (GetParam().several_users && geteuid() != 0) GTEST_SKIP() << "needs root";
    output_of(fmt::format("piecefs init store {}", GetParam().init_options));
    mount(options_);
    output_of("mkdir -p {mnt,twin}/{blobs/ns,other}; chmod 777 {mnt,twin}/{blobs,blobs/ns,other}");
  }

  void TearDown() override {
    for (size_t handle = 0; handle < World::kHandles; ++handle) mounted_.close(handle);
    MountTest::TearDown();
  }

  uint64_t below(uint64_t limit) { return random_() % limit; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  // Mostly small, and otherwise near a block, a checksummed chunk or the largest packed piece.
  uint64_t any_size() {
    if (below(3) != 0) return below(one_of({1, 100, 9000, 9000}));
    return one_of({4 * kKiB, 256 * kKiB, 256 * kKiB, 512 * kKiB, 4 * kMiB}) - 2 + below(5);
  }
  std::string_view any_bytes() {
    return std::string_view(pool_).substr(below(999), any_size() + 1);
  }
  uint64_t any_offset() { return below(2) == 0 ? 0 : any_size(); }
  std::string any_name() { return one_of({"a", "b", "c", "d", "e"}); }
  uid_t any_user() {
    return GetParam().several_users ? one_of({0, 0, 1000, 1000, 1001}) : geteuid();
  }

  mode_t any_mode() {
    // Root may do anything, and so can try modes that would stop the test.
    if (!GetParam().several_users)
      return geteuid() == 0 ? below(01000) & one_of({0666, 0777}) : 0700 | below(0100);
    return one_of({0777, 0777, 0777, 0755, 0666, 0644, 0600, 0444, 01777, 02777, 04777});
  }

  fs::file_type type_of(const std::string& path) const {
    return fs::symlink_status(plain_.at(path)).type();
  }
  std::string any_path() {
    std::string path = one_of({"blobs/ns", "blobs/ns", "blobs/ns", "other", "other", "blobs"});
    for (bool deeper = true; deeper;) {
      path += "/" + any_name();
      deeper = type_of(path) == fs::file_type::directory ? below(4) != 0 : below(50) == 0;
      // Through a link, a path could be among pieces without looking so.
      if (type_of(path) == fs::file_type::symlink) break;
    }
    return path;
  }
  // Usually of that type.
  std::string likely_path(fs::file_type type) {
    std::string path = any_path();
    for (int tries = 0; tries < 6 && type_of(path) != type; ++tries) path = any_path();
    return path;
  }
  std::string old_path() {
    using enum fs::file_type;
    return likely_path(one_of({regular, regular, regular, regular, directory, symlink, socket}));
  }
  std::string new_path() { return likely_path(fs::file_type::not_found); }

  static bool in_blobs(const std::string& path) { return path.starts_with("blobs/"); }
  static bool among_pieces(const std::string& path) {
    return in_blobs(path) && std::ranges::count(path, '/') > 1;
  }
  static bool within_namespace(const std::string& from, const std::string& to) {
    if (!among_pieces(from)) return false;
    return to.starts_with(from.substr(0, from.find('/', std::strlen("blobs/")) + 1));
  }

  // Returns the result. The mount may answer with one of `refusals`, and must then change nothing.
  std::string compare(const std::string& what, const Action& action, const Names& refusals = {}) {
    const auto as_user = [&](World& world) {
      setfsgid(user_ == geteuid() ? getegid() : user_);
      setfsuid(user_);
      std::string result = action(world);
      setfsuid(geteuid());
      setfsgid(getegid());
      return result;
    };
    std::string result = as_user(mounted_);
    history_.push_back(fmt::format("user {}: {} -> {}", user_, what, result));
    if (refusals.contains(result)) return result;
    EXPECT_EQ(result, as_user(plain_)) << what;
    successes_ += result[0] == 'E' ? 0 : 1;
    return result;
  }
  template <typename Call>
  std::string call(const std::string& what, Call system_call, const Names& refusals = {}) {
    return compare(what, [&](World& world) { return World::result(system_call(world)); }, refusals);
  }

  void close(size_t handle) {
    compare(fmt::format("close {}", handle), [&](World& world) { return world.close(handle); });
  }

  void open(size_t handle) {
    close(handle);
    int flags = one_of({O_RDONLY, O_WRONLY, O_RDWR, O_RDWR, O_RDWR});
    for (const auto& [flag, odds] : {std::pair{O_CREAT, 2},
                                     {O_EXCL, 8},
                                     {O_TRUNC, 5},
                                     {O_APPEND, 6},
                                     {O_NOFOLLOW, 8},
                                     {O_DSYNC, 50},
                                     {O_NONBLOCK, 8}}) {
      if (below(odds) == 0) flags |= flag;
    }
    const std::string path = (flags & O_CREAT) != 0 ? any_path() : old_path();
    const mode_t mode = any_mode();
    compare(fmt::format("open {} {} flags {:o} mode {:o}", handle, path, flags, mode),
            [&](World& world) { return world.open(handle, path, flags, mode); });
    // This clears the set-id bits that O_TRUNC leaves.
    if ((flags & O_TRUNC) != 0 && GetParam().several_users) {
      call("truncate " + path, [&](World& w) { return truncate(w.at(path).c_str(), 0); });
    }
  }

  // After the calls that some filesystems count as a change, and some do not.
  void touch(size_t handle) {
    user_ = geteuid();
    call("touch it", [&](World& w) { return futimens(w.descriptor(handle), nullptr); });
  }

  void allocate(size_t handle, int mode, off_t offset, off_t size) {
    const auto allocate_with = [&](int used_mode, const Names& refusals) {
      const auto action = [&](World& w) {
        return fallocate(w.descriptor(handle), used_mode, offset, size);
      };
      call(fmt::format("fallocate {} mode {} at {} size {}", handle, used_mode, offset, size),
           action, refusals);
    };
    allocate_with(mode, {});
    if (below(3) == 0) allocate_with(FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, {"EOPNOTSUPP"});
    touch(handle);
  }

  void change_content(size_t handle) {
    const std::string_view bytes = any_bytes();
    const off_t offset = any_offset();
    const auto what = [&](const std::string& verb) {
      return fmt::format("{} {} at {} size {}", verb, handle, offset, bytes.size());
    };
    switch (below(9)) {
      case 0:
        call(what("ftruncate"), [&](World& w) { return ftruncate(w.descriptor(handle), offset); });
        return;
      case 1:
        compare(what("mmap"), [&](World& w) { return w.write_mapped(handle, offset, bytes); });
        return touch(handle);
      case 2:
        return allocate(handle, one_of({0, FALLOC_FL_KEEP_SIZE}), offset, bytes.size());
      case 3:
      case 4:
        call(what("write"),
             [&](World& w) { return write(w.descriptor(handle), bytes.data(), bytes.size()); });
        return;
      default:
        call(what("pwrite"), [&](World& w) {
          return pwrite(w.descriptor(handle), bytes.data(), bytes.size(), offset);
        });
    }
  }

  void use_handle() {
    const size_t handle = below(World::kHandles);
    if (plain_.descriptor(handle) < 0) return open(handle);
    const uint64_t choice = below(40);
    if (choice < 5) return open(handle);
    if (choice < 9) return close(handle);
    if (choice < 26) {
      change_content(handle);
    } else if (choice < 34) {
      const uint64_t offset = any_offset(), size = any_size();
      compare(fmt::format("read {} at {} size {}", handle, offset, size),
              [&](World& w) { return w.read(handle, offset, size); });
    } else if (choice < 37) {
      call(fmt::format("close a copy of {}", handle),
           [&](World& w) { return ::close(dup(w.descriptor(handle))); });
    } else {
      const mode_t mode = any_mode();
      call(fmt::format("fchmod {} {:o}", handle, mode),
           [&](World& w) { return fchmod(w.descriptor(handle), mode); });
    }
    compare(fmt::format("fstat {}", handle), [&](World& w) { return w.examine(handle); });
  }

  void rename() {
    const std::string from = old_path(), to = any_path();
    const unsigned flags = one_of({0, 0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE});
    struct stat source{};
    lstat(plain_.at(from).c_str(), &source);
    Names refusals;
    if (in_blobs(from) || in_blobs(to)) {
      if (flags == RENAME_EXCHANGE) refusals.insert("EINVAL");
      if (S_ISDIR(source.st_mode) && !within_namespace(from, to)) refusals.insert("EXDEV");
    }
    if (among_pieces(to) && S_ISREG(source.st_mode) && source.st_nlink > 1)
      refusals.insert("EXDEV");
    const auto move = [&](World& w) {
      return renameat2(AT_FDCWD, w.at(from).c_str(), AT_FDCWD, w.at(to).c_str(), flags);
    };
    if (call(fmt::format("rename {} {} flags {}", from, to, flags), move, refusals) != "ok") return;
    // The store's own link to a piece that has moved out may last a few seconds.
    if (among_pieces(from) && !among_pieces(to)) {
      eventually([&] { return mounted_.examine(to) == plain_.examine(to); });
    }
    compare("lstat " + to, [&](World& w) { return w.examine(to); });
  }

  void make_name() {
    const std::string path = new_path();
    const mode_t mode = any_mode();
    const uint64_t choice = below(10);
    if (choice < 3) {
      call(fmt::format("mkdir {} {:o}", path, mode),
           [&](World& w) { return mkdir(w.at(path).c_str(), mode); });
    } else if (choice < 5) {
      const std::string target = any_name();
      call(fmt::format("symlink {} {}", target, path),
           [&](World& w) { return symlink(target.c_str(), w.at(path).c_str()); });
    } else if (choice < 7) {
      const mode_t type = one_of({S_IFREG, S_IFSOCK});
      call(fmt::format("mknod {} {:o}", path, type | mode),
           [&](World& w) { return mknod(w.at(path).c_str(), type | mode, 0); });
    } else {
      const std::string from = old_path();
      call(
          fmt::format("link {} {}", from, path),
          [&](World& w) { return link(w.at(from).c_str(), w.at(path).c_str()); },
          among_pieces(path)   ? Names{"EPERM"}
          : among_pieces(from) ? Names{"EXDEV"}
                               : Names{});
    }
    compare("lstat " + path, [&](World& w) { return w.examine(path); });
  }

  void use_name() {
    const std::string path = old_path();
    const mode_t mode = any_mode();
    const off_t size = any_size();
    const uid_t user = any_user();
    const gid_t group = GetParam().several_users ? any_user() : getegid();
    const timespec time{static_cast<time_t>(below(kLatestSetTime)) - 1000, size};
    const std::array times{time, time};
    switch (below(13)) {
      case 0:
        call(fmt::format("chmod {} {:o}", path, mode),
             [&](World& w) { return chmod(w.at(path).c_str(), mode); });
        break;
      case 1:
        call(fmt::format("chown {} {}:{}", path, user, group),
             [&](World& w) { return lchown(w.at(path).c_str(), user, group); });
        break;
      case 2:
      case 3:
        call("utimens " + path, [&](World& w) {
          return utimensat(AT_FDCWD, w.at(path).c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
        });
        break;
      case 4:
        call(fmt::format("truncate {} {}", path, size + 1),
             [&](World& w) { return truncate(w.at(path).c_str(), size + 1); });
        break;
      case 5:
      case 6: {
        const std::string directory = split_path(path).first;
        compare("list " + directory, [&](World& w) { return w.list(directory); });
        break;
      }
      case 7:
      case 8:
        call("rmdir " + path, [&](World& w) { return rmdir(w.at(path).c_str()); });
        break;
      case 9: {
        const int wanted = one_of({R_OK, W_OK, X_OK, X_OK});
        call(fmt::format("access {} {}", path, wanted),
             [&](World& w) { return faccessat(AT_FDCWD, w.at(path).c_str(), wanted, AT_EACCESS); });
        break;
      }
      default:
        call("unlink " + path, [&](World& w) { return unlink(w.at(path).c_str()); });
    }
    compare("lstat " + path, [&](World& w) { return w.examine(path); });
  }

  void step() {
    user_ = any_user();
    const uint64_t choice = below(20);
    if (choice < 11) return use_handle();
    if (choice < 13) return rename();
    if (choice < 15) return make_name();
    use_name();
  }

  // Together these change nothing, whichever files are open.
  void sweep_and_restore() {
    sweep_keeping("ns", "nothing");
    output_of("touch mnt/.control/restore");
    history_.emplace_back("sweep and restore");
  }

  void compare_everything() {
    for (const std::string top : {"blobs", "other"}) {
      EXPECT_EQ(mounted_.describe_all(top), plain_.describe_all(top));
    }
  }

  const std::string options_ = GetParam().several_users ? "--allow-other" : "";
  const std::string pool_ = sample_content(0, 4 * kMiB + 2000);
  std::mt19937_64 random_{static_cast<uint64_t>(GTEST_FLAG_GET(random_seed))};
  World mounted_{mount_};
  World plain_{scratch_ / "twin"};
  uid_t user_ = geteuid();
  std::vector<std::string> history_;
  size_t successes_ = 0;
};

TEST_P(RandomOperations, GiveWhatAPlainDirectoryGives) {
  for (int round = 0; round < 3 && !HasFailure(); ++round) {
    for (int steps = 1; steps <= 800 && !HasFailure(); ++steps) {
      step();
      if (steps % 200 != 0) continue;
      if (steps == 400) sweep_and_restore();
      compare_everything();
    }
    if (HasFailure()) break;
    for (size_t handle = 0; handle < World::kHandles; ++handle) close(handle);
    remount(options_);
    history_.emplace_back("remount");
    compare_everything();
  }
  if (HasFailure()) {
    const auto recent = std::span(history_).last(std::min<size_t>(history_.size(), 300));
    FAIL() << "after:\n" << fmt::format("{}", fmt::join(recent, "\n"));
  }
  EXPECT_GT(successes_, history_.size() / 2);
  EXPECT_THAT(read_file(scratch_ / "daemon.log"), Not(HasSubstr("[error]")));
}

INSTANTIATE_TEST_SUITE_P(Stores, RandomOperations,
                         testing::Values(Variant{"Packed", "", false},
                                         Variant{"Loose", "--no-packs", false},
                                         Variant{"SeveralUsers", "", true}));

}  // namespace
}  // namespace piecefs
