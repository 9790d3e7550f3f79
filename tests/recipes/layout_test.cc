#include "tests/recipes/recipe_test.h"

namespace piecefs {
namespace {

class OciLayout : public RecipeTest {
 protected:
  void SetUp() override {
    RecipeTest::SetUp();
    if (IsSkipped()) return;
    mount_in_the_past();
    add_setting("LAYOUT=mnt");
  }

  Names stored() const { return files_below(blobs_ / "sha256"); }

  const std::string collect_ = documented("An OCI layout");
};

TEST_F(OciLayout, LosesExactlyItsUnreferencedBlobs) {
  shell(R"sh(
    add_layer() { echo $2 > $2; umoci insert --rootless --image made:$1 $2 /$2; }
    umoci init --layout made; umoci new --image made:old
    add_layer old base; umoci tag --image made:old new
    add_layer old dropped; add_layer new kept
    for tag in old new; do skopeo copy oci:made:$tag oci:mnt:$tag; done
    skopeo copy oci:made:new oci:expected:new
    umoci rm --image mnt:old)sh");
  remount();
  Names unreferenced = stored();
  const Names referenced = files_below(scratch_ / "expected/blobs/sha256");
  for (const std::string& name : referenced) unreferenced.erase(name);
  ASSERT_EQ(unreferenced.size(), 3);  // a manifest, a configuration and a layer

  shell(collect_);
  EXPECT_EQ(files_below(trash_day("sha256")), unreferenced);
  purge_the_trash();
  EXPECT_EQ(stored(), referenced);
  EXPECT_EQ(shell("umoci unpack --rootless --image mnt:new bundle; cat bundle/rootfs/*"),
            "base\nkept\n");

  // umoci writes straight into the mount, too.
  shell("umoci insert --rootless --image mnt:new dropped /again");
  shell("skopeo copy oci:mnt:new oci:copied:new");
}

TEST_F(OciLayout, KeepsArtifactsSubjectsAndNestedIndexes) {
  shell(R"sh(
    artifact() {
      blob application/vnd.oci.artifact.manifest.v1+json \
        <<<"{\"blobs\": [$(blob text/plain <<<"$1")], \"subject\": $2}"
    }
    roots "$(index "$(index "$(multi_arch nested)")")" \
      "$(image signature "$(artifact inventory "$(multi_arch untagged)")")" \
      "$(artifact orphan "$(LAYOUT=elsewhere image absent)")" \
      "$(index "$(layer cached)")")sh");
  const Names live = stored();
  shell(R"sh(image "old signature" "$(multi_arch garbage)")sh");
  ASSERT_EQ(stored().size(), live.size() + 10);
  remount();

  shell(collect_);
  purge_the_trash();
  EXPECT_EQ(stored(), live);
  shell("cd mnt/blobs/sha256; for name in *; do echo $name $name; done | sha256sum --check");
}

TEST_F(OciLayout, SweepsNothingIfAManifestCannotBeRead) {
  shell(R"sh(roots "$(multi_arch a)" "$(image signature "$(image subject)")"; image garbage)sh");
  remount();
  const auto expect_refusal = [&](const std::string& file, const std::string& damage) {
    shell(fmt::format("file={}; cp $file saved; {} $file", file, damage));
    EXPECT_EQ(try_shell(collect_).status, 1) << damage << " " << file;
    EXPECT_THAT(files_below(mount_ / ".trash"), IsEmpty());
    shell("cp saved " + file);
  };
  const std::string manifest = "mnt/blobs/sha256/$(hex $(LAYOUT=made image {}))";
  for (const char* damage : {"rm", "truncate -s 0", "truncate -s 20", "echo {} >"}) {
    expect_refusal(fmt::format(fmt::runtime(manifest), "a-amd64"), damage);
    expect_refusal("mnt/index.json", damage);
  }
  expect_refusal(fmt::format(fmt::runtime(manifest), "subject"), "truncate -s 0");

  shell(collect_);
  EXPECT_EQ(files_below(mount_ / ".trash").size(), 3);
}

TEST_F(OciLayout, IsHeldIfALayerIsMissing) {
  shell("roots \"$(image a)\"; image garbage; rm mnt/blobs/sha256/$(hex $(layer a))");
  remount();
  EXPECT_EQ(try_shell(collect_).status, 5);
}

TEST_F(OciLayout, KeepsAnOldImageThatIsTaggedBetweenListAndSweep) {
  shell(R"sh(roots "$(image kept)"; image reused)sh");
  const Names live = stored();
  shell("image garbage");
  remount();

  between_list_and_sweep("reachable",
                         R"sh(roots "$(LAYOUT=made image kept)" "$(LAYOUT=made image reused)")sh");
  shell(collect_);
  purge_the_trash();
  EXPECT_EQ(stored(), live);
}

}  // namespace
}  // namespace piecefs
