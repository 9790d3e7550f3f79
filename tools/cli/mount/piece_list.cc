#include "tools/cli/mount/piece_list.h"

#include <nlohmann/json.hpp>

#include "fs/store/inquiries.h"
#include "util/text.h"

namespace piecefs {
namespace {

std::string as_json(const ListedPiece& piece, const std::string& path) {
  using Json = nlohmann::ordered_json;
  const Json json{{"path", as_utf8(path)},
                  {"bytes", piece.size},
                  {"sweep", piece.sweep != 0 ? Json(piece.sweep) : Json()}};
  return json.dump();
}

}  // namespace

void add_nul_flag(Command& command, ListStyle& style) {
  command.flag("-0,--null", style.nul, "End each name with a NUL, and print its bytes as they are");
}

void print_chosen_pieces(const MountClient& client, const ListStyle& style) {
  std::string_view separator = "\n";
  if (style.json) fmt::print("[");
  for (Words batch; !(batch = client.ask({verb::kNextPieces})).empty();) {
    for (const std::string& word : batch) {
      const auto piece = decode<ListedPiece>(word);
      const std::string path = client.mount + "/blobs/" + piece.path;
      if (style.json) {
        fmt::print("{}  {}", std::exchange(separator, ",\n"), as_json(piece, path));
      } else {
        fmt::print("{}{}", style.nul ? path : printable(path), style.nul ? '\0' : '\n');
      }
    }
  }
  if (style.json) fmt::print("\n]\n");
}

}  // namespace piecefs
