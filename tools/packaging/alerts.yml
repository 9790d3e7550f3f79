# Prometheus alert rules on MOUNT/.status/metrics.
groups:
  - name: piecefs
    rules:
      - alert: PiecefsSweepHeld
        expr: piecefs_held_sweeps > 0
        labels: {severity: warning}
        annotations:
          summary: A suspect sweep is held. Read `piecefs status`, then restore or confirm it.

      # The second half is for a namespace whose first sample already has hits.
      - alert: PiecefsTrashHits
        expr: >
          (increase(piecefs_trash_hits_total[1h]) > 0
            or (piecefs_trash_hits_total > 0 unless piecefs_trash_hits_total offset 1h))
          and piecefs_trash_pieces > 0
        labels: {severity: critical}
        annotations:
          summary: Clients want swept pieces of {{ $labels.namespace }}. `piecefs restore` brings them back.

      - alert: PiecefsNoFilter
        expr: time() - piecefs_last_filter_timestamp_seconds > 14 * 86400 and piecefs_live_pieces > 0
        labels: {severity: warning}
        annotations:
          summary: No filter has come for {{ $labels.namespace }} in 14 days. Check whatever sends them.

      - alert: PiecefsDamage
        expr: piecefs_problems_total > 0
        labels: {severity: critical}
        annotations:
          summary: Pieces are damaged or unreadable. Check the disk, and run `piecefs verify`.

      - alert: PiecefsLowSpace
        expr: piecefs_free_bytes <= 0.02 * piecefs_capacity_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: At most 2% is free for uploads. `piecefs purge` deletes a sweep's trash now.

      # A store that has stopped, or whose daemon has died, gives no metrics at all.
      - alert: PiecefsSilent
        expr: last_over_time(piecefs_capacity_bytes[1d]) unless piecefs_capacity_bytes
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A mount has stopped reporting. Its log has the cause.
