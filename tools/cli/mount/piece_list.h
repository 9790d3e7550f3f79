// Prints the pieces that a conversation has chosen, by their paths in blobs/.
#pragma once

#include "tools/cli/client/mount_client.h"
#include "tools/cli/command_line.h"

namespace piecefs {

struct ListStyle {
  bool nul = false;
  bool json = false;  // an array
};

void add_nul_flag(Command& command, ListStyle& style);
void print_chosen_pieces(const MountClient& client, const ListStyle& style);

}  // namespace piecefs
