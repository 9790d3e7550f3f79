// Each prints a table, and takes a number of pieces.
#pragma once

#include <cstdint>

namespace piecefs {

void bench_collection(uint64_t pieces);
void bench_transfers(uint64_t pieces);
void bench_large_index(uint64_t pieces);
void bench_aged_store(uint64_t pieces);
void bench_aged_mixed_store(uint64_t pieces);
void bench_directories(uint64_t pieces);
void bench_lists(uint64_t pieces);
void bench_tools(uint64_t pieces);

}  // namespace piecefs
