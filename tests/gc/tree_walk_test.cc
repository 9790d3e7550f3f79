#include "util/tree_walk.h"

#include "tests/support/support.h"
#include "util/directory.h"

namespace piecefs {
namespace {

using TreeWalks = ScratchTest;

TEST_F(TreeWalks, MeetEachFileOnceAndFollowNoLink) {
  output_of(
      "mkdir -p top/{a/b,hollow/inside} other; touch top/{1,a/b/2} other/3; ln -s ../other "
      "top/link");
  const File scratch = File::open(scratch_, kListable);
  std::vector<std::string> hollow;
  TreeWalk walk(scratch, "top", {.on_hollow = [&](const File&, const std::string& name) {
                  hollow.push_back(name);
                }});
  std::vector<std::string> paths;
  while (const auto batch = walk.next()) {
    for (const DirectoryEntry& entry : batch->entries) paths.push_back(batch->path_of(entry.name));
  }
  EXPECT_THAT(paths, testing::UnorderedElementsAre("1", "link", "a/b/2"));
  EXPECT_THAT(hollow, ElementsAre("inside", "hollow"));
}

}  // namespace
}  // namespace piecefs
