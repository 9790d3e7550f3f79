#include "tools/commands.h"

#include "tools/cli/filter/filter_commands.h"
#include "tools/cli/init/import_commands.h"
#include "tools/cli/init/init_commands.h"
#include "tools/cli/mount/mount_commands.h"
#include "tools/cli/repair/repair_commands.h"
#include "tools/cli/sync/sync_commands.h"

namespace piecefs {

void add_commands(Command piecefs) {
  piecefs.example("piecefs init /srv/store")
      .example("piecefs mount /srv/store /mnt/node")
      .example("piecefs gc /mnt/node/blobs/photos --keep keep.txt");
  add_init_commands(piecefs);
  add_mount_commands(piecefs);
  add_sweep_commands(piecefs);
  add_trash_commands(piecefs);
  add_inquiry_commands(piecefs);
  add_filter_commands(piecefs);
  add_repair_commands(piecefs);
  add_import_commands(piecefs);
  add_sync_commands(piecefs);
}

}  // namespace piecefs
