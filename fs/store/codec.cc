#include "fs/store/codec.h"

#include <protozero/varint.hpp>

#include "util/error.h"

namespace piecefs {
namespace {

[[noreturn]] void fail_damaged() {
  fail(EIO, "a row of the index is damaged; unmount and run `piecefs rebuild`");
}

}  // namespace

void append_varint(std::string& bytes, uint64_t number) {
  protozero::write_varint(std::back_inserter(bytes), number);
}

uint64_t Decoder::varint() {
  const char* at = rest_.data();
  try {
    const uint64_t number = protozero::decode_varint(&at, at + rest_.size());
    rest_.remove_prefix(at - rest_.data());
    return number;
  } catch (const protozero::exception&) {
    fail_damaged();
  }
}

std::string_view Decoder::take(uint64_t count) {
  if (count > rest_.size()) fail_damaged();
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

}  // namespace piecefs
