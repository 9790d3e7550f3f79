#include <array>
#include <memory>

#include "tools/bench/benchmarks.h"
#include "tools/cli/command_line.h"
#include "util/text.h"

namespace piecefs {
namespace {

struct Benchmark {
  const char* name;
  const char* summary;
  void (*run)(uint64_t pieces);
  uint64_t pieces;
};

constexpr std::array<Benchmark, 8> kBenchmarks{{
    {"collection", "Sweep, restore and expiry against a walker", bench_collection, 2'000'000},
    {"transfers", "Uploads and downloads against bindfs and mergerfs", bench_transfers, 100'000},
    {"large", "A node of full size, index alone", bench_large_index, 50'000'000},
    {"aged", "Device requests of a new store and an aged one", bench_aged_store, 2'000'000},
    {"aged-mixed", "The same with a node's mix of sizes", bench_aged_mixed_store, 60'000},
    {"directories", "Memory with a directory for each piece", bench_directories, 1'000'000},
    {"lists", "gc, list, why, restore by path, and renaming a directory", bench_lists, 1'120'000},
    {"tools", "find, ls, rm, a node's own collection, and large files", bench_tools, 200'000},
}};

void add_benchmarks(Command program) {
  for (const Benchmark& benchmark : kBenchmarks) {
    const auto pieces = std::make_shared<uint64_t>(benchmark.pieces);
    program.subcommand(benchmark.name, benchmark.summary)
        .option("--pieces", "N", into(*pieces, parse_size), "How many pieces")
        .action([&benchmark, pieces] {
          benchmark.run(*pieces);
          return ExitCode::kSuccess;
        });
  }
  program.subcommand("all", "Every benchmark").action([] {
    for (const Benchmark& benchmark : kBenchmarks) benchmark.run(benchmark.pieces);
    return ExitCode::kSuccess;
  });
}

}  // namespace
}  // namespace piecefs

int main(int argc, char** argv) {
  return piecefs::run_program("piecefs-bench", "Benchmarks on real mounts and loop devices.", argc,
                              argv, piecefs::add_benchmarks);
}
