// Debian's docker-registry, on a port of its own choice on loopback.
#include "tests/recipes/recipe_test.h"

namespace piecefs {
namespace {

class DockerRegistry : public RecipeTest {
 protected:
  void SetUp() override {
    RecipeTest::SetUp();
    if (IsSkipped()) return;
    mount_in_the_past();
    write_file(scratch_ / "config.yml", documented("A registry", "yaml"));
    start_in_background(R"sh(
      sed -i "s|/mnt/node|$MOUNT|; s|:5000|:0|" config.yml
      exec docker-registry serve config.yml >registry.log 2>&1)sh");
    ASSERT_TRUE(eventually([&] { return try_shell("registry").status == 0; }));
    shell(R"sh(push app:kept "$(image kept)")sh");
  }

  // The live pieces of what `command` makes: its data and its links. This looks none of them up,
  // which would rescue it.
  size_t pieces_of(const std::string& command) const {
    const std::string hash = shell("hex $(" + command + ")").substr(0, 64);
    return std::ranges::count_if(files_below(blobs_),
                                 [&](const std::string& name) { return name.contains(hash); });
  }

  void push_and_delete(const std::string& name) const {
    shell(fmt::format(R"sh(push app:{0} "$(image {0})"; delete app:{0})sh", name));
  }

  // Each of these pushes finds a blob in place, and does not write it.
  void collect_while_old_blobs_are_reused() {
    for (const char* name : {"again", "moved", "multi-arm64", "garbage"}) push_and_delete(name);
    remount();
    between_list_and_sweep("reachable", R"sh(
      push app:again "$(image again)"
      push other:moved "$(image moved)"
      push app:multi "$(multi_arch multi)")sh");
    EXPECT_THAT(shell(collect_), testing::ContainsRegex("Trashed: +[1-9][0-9] pieces"));
  }

  void expect_the_reused_blobs_and_no_garbage() const {
    EXPECT_EQ(pieces_of("layer garbage"), 0);
    EXPECT_GT(pieces_of("layer kept"), 0);
    shell("for name in app:kept app:again other:moved app:multi; do pull $name; done");
  }

  const std::string collect_ = documented("A registry");
  const std::string collect_untagged_ = "UNTAGGED_DAYS=5\n" + collect_;
};

TEST_F(DockerRegistry, LosesExactlyWhatWasDeletedOrAbandoned) {
  shell(R"sh(
    push team/app:_layers "$(multi_arch multi)"
    push app:latest "$(image untagged)"; push app:latest "$(image latest)")sh");
  const Names live = files_below(blobs_);
  push_and_delete("garbage");
  EXPECT_EQ(shell("request app/blobs/uploads/ -X POST"), "202");
  remount();

  shell(collect_);
  purge_the_trash();
  EXPECT_EQ(files_below(blobs_), live);
  shell("pull app:kept; pull team/app:_layers; pull app@sha256:$(hex $(image untagged))");

  // The registry knows that the layer has gone, and takes it again.
  shell(R"sh(push app:garbage "$(image garbage)"; pull app:garbage)sh");
}

TEST_F(DockerRegistry, CanLetOldUntaggedImagesGoButNotThoseOfATaggedIndex) {
  shell(R"sh(
    push app:latest "$(multi_arch old)"; push app:latest "$(multi_arch new)"
    push app:_uploads "$(image recent)")sh");
  remount();
  shell(R"sh(push app:_uploads "$(image recent)"; push app:_uploads "$(image kept)")sh");

  shell(collect_untagged_);
  purge_the_trash();
  for (const char* gone : {"multi_arch old", "image old-amd64", "layer old-arm64"}) {
    EXPECT_EQ(pieces_of(gone), 0) << gone;
  }
  shell("pull app:latest; pull app:_uploads; pull app@sha256:$(hex $(image recent))");
}

TEST_F(DockerRegistry, APushBetweenListAndSweepOutlivesAPurge) {
  collect_while_old_blobs_are_reused();
  purge_the_trash();
  expect_the_reused_blobs_and_no_garbage();
}

TEST_F(DockerRegistry, APushBetweenListAndSweepOutlivesTheTrash) {
  collect_while_old_blobs_are_reused();
  let_the_trash_expire();
  expect_the_reused_blobs_and_no_garbage();
}

TEST_F(DockerRegistry, AManifestThatComesAfterTheSweepRescuesItsLayersOrIsRefused) {
  push_and_delete("early");
  push_and_delete("late");
  remount();
  EXPECT_EQ(shell("for name in early late; do "
                  "request app/blobs/sha256:$(hex $(layer $name)) --head; done"),
            "200200");

  shell(collect_);
  ASSERT_EQ(pieces_of("layer early"), 0);
  EXPECT_EQ(shell(R"sh(put_manifest app early "$(image early)")sh"), "201");
  purge_the_trash();
  shell("pull app:early");

  EXPECT_EQ(shell(R"sh(put_manifest app late "$(image late)")sh"), "400");
  shell(R"sh(push app:late "$(image late)"; pull app:late)sh");
}

TEST_F(DockerRegistry, TheNextRunHealsAnIndexOfSweptImages) {
  shell(R"sh(push app:latest "$(multi_arch old)"; push app:latest "$(image kept)")sh");
  remount();
  shell(collect_untagged_);
  EXPECT_EQ(shell(R"sh(put_manifest app back "$(multi_arch old)")sh"), "201");
  ASSERT_EQ(pieces_of("layer old-arm64"), 0);

  shell(collect_untagged_);
  purge_the_trash();
  shell("pull app:back");
}

TEST_F(DockerRegistry, IsCollectedWhilePushesGoOn) {
  for (const char* name : {"1", "2", "3", "4", "garbage"}) push_and_delete(name);
  remount();
  write_file(scratch_ / "collect", collect_);
  start_in_background(R"sh(
    trap 'touch pushed' EXIT
    for name in {1..6}; do push app:$name "$(image $name)"; done)sh");
  shell("until [[ -e pushed ]]; do bash collect; done; bash collect");
  purge_the_trash();
  EXPECT_EQ(pieces_of("layer garbage"), 0);
  shell("for name in kept {1..6}; do pull app:$name; done");
}

TEST_F(DockerRegistry, SweepsNothingIfAManifestIsMissing) {
  shell(R"sh(push app:multi "$(multi_arch multi)")sh");
  push_and_delete("garbage");
  remount();
  shell("find mnt/blobs -path \"*/$(hex $(image multi-arm64))/*\" -delete");
  EXPECT_EQ(try_shell(collect_).status, 1);
  EXPECT_THAT(files_below(mount_ / ".trash"), IsEmpty());
}

}  // namespace
}  // namespace piecefs
