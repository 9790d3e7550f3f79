# For `promtool test rules`. Each case lists every alert that fires at that moment.
rule_files: [../../tools/packaging/alerts.yml]
evaluation_interval: 5m

tests:
  - name: a held sweep, damage, and space that stays low
    interval: 5m
    input_series:
      - {series: piecefs_held_sweeps, values: 0 1 0x9}
      - {series: piecefs_problems_total, values: 0 0 1 0x8}
      - {series: piecefs_free_bytes, values: 21x3 20x3 21x3}
      - {series: piecefs_capacity_bytes, values: 1000x11}
    promql_expr_test:
      - expr: &firing count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 0m
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="PiecefsSweepHeld"}', value: 1}]
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="PiecefsDamage"}', value: 1}]
      - {expr: *firing, eval_time: 30m}
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="PiecefsLowSpace"}', value: 1}]
      - {expr: *firing, eval_time: 40m}

  - name: trash hits, while they are recent and there is trash
    interval: 5m
    input_series:
      - {series: 'piecefs_trash_hits_total{namespace="hit"}', values: 0x19 1x20}
      - {series: 'piecefs_trash_pieces{namespace="hit"}', values: 9x40}
      - {series: 'piecefs_trash_hits_total{namespace="restored"}', values: 0x19 1x20}
      - {series: 'piecefs_trash_pieces{namespace="restored"}', values: 9x19 0x20}
      - {series: 'piecefs_trash_hits_total{namespace="from the start"}', values: 3x40}
      - {series: 'piecefs_trash_pieces{namespace="from the start"}', values: 9x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="PiecefsTrashHits", namespace="from the start"}', value: 1}]
      - {expr: *firing, eval_time: 95m}
      - expr: *firing
        eval_time: 100m
        exp_samples: [{labels: '{alertname="PiecefsTrashHits", namespace="hit"}', value: 1}]
      - {expr: *firing, eval_time: 170m}

  # The test's clock starts in 1970, so this filter came 14 days less 7 minutes before that.
  - name: no filter for 14 days, in a namespace that has pieces
    interval: 5m
    input_series:
      - {series: 'piecefs_last_filter_timestamp_seconds{namespace="full"}', values: -1209180x2 900}
      - {series: 'piecefs_live_pieces{namespace="full"}', values: 1x3}
      - {series: 'piecefs_last_filter_timestamp_seconds{namespace="empty"}', values: -1209180x3}
      - {series: 'piecefs_live_pieces{namespace="empty"}', values: 0x3}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="PiecefsNoFilter", namespace="full"}', value: 1}]
      - {expr: *firing, eval_time: 15m}

  - name: a mount that stops reporting
    interval: 5m
    input_series:
      - {series: piecefs_capacity_bytes, values: 1000 stale _ 1000}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="PiecefsSilent"}', value: 1}]
      - {expr: *firing, eval_time: 15m}
