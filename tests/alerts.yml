# For `promtool test rules`. Each check lists all alerts that fire. "1x19" is 20 samples, or 5 minutes.
rule_files:
  - ../docs/examples/flyrec-alerts.yml
evaluation_interval: 15s

tests:
  - name: a session that records raises nothing
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x60
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x60
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x60
    promql_expr_test:
      - expr: &firing count by (alertname, instance, session) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: a session that stays down fires until it is back
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x19 1x19 0x20
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x60
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x60
      - series: flyrec_session_down{instance="b", session="s"}
        values: 0x60
      - series: flyrec_heartbeat_timestamp_seconds{instance="b"}
        values: 0+15x60
      - series: flyrec_wanted_sessions{instance="b"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 5m45s
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="FlyrecSessionDown", instance="a", session="s"}'
            value: 1
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: a restart raises nothing
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x19 1 1 0x38
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x19 285 285 330+15x38
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 5m15s
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples: []

  - name: a session that has finished raises nothing
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x60
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x60
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x19 0x40
      - series: flyrec_session_recording{instance="a", session="s"}
        values: 1x19 0x40
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: a dead daemon fires, though its file says that all is well
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x60
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x20 300x18 600+15x20
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x60
      - series: flyrec_session_down{instance="b", session="s"}
        values: 0x60
      - series: flyrec_heartbeat_timestamp_seconds{instance="b"}
        values: 0+15x60
      - series: flyrec_wanted_sessions{instance="b"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: []
      - expr: *firing
        eval_time: 7m15s
        exp_samples:
          - labels: '{alertname="FlyrecDaemonSilent", instance="a"}'
            value: 1
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: a dead daemon whose sessions had finished raises nothing
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x60
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x20 300x39
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x9 0x50
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: vanished metrics fire, though another machine has its own
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x19 stale
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x19 stale
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x19 stale
      - series: flyrec_session_down{instance="b", session="s"}
        values: 0x60
      - series: flyrec_heartbeat_timestamp_seconds{instance="b"}
        values: 0+15x60
      - series: flyrec_wanted_sessions{instance="b"}
        values: 1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 6m45s
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - labels: '{alertname="FlyrecMetricsMissing", instance="a"}'
            value: 1
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="FlyrecMetricsMissing", instance="a"}'
            value: 1

  - name: metrics that come back end the alert
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x19 stale _x19 0x20
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x19 stale _x19 600+15x20
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x19 stale _x19 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - labels: '{alertname="FlyrecMetricsMissing", instance="a"}'
            value: 1
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: vanished metrics of finished sessions raise nothing
    interval: 15s
    input_series:
      - series: flyrec_session_down{instance="a", session="s"}
        values: 0x19 stale
      - series: flyrec_heartbeat_timestamp_seconds{instance="a"}
        values: 0+15x19 stale
      - series: flyrec_wanted_sessions{instance="a"}
        values: 1x9 0x9 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
