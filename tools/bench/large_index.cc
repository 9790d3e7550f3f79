// A node of full size. Only the index is filled: the pieces have no content.
#include <algorithm>
#include <future>
#include <utility>

#include "fs/store/engine/engine.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/workload.h"
#include "util/parallel.h"

namespace piecefs {
namespace {

constexpr uint64_t kMeanPieceBlocks = 50;
constexpr uint64_t kBurstUploads = 300'000;
constexpr uint64_t kPacedUploads = 3000;
constexpr uint64_t kFillBatch = 8192;
constexpr uint64_t kLedgerRowsAtOnce = 200'000;
constexpr int kWarmRounds = 5;

// Uploads at random would rewrite each block of names hundreds of times, so the names go in order.
void fill_index(const std::string& path, uint64_t pieces) {
  Engine store(path, {}, system_clock());
  store.chores.stop();  // it would take these versions for dead until they are live
  store.index.set_pruner({});
  Catalog& catalog = store.catalog;
  const DirectoryId top = store.directory_tree.make(kBlobsRoot, kBenchSatellite, {0700}).id;
  std::vector<DirectoryId> directories;
  directories.reserve(kBenchDirectories);
  for (uint64_t number = 0; number < kBenchDirectories; ++number) {
    directories.push_back(
        store.directory_tree.make(top, to_base32(bench_id(number)).substr(0, 2), {0700}).id);
  }
  const Time start = store.clock.now() - std::chrono::years(1);
  const auto row = [&](uint64_t number) {
    const PieceId id = bench_id(number);
    return LedgerRow{number,
                     id,
                     start + number * std::chrono::milliseconds(200),
                     mixed_size(number),
                     {number * kMeanPieceBlocks, 158},
                     {directories[number % kBenchDirectories], storj_path(id).substr(3)},
                     number + 1};
  };

  SeqSet all;
  for (uint64_t first = 0; first < pieces; first += kLedgerRowsAtOnce) {
    std::vector<LedgerRow> rows;
    for (const uint64_t number : numbers_from(first, std::min(kLedgerRowsAtOnce, pieces - first))) {
      rows.push_back(row(number));
      all.insert(number);
    }
    const WriteTransaction transaction(store.index);
    catalog.ledger.append(rows);
  }
  Tally live;
  for (uint64_t directory = 0; directory < kBenchDirectories; ++directory) {
    WriteTransaction transaction(store.index);
    for (uint64_t number = directory; number < pieces; number += kBenchDirectories) {
      const LedgerRow piece = row(number);
      const Attributes attributes{0600, 1000, 1000, piece.uploaded - std::chrono::microseconds(50)};
      catalog.save(piece.name,
                   {{number, piece.inode, piece.location, piece.size, piece.uploaded, attributes}});
      live += Tally::one(piece.size);
    }
    transaction.end();
    store.index.checkpoint();
  }
  const WriteTransaction transaction(store.index);
  StoredSeqSet(store.index, "live").add(all);
  Namespace& record = catalog.ensure_namespace(kBenchSatellite);
  record.next_seq = pieces;
  record.live = live;
  catalog.save(record);
  catalog.counters = {.next_inode = pieces + 1,
                      .pack_tail = (pieces * kMeanPieceBlocks / kPackBlocks + 1) * kPackBlocks};
  catalog.save_counters();
}

double bare_probe_seconds(const BloomFilter& filter, uint64_t pieces) {
  std::vector<PieceId> ids(pieces);
  for (uint64_t number = 0; number < pieces; ++number) ids[number] = bench_id(number);
  std::vector<uint8_t> found(pieces);
  return seconds_for([&] {
    parallel_for((pieces + kFillBatch - 1) / kFillBatch, [&](size_t batch, size_t) {
      const size_t first = batch * kFillBatch;
      const size_t count = std::min(kFillBatch, pieces - first);
      filter.probe(std::span(ids).subspan(first, count), std::span(found).subspan(first, count));
    });
  });
}

std::string spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  return fmt::format("{:.3g} ({:.3g} to {:.3g})", values[values.size() / 2], values.front(),
                     values.back());
}

// The table is as large as the processor's cache, so other tenants of a host change the times a
// lot.
void print_warm_rounds(const Node& node, const BloomFilter& filter, const std::string& path,
                       uint64_t pieces) {
  std::vector<double> bare;
  std::vector<double> sweeps;
  std::vector<double> restores;
  std::vector<double> written;
  const auto await_checkpoint = [] { std::this_thread::sleep_for(std::chrono::seconds(5)); };
  for (int round = 0; round < kWarmRounds; ++round) {
    bare.push_back(bare_probe_seconds(filter, pieces));
    await_checkpoint();
    const Cost cost = node.disk.measure([&] {
      sweeps.push_back(
          seconds_for([&] { shell(fmt::format("cp {} {}/.control/", path, node.root)); }));
      await_checkpoint();
    });
    written.push_back(1.0 * (cost.bytes_written - filter.encoded().size()) / pieces);
    restores.push_back(seconds_for([&] { node.command("restore"); }));
  }
  print_row("Sweep, warm: median seconds", spread_of(sweeps));
  print_row("Bare probes on all cores", spread_of(bare));
  print_row("Bytes a piece that it writes beside the filter", spread_of(written));
  print_row("Restore: median seconds", spread_of(restores));
}

// Uploads at a steady pace, well above a real node's, for as long as `background` runs.
std::string upload_latency(const Node& node, uint64_t& next_number,
                           const std::function<void()>& background) {
  auto running = std::async(std::launch::async, background);
  std::vector<double> millis;
  while (running.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready) {
    millis.push_back(1000 *
                     seconds_for([&] { upload_piece(node.blobs, next_number++, 16 * kKiB); }));
  }
  running.get();
  std::ranges::sort(millis);
  return fmt::format("p99 {:.1f} ms, longest {:.0f} ms, of {} uploads",
                     millis.at(millis.size() * 99 / 100), millis.back(), millis.size());
}

}  // namespace

