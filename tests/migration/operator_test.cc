// What docs/storj.md tells an operator.
#include "tests/migration/migration_test.h"

namespace piecefs {
namespace {

using Operator = MigrationTest;

TEST_F(Operator, AContainerSeesARemountOnlyThroughAnRslaveBindOfTheParent) {
  REQUIRE_LOOP_DEVICES();
  make_node(1);
  EXPECT_EQ(output_of(R"sh(
    mkdir node inside direct; mv store node/storage
    mount --bind node node; mount --make-private node; mount --make-shared node
    piecefs init node/storage --adopt >/dev/null
    start() {
      piecefs mount node/storage node/storage -f 2>>daemon.log & daemon=$!
      timeout 20 bash -c 'until test -e node/storage/.status; do sleep 0.01; done'
    }
    start
    unshare --mount --propagation slave bash -ec '
      mount --rbind node inside; mount --make-rslave inside
      mount --bind node/storage direct; mount --make-private direct
      touch ready; exec sleep 60' & container=$!
    trap 'kill $container' EXIT
    timeout 20 bash -c 'until test -e ready; do sleep 0.01; done'
    look() {
      for place in inside/storage direct; do
        nsenter -t $container -m cat "$PWD/$place/storage-dir-verification" 2>/dev/null || echo none
      done | xargs
    }
    look
    { kill -KILL $daemon; wait $daemon; } 2>/dev/null || true
    look
    start; look
    piecefs unmount node/storage; look
    start; look)sh"),
            "id id\nnone none\nid none\nnone none\nid none\n");
}

TEST_F(Operator, TheStatusWarnsOfHashstore) {
  mount();
  const Path log = mount_ / "hashstore/satellite/s0/01/log-0000000000000001-00000000";
  const Path switches = mount_ / "hashstore/meta/satellite.migrate";
  put_file(log, "");
  put_file(switches, R"({"WriteToNew":false})");
  EXPECT_EQ(status("/attention"), "[]");
  write_file(switches, R"({"WriteToNew":true})");
  EXPECT_THAT(status("/attention/0"), HasSubstr("suppress-central-migration"));
  remove(switches);
  write_file(log, "a piece");
  EXPECT_THAT(status("/attention/0"), HasSubstr("import-hashstore"));
  EXPECT_EQ(status("/hashstore_in_use"), "true");
}

TEST_F(Operator, MetricsTellStoresAndNamespacesApart) {
  mount();
  output_of(R"(mkdir mnt/blobs/$'x\xff' 'mnt/blobs/x\xff')");
  EXPECT_EQ(output_of("grep ^piecefs_live_pieces mnt/.status/metrics | sort -u | wc -l"), "2\n");
  EXPECT_EQ(output_of("jq '.namespaces | length' mnt/.status/status.json"), "2\n");
  EXPECT_THAT(read_file(mount_ / ".status/metrics"),
              HasSubstr(fmt::format("piecefs_held_sweeps{{store=\"{}\"}} 0", store_.string())));
}

TEST_F(Operator, ACopyOnANewDiskKeepsUploadTimes) {
  REQUIRE_LOOP_DEVICES();
  make_node(3);
  output_of(R"(mkdir node old; mv store node/storage; piecefs init node/storage --adopt
               piecefs mount node/storage node/storage; mount --bind node old)");
  const Path blobs = scratch_ / "node/storage/blobs";
  put_file(blobs / piece_path(10), piece_content(10));
  run("rsync -aHS old/storage/ new/");  // files may vanish under it
  put_file(blobs / piece_path(11), piece_content(11));
  remove(blobs / piece_path(0));
  const std::string times =
      "cd node/storage; find blobs trash/ -name '*.sj1' -printf '%p %C@\\n' | sort";
  const std::string before = tree_of(blobs) + output_of(times);
  output_of(R"(piecefs unmount node/storage
               rsync -aHS --delete --modify-window=-1 node/storage/ new/
               piecefs mount new node/storage)");
  EXPECT_EQ(tree_of(blobs) + output_of(times), before);
}

}  // namespace
}  // namespace piecefs
