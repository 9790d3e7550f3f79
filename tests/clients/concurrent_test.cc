// Several clients fight over a few names. No order is right, but some errors never are.
#include <unistd.h>

#include <random>
#include <thread>

#include "tests/clients/world.h"
#include "tests/support/mount_test.h"
#include "util/text.h"

namespace piecefs {
namespace {

// The results of one client's random calls.
Names results_of_a_client(const Path& root, uint64_t seed) {
  World world(root);
  std::mt19937_64 random(seed);
  const auto any_path = [&] {
    const std::array places{"blobs/ns", "blobs/ns", "blobs/ns/d", "other", "other/d"};
    return fmt::format("{}/{}", places[random() % places.size()], random() % 2);
  };
  const std::string bytes = sample_content(seed, 300 * kKiB);
  Names results;
  for (int step = 0; step < 1500; ++step) {
    const size_t handle = random() % 2;
    const int descriptor = world.descriptor(handle);
    const std::string name = any_path();
    const Path path = world.at(name), other = world.at(any_path());
    const Path directory = world.at(random() % 2 == 0 ? "other/d" : "blobs/ns/d");
    const off_t offset = random() % 20 == 0 ? 4 * kMiB : 0;
    const std::vector<std::function<std::string()>> calls{
        [&] { return world.open(handle, name, O_RDWR | O_CREAT, 0644); },
        [&] { return world.open(handle, name, O_RDWR | O_CREAT | O_TRUNC, 0644); },
        [&] { return world.close(handle); },
        [&] { return world.read(handle, 0, bytes.size()); },
        [&] { return world.examine(handle); },
        [&] { return world.examine(name); },
        [&] { return world.list(split_path(name).first); },
        [&] { return World::result(pwrite(descriptor, bytes.data(), random() % 300'000, offset)); },
        [&] { return World::result(fchmod(descriptor, 0600)); },
        [&] { return World::result(rename(path.c_str(), other.c_str())); },
        [&] { return World::result(random() % 4 == 0 ? link(path.c_str(), other.c_str()) : 0); },
        [&] { return World::result(unlink(path.c_str())); },
        [&] { return World::result(mkdir(directory.c_str(), 0755)); },
        [&] { return World::result(rmdir(directory.c_str())); }};
    const std::string result = calls[random() % calls.size()]();
    results.insert(result.starts_with('E') || result.starts_with("cannot") ? result : "ok");
  }
  return results;
}

using ConcurrentClients = MountTest;

TEST_F(ConcurrentClients, GetOnlyOrdinaryErrorsAndLeaveATreeThatLasts) {
  mount();
  output_of("mkdir mnt/blobs/ns mnt/other; echo stays > mnt/blobs/ns/bystander");
  std::vector<std::jthread> clients;
  clients.reserve(4);
  for (uint64_t seed = 0; seed < 4; ++seed) {
    clients.emplace_back([this, seed] {
      EXPECT_THAT(results_of_a_client(mount_, seed + 4 * GTEST_FLAG_GET(random_seed)),
                  testing::AllOf(testing::Contains("ok"),
                                 testing::IsSubsetOf({"ok", "EBADF", "EEXIST", "ENOENT",
                                                      "ENOTEMPTY", "EPERM", "EXDEV"})));
    });
  }
  clients.clear();

  const std::string contents = "find mnt/blobs mnt/other -type f -exec cksum {} + | sort";
  const std::string before = output_of(contents);
  remount();
  EXPECT_EQ(output_of(contents), before);
  EXPECT_THAT(output_of("piecefs verify store"), HasSubstr("No damage"));
}

}  // namespace
}  // namespace piecefs
