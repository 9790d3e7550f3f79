// Clients of every kind at once, through a real mount. The sanitizers run this too.
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

using ConcurrentMount = MountTest;

TEST_F(ConcurrentMount, UploadsAndDownloadsGoOnDuringSweepsAndExpiry) {
  mount("--retention 50ms --no-hold");
  output_of(R"sh(
    mkdir mnt/blobs/ns mnt/temp
    head -c 300000 /dev/urandom > sample
    client() {
      for round in $(seq 15); do
        cp sample mnt/blobs/ns/$1
        cp sample mnt/temp/$1; mv mnt/temp/$1 mnt/blobs/ns/$1-moved
        cmp sample mnt/blobs/ns/$1-moved
        mv mnt/blobs/ns/$1 mnt/blobs/ns/$1-moved; echo more >> mnt/blobs/ns/$1-moved
        cmp <(cat sample; echo more) mnt/blobs/ns/$1-moved
        echo garbage > mnt/blobs/ns/garbage-$1-$round
      done
    }
    collector() {
      for round in $(seq 10); do
        printf '%s\n' {a,b,c}{,-moved} | piecefs filter build --namespace ns --margin 0s -o keep
        cp keep mnt/.control/; cat mnt/.status/{summary,metrics}; ls mnt/blobs/ns
        ((round % 2)) || touch mnt/.control/restore
      done
    }
    for name in a b c; do client $name & jobs+=($!); done
    collector > /dev/null
    for job in "${jobs[@]}"; do wait $job; done)sh");
  sweep_keeping("ns", "a-moved b-moved c-moved");
  EXPECT_THAT(files_below(blobs_ / "ns"), ElementsAre("a-moved", "b-moved", "c-moved"));
  EXPECT_EQ(status("/problems"), "0");
  unmount();
}

}  // namespace
}  // namespace piecefs