void bench_large_index(uint64_t pieces) {
  print_heading(fmt::format("A large node: {} pieces in the index alone, 9% swept", pieces));
  const Disk disk(4 * kGiB + pieces * 180, 100'000);
  Node node(disk);
  fill_index(node.store, pieces);
  print_row("Index", fmt::format("{} bytes a piece", node.index_bytes() / pieces));
  const std::string filter_path = disk.work + "/filter";
  const BloomFilter filter = write_bench_filter(filter_path, numbers_from(0, pieces), 0);
  const auto sweep = [&] { shell(fmt::format("piecefs sweep {} {}", node.root, filter_path)); };

  disk.make_cold();
  print_row("Mount, cold", disk.measure([&] { node.mount(); }).text());
  print_row("Building the locator", disk.measure([&] { node.await_locator(); }).text());
  print_row("Anonymous memory then", format_size(node.anonymous_bytes()));
  node.evict_index();
  print_row("Sweep, cold", disk.measure(sweep).text());
  if (node.status(".sweeps[0].pieces") < pieces / 12) fail(EIO, "the sweep took too few pieces");
  print_row("Restore, straight after that", disk.measure([&] { node.command("restore"); }).text());
  print_row("Status", disk.measure([&] { shell("piecefs status " + node.root); }).text());
  print_warm_rounds(node, filter, filter_path, pieces);

  const uint64_t listed = std::stoull(shell("find " + node.blobs + " -type f | wc -l"));
  print_row(fmt::format("Anonymous memory after `find` has listed {} pieces", listed),
            format_size(node.anonymous_bytes()));
  uint64_t next_number = pieces;
  print_row("Upload latency, idle", upload_latency(node, next_number, [] { shell("sleep 6"); }));
  print_row("During a sweep and its expiry", upload_latency(node, next_number, [&] {
              sweep();
              node.command(fmt::format("purge-{}", kWarmRounds + 2));
              node.settle();
            }));

  // The first fill the memory for waiting names, so that the others pay for their merges.
  const auto take_numbers = [&](uint64_t count) {
    return numbers_from(std::exchange(next_number, next_number + count), count);
  };
  upload_all(node.blobs, take_numbers(kBurstUploads), all_of_size(kKiB));
  const Numbers burst = take_numbers(kBurstUploads);
  Cost flat_out;
  const uint64_t peak = node.peak_anonymous_bytes(
      [&] { flat_out = disk.measure([&] { upload_all(node.blobs, burst, all_of_size(kKiB)); }); });
  print_row(fmt::format("{} uploads of 1 KiB, flat out", kBurstUploads), flat_out.text());
  print_row("Most anonymous memory meanwhile", format_size(peak));
  shell("sleep 15");  // for the merges that the burst has left
  node.make_cold();
  const Cost paced =
      disk.measure([&] { upload_at_a_nodes_pace(node.blobs, take_numbers(kPacedUploads)); });
  print_row("Requests for each 1 KiB upload, 50 a second, cold",
            fmt::format("{:.2f}, and {} written", 1.0 * paced.requests() / kPacedUploads,
                        format_size(paced.bytes_written / kPacedUploads)));
}

}  // namespace piecefs
