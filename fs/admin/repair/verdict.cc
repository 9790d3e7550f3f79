#include "fs/admin/repair/verdict.h"

#include "fs/store/codec.h"
#include "util/error.h"

namespace piecefs {

std::string encode_step(const VerifyStep& step) {
  std::string bytes = encode(step.last, step.totals);
  for (const Damage& damage : step.damage) Encoder{bytes}(damage);
  return bytes;
}

VerifyStep decode_step(std::string_view bytes) try {
  VerifyStep step;
  Decoder decoder(bytes);
  decoder(step.last, step.totals);
  while (!decoder.rest().empty()) decoder(step.damage.emplace_back());
  return step;
} catch (const Error&) {
  fail(EPROTO, "the mount runs another release of piecefs; mount it again with this one");
}

}  // namespace piecefs
